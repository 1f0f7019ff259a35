"""``ud schema``."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from ud_client.cli.arguments import attribute_name, class_name, text
from ud_client.cli.commands.attribute_rights import access_text, add_commands
from ud_client.cli.context import Context
from ud_client.cli.output import table_lines
from ud_client.definitions import class_attributes, find_class
from ud_proto.api.payloads import AttributeSummary, SchemaSummary
from ud_proto.schema.standard import PREFIX, STANDARD_FACET
from ud_proto.syntax import SYNTAXES


def schema(parser: ArgumentParser) -> None:
    parser.set_defaults(run=_show, class_=None, all=False)
    commands = parser.add_subparsers(metavar="SUBCOMMAND")

    show = commands.add_parser("show", help="list the schema, or what one class can hold")
    show.add_argument("class_", metavar="CLASS", type=class_name, nargs="?")
    show.add_argument("--all", action="store_true", help="list the standard LDAP attributes too")

    define = commands.add_parser(
        "define",
        help="define an attribute and put it on classes",
        epilog="Example: ud schema define Acme-badgeColor --class user",
    )
    define.add_argument("name", metavar="NAMESPACE-NAME", type=text)
    define.add_argument(
        "--class",
        dest="classes",
        metavar="CLASS",
        type=class_name,
        action="append",
        required=True,
        help="repeat for several classes",
    )
    define.add_argument("--syntax", choices=[*SYNTAXES, "binary"], default="string")
    define.add_argument("--multi", action="store_true", help="allow several values")
    define.add_argument("--exact", action="store_true", help="tell upper from lower case")
    define.add_argument(
        "--alias", type=text, action="append", default=[], help="its name in filters and LDAP"
    )
    define.add_argument("--hidden", action="store_true", help="hide it from the start")
    define.set_defaults(run=_define)

    load = commands.add_parser(
        "import",
        help="define the attributes and classes of OpenLDAP schema files",
        epilog="Example: ud schema import acme.schema",
    )
    load.add_argument(
        "files", metavar="FILE", type=Path, nargs="+", help=".schema or cn=config LDIF"
    )
    load.add_argument("--namespace", type=text, default="Imported", help="where they are defined")
    load.add_argument("--dry-run", action="store_true", help="report, and write nothing")
    load.set_defaults(run=_import)

    undefine = commands.add_parser("undefine", help="delete an attribute that nothing holds")
    undefine.add_argument("name", metavar="NAMESPACE-NAME", type=attribute_name)
    undefine.set_defaults(run=_undefine)
    add_commands(commands.add_parser)


def _show(context: Context, arguments: Namespace) -> None:
    summary = context.client.schema()
    if arguments.class_ is None:
        context.show(summary, lambda: _summary_lines(summary, _unlisted(summary, arguments)))
        return
    held = class_attributes(summary, find_class(summary, arguments.class_))
    attributes = [attribute for attribute in summary.attributes if attribute.name in held]
    context.show(attributes, lambda: _attribute_lines(attributes, _unlisted(summary, arguments)))


def _unlisted(summary: SchemaSummary, arguments: Namespace) -> set[str]:
    """Those that only the standard LDAP schemas' facet provides."""
    provided = {facet.name: {one.name for one in facet.attributes} for facet in summary.facets}
    standard = provided.pop(STANDARD_FACET, set())
    built_in = (names for facet, names in provided.items() if facet.startswith(PREFIX))
    return set() if arguments.all else standard.difference(*built_in)


def _attribute_lines(attributes: list[AttributeSummary], unlisted: set[str]) -> Iterator[str]:
    rows = (
        (
            one.name,
            one.syntax,
            "one" if one.single_valued else "many",
            one.matching,
            one.aliases,
            access_text(one),
        )
        for one in attributes
        if one.name not in unlisted
    )
    yield from table_lines(("attribute", "syntax", "values", "matching", "aliases", "access"), rows)
    if more := sum(one.name in unlisted for one in attributes):
        yield f"and {more} from the standard LDAP schemas, which `ud schema show --all` lists"


def _summary_lines(summary: SchemaSummary, unlisted: set[str]) -> Iterator[str]:
    yield from _attribute_lines(summary.attributes, unlisted)
    sections: dict[tuple[str, ...], list[tuple[object, ...]]] = {
        ("facet", "attributes"): [
            (facet.name, [m.name for m in facet.attributes if m.name not in unlisted])
            for facet in summary.facets
        ],
        ("class", "facets"): [(class_.name, class_.facets) for class_ in summary.classes],
        ("extension", "class", "facets"): [
            (extension.name, extension.target_class, extension.facets)
            for extension in summary.extensions
        ],
        ("quarantined", "reason"): [(held.name, held.reason) for held in summary.quarantined],
    }
    for headings, rows in sections.items():
        if rows:
            yield ""
            yield from table_lines(headings, rows)


def _define(context: Context, arguments: Namespace) -> None:
    guid = context.client.define_attribute(
        arguments.name,
        arguments.classes,
        syntax=arguments.syntax,
        multi_valued=arguments.multi,
        matching="exact" if arguments.exact else None,
        aliases=arguments.alias,
        hidden=arguments.hidden,
    )
    context.show({"id": guid}, f"Defined {arguments.name} on {', '.join(arguments.classes)}")


def _import(context: Context, arguments: Namespace) -> None:
    from ud_client.transfer.schema_import import import_schema

    files = {str(path): path.read_bytes() for path in arguments.files}
    report = context.client.run(import_schema(files, arguments.namespace, arguments.dry_run))
    for note in report.notes:
        context.note(note)
    context.show(
        report,
        f"{'Would define' if arguments.dry_run else 'Defined'} {len(report.attributes)} attributes "
        f"and {len(report.classes)} classes; {report.known} were here already",
    )


def _undefine(context: Context, arguments: Namespace) -> None:
    context.client.undefine_attribute(arguments.name)
    context.show({"name": arguments.name}, f"Deleted the definition of {arguments.name}")
