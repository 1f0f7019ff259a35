"""``ud create``, ``ud set``, ``ud add``, ``ud remove`` and ``ud move``."""

from argparse import ArgumentParser, Namespace

from ud_client.calls import api_target, fetch
from ud_client.cli.arguments import (
    add_object,
    assignment,
    attribute_name,
    class_name,
    grouped,
    object_name,
    text,
)
from ud_client.cli.attribute_names import wire_name, with_wire_names
from ud_client.cli.context import CommandError, Context
from ud_client.cli.output import REMOVAL_RECORDED, counted
from ud_client.targets import address, glance
from ud_proto.api.payloads import AttributePayload, ValueInput
from ud_proto.errors import NoSuchObject
from ud_proto.schema.policies import REVOKED_BY_REMOVAL

_CONTAINERS = ("organizationalUnit", "domainRoot")
_SHORT_CLASS_NAMES = {"ou": "organizationalUnit"}


def create(parser: ArgumentParser) -> None:
    parser.epilog = "Example: ud create user /Sales/Kit givenName=Kit email=kit@example.org"
    parser.add_argument(
        "class_", metavar="CLASS", type=class_name, help="user, group, ou or any other class"
    )
    parser.add_argument("path", metavar="PATH", type=object_name, help="the new object's path")
    parser.add_argument(
        "attributes",
        metavar="NAME=VALUE",
        type=assignment,
        nargs="*",
        default=[],
        help="repeat a name for several values",
    )
    parser.set_defaults(run=_create)


def _create(context: Context, arguments: Namespace) -> None:
    class_ = _SHORT_CLASS_NAMES.get(arguments.class_.lower(), arguments.class_)
    parent, name = split_path(arguments.path)
    attributes = grouped(with_wire_names(context, arguments.attributes))
    created = context.client.create(parent, name, class_, attributes)
    context.show(created, f"Created {created.class_} {created.path} ({created.id})")


def split_path(path: str) -> tuple[str, str]:
    parent, _, name = address(path).rpartition("/")
    return parent or "/", name


def _add_value_arguments(parser: ArgumentParser, count: str, takes_meta: bool) -> None:
    add_object(parser)
    parser.add_argument("attribute", metavar="ATTRIBUTE", type=attribute_name)
    parser.add_argument(
        "values",
        metavar="VALUE",
        type=text,
        nargs=count,
        default=[],
        help="a reference is a path or a GUID",
    )
    if takes_meta:
        parser.add_argument(
            "--meta",
            metavar="KEY=VALUE",
            type=assignment,
            action="append",
            default=[],
            help="metadata for each value, such as expiry=2030-01-01T00:00:00Z",
        )


def _inputs(arguments: Namespace) -> list[ValueInput]:
    return [ValueInput(value, grouped(arguments.meta) or None) for value in arguments.values]


def set_values(parser: ArgumentParser) -> None:
    _add_value_arguments(parser, "*", takes_meta=True)
    parser.add_argument("--clear", action="store_true", help="remove every value")
    parser.set_defaults(run=_set)


def _set(context: Context, arguments: Namespace) -> None:
    # An unset shell variable must not empty a group.
    if bool(arguments.values) == arguments.clear:
        raise CommandError("give either the new values, or --clear to remove them all")
    attribute = wire_name(context, arguments.attribute)
    reply = context.client.set(arguments.object, attribute, _inputs(arguments))
    verb = "Cleared" if arguments.clear else "Set"
    context.show(reply, f"{verb} {arguments.attribute} on {arguments.object}")


def add_values(parser: ArgumentParser) -> None:
    _add_value_arguments(parser, "+", takes_meta=True)
    parser.set_defaults(run=_add)


def _add(context: Context, arguments: Namespace) -> None:
    attribute = wire_name(context, arguments.attribute)
    reply = context.client.add(arguments.object, attribute, _inputs(arguments))
    values = counted(len(arguments.values), "value")
    context.show(reply, f"Added {values} to {arguments.attribute} on {arguments.object}")


def remove_values(parser: ArgumentParser) -> None:
    _add_value_arguments(parser, "+", takes_meta=False)
    parser.set_defaults(run=_remove)


def _remove(context: Context, arguments: Namespace) -> None:
    client, place = context.client, f"{arguments.attribute} on {arguments.object}"
    attribute = wire_name(context, arguments.attribute)
    before = client.run(glance(arguments.object))
    # Where a removal takes access away it is always a write, so only a count can tell.
    revokes = attribute.lower() in map(str.lower, REVOKED_BY_REMOVAL)
    held = _count_values(context, before.id, attribute) if revokes else None
    reply = client.remove(before, attribute, arguments.values)
    # The API passes over a value that is absent, and so over a mistyped one.
    if reply.usn_changed == before.usn_changed:
        raise CommandError(f"{place} has no such value, so nothing was removed")
    if revokes and held == _count_values(context, before.id, attribute):
        raise CommandError(f"{place} has no such value{REMOVAL_RECORDED}")
    count = len(arguments.values)
    removed = "1 value" if count == 1 else f"those of the {count:,} values that it had"
    context.show(reply, f"Removed {removed} from {place}")


def _count_values(context: Context, guid: str, attribute: str) -> int:
    url = api_target("objects", guid, "attributes", attribute, limit=1)
    page = context.client.run(fetch(AttributePayload, "GET", url))
    return page.total or len(page.values)


def move(parser: ArgumentParser) -> None:
    add_object(parser)
    parser.add_argument(
        "destination",
        metavar="DESTINATION",
        type=object_name,
        nargs="?",
        help="its whole new path; or an OU, a GUID or a path ending in /, to move it under",
    )
    parser.add_argument("--name", type=text, help="its new name")
    parser.set_defaults(run=_move)


def _move(context: Context, arguments: Namespace) -> None:
    client, parent, name = context.client, arguments.destination, arguments.name
    if parent is None and name is None:
        raise CommandError("give a destination, a new --name, or both")
    moving = client.resolve(arguments.object)
    if name is None and parent.startswith("/") and not parent.endswith("/"):
        try:
            found = client.get(parent)
        except NoSuchObject:
            found = None
        # Only a container takes it in unasked. Finding the object itself is a change of case.
        if found is None or found.id == moving or found.class_ not in _CONTAINERS:
            parent, name = split_path(parent)
    moved = client.move(moving, parent=parent, name=name)
    context.show(moved, f"Moved {arguments.object} to {moved.path}")
