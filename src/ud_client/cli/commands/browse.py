"""``ud tree``, ``ud ls`` and ``ud get``."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import NamedTuple

from ud_client.cli.arguments import add_object, attribute_name, positive
from ud_client.cli.context import Context
from ud_client.cli.output import table_lines
from ud_client.cli.past import add_at
from ud_proto.api.converters import to_json_value
from ud_proto.api.payloads import ChildSummary, ObjectPayload, ValuePayload
from ud_proto.errors import UnknownAttribute


def tree(parser: ArgumentParser) -> None:
    add_object(parser, default="/")
    parser.add_argument("--depth", type=positive, metavar="N", help="go no deeper than N levels")
    parser.add_argument("-a", "--all", action="store_true", help="open /Configuration too")
    parser.set_defaults(run=_tree)


def _tree(context: Context, arguments: Namespace) -> None:
    top = context.client.get(arguments.object)
    walked = context.client.walk(top, depth=arguments.depth)
    if context.json:
        context.show([{"depth": depth, **to_json_value(child)} for depth, child in walked], "")
        return
    folded = None if arguments.all or top.parent else "configuration"
    nested: list[list[_Node]] = [[]]
    for depth, child in walked:
        node = _Node(child, [])
        del nested[depth:]
        nested[-1].append(node)
        nested.append([] if child.class_ == folded else node.children)
    context.show(None, lambda: [top.path or top.id, *_branches(nested[0], "")])


class _Node(NamedTuple):
    summary: ChildSummary
    children: list["_Node"]


def _branches(nodes: list[_Node], indent: str) -> Iterator[str]:
    for node in nodes:
        child = node.summary
        corner, below = ("└── ", "    ") if node is nodes[-1] else ("├── ", "│   ")
        more = " …" if child.has_children and not node.children else ""
        yield f"{indent}{corner}{child.name}  ({', '.join([child.class_, *_flags(child)])}){more}"
        yield from _branches(node.children, indent + below)


def _flags(found: ChildSummary | ObjectPayload) -> list[str]:
    flags = {
        "system": found.system,
        "ghost": found.ghost,
        "conflicted": found.conflicted,
        "orphaned": found.orphaned,
        "cycle broken": found.cycle_broken,
    }
    return [flag for flag, is_raised in flags.items() if is_raised]


def ls(parser: ArgumentParser) -> None:
    add_object(parser, default="/")
    parser.set_defaults(run=_ls)
    add_at(parser)


def _ls(context: Context, arguments: Namespace) -> None:
    children = context.client.children(arguments.object)
    rows = (
        (child.name + "/" * child.has_children, child.class_, child.id, _flags(child))
        for child in children
    )
    context.show_table(children, ("name", "class", "id", "notes"), rows)


def get(parser: ArgumentParser) -> None:
    add_object(parser)
    parser.add_argument(
        "attribute",
        metavar="ATTRIBUTE",
        type=attribute_name,
        nargs="?",
        help="print only its values, one a line",
    )
    parser.set_defaults(run=_get)
    add_at(parser)


def _get(context: Context, arguments: Namespace) -> None:
    found = context.client.get(arguments.object)
    if arguments.attribute is None:
        context.show(found, lambda: table_lines((), _object_rows(found)))
        return
    values = found.values(arguments.attribute)
    if not values and found.vocabulary is None:
        defined = {attribute.name.lower() for attribute in context.client.schema().attributes}
        if arguments.attribute.lower() not in defined:
            raise UnknownAttribute(f"there is no attribute named {arguments.attribute!r}")
    context.show(values, lambda: values)


def _object_rows(found: ObjectPayload) -> Iterator[tuple[str, object]]:
    facts = {
        "path": found.path,
        "dn": found.dn,
        "id": found.id,
        "class": found.class_,
        "stage": None if found.effective_stage == "alive" else found.effective_stage,
        "notes": _flags(found),
    }
    yield from ((label, fact) for label, fact in facts.items() if fact)
    for attribute in found.attributes:
        for position, value in enumerate(attribute.values):
            yield "" if position else attribute.name, _describe(value)
    for position, holder in enumerate(found.referenced_by):
        yield (
            "" if position else "referenced by",
            f"{holder.path or holder.id}  ({holder.attribute})",
        )


def _describe(value: ValuePayload) -> str:
    notes = [f"{key} {', '.join(texts)}" for key, texts in (value.meta or {}).items()]
    if value.ref_state not in (None, "alive"):
        notes.insert(0, str(value.ref_state))
    shown = value.ref_path or value.value
    return f"{shown}  ({'; '.join(notes)})" if notes else shown
