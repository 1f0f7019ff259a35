"""``ud search``."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from itertools import islice

from ud_client.cli.arguments import attribute_name, object_name, positive, text
from ud_client.cli.context import Context
from ud_client.cli.past import add_at
from ud_proto.naming import fold
from ud_proto.schema.ldap_attributes import STANDARD_ATTRIBUTES
from ud_proto.search import Filter, parse_filter
from ud_proto.search.filters import And, Not, Or


def search(parser: ArgumentParser) -> None:
    parser.add_argument(
        "filter",
        metavar="FILTER",
        type=text,
        help="an RFC 4515 filter, such as 'mail=kit@*' or '(&(objectClass=user)(sn=Marsh))'",
    )
    parser.add_argument(
        "attributes",
        metavar="ATTRIBUTE",
        nargs="*",
        type=attribute_name,
        help="what to show beside each path; '*' is everything stored, as --json gives by default",
    )
    parser.add_argument(
        "--base", type=object_name, default="/", metavar="OBJECT", help="where to look (default /)"
    )
    parser.add_argument(
        "--scope",
        choices=("base", "one", "sub", "children"),
        default="sub",
        help="the base alone, its children, its subtree (the default), or that without the base",
    )
    parser.add_argument("--limit", type=positive, metavar="N", help="stop after N objects")
    parser.set_defaults(run=_search)
    add_at(parser)


def _search(context: Context, arguments: Namespace) -> None:
    parsed = parse_filter(arguments.filter)
    found = context.client.search(
        arguments.filter,
        base=arguments.base,
        scope=arguments.scope,
        attributes=arguments.attributes or (None if context.json else ()),
        page_size=arguments.limit,
    )
    hits = sorted(islice(found, arguments.limit), key=lambda hit: fold(hit.path).split("/"))
    columns = list(dict.fromkeys(name for hit in hits for name in hit.attributes))
    rows = (
        (hit.path, hit.class_, *("; ".join(hit.attributes.get(name, ())) for name in columns))
        for hit in hits
    )
    context.show_table(hits, ("path", "class", *columns), rows)
    if not hits or len(columns) < len(arguments.attributes):
        _note_unknown_names(context, [*_attributes_in(parsed), *arguments.attributes])


def _attributes_in(filter_: Filter) -> Iterator[str]:
    if isinstance(filter_, And | Or):
        for term in filter_.terms:
            yield from _attributes_in(term)
    elif isinstance(filter_, Not):
        yield from _attributes_in(filter_.term)
    else:
        yield filter_.attribute


def _note_unknown_names(context: Context, names: list[str]) -> None:
    """A misspelt attribute is no error to the server: it matches nothing and shows nothing."""
    known = {"*", ""}
    for standard in STANDARD_ATTRIBUTES:
        known.update(standard.names.lower().split(), [standard.oid])
    for attribute in context.client.schema().attributes:
        known.update(map(str.lower, (attribute.name, *attribute.aliases)))
    for name in dict.fromkeys(names):
        if name.lower() not in known:
            context.note(f"no attribute is named {name!r}")
