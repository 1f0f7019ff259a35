"""``ud group``."""

from argparse import ArgumentParser, Namespace

from ud_client.cli.arguments import add_object, object_name, text
from ud_client.cli.commands.edit import split_path
from ud_client.cli.context import CommandError, Context
from ud_client.cli.output import REMOVAL_RECORDED, moment
from ud_client.cli.past import add_at
from ud_client.cli.principals import add_principal, find_principal
from ud_client.cli.times import add_expiry, until_text
from ud_client.values import with_meta
from ud_proto.naming import fold
from ud_proto.schema.standard import GID_NUMBER, HANDLE

_LISTED = (GID_NUMBER, HANDLE)


def group(parser: ArgumentParser) -> None:
    parser.set_defaults(run=_list, object="/")
    commands = parser.add_subparsers(metavar="SUBCOMMAND")
    add_object(commands.add_parser("list", help="list groups"), "/")

    create = commands.add_parser("create", help="create a group")
    create.add_argument("path", metavar="PATH", type=object_name, help="the new group's path")
    create.add_argument("--handle", type=text, help="make it an organisation that owns collections")
    create.add_argument("--posix", action="store_true", help="allocate a gidNumber")
    create.set_defaults(run=_create)

    for name, summary, run in (
        ("add", "add members, or change when their membership ends", _add),
        ("remove", "remove members", _remove),
        ("members", "list the members", _members),
        ("posix", "allocate a gidNumber", _posix),
    ):
        command = commands.add_parser(name, help=summary)
        add_principal(command, "group")
        command.set_defaults(run=run)
    add, remove, members = (commands.choices[name] for name in ("add", "remove", "members"))
    add.epilog = "Example: ud group add oncall kit --for 8h"
    add_principal(add, "member", "+")
    add_expiry(add)
    add_principal(remove, "member", "+")
    add_at(members, group="group")
    members.add_argument(
        "--effective", action="store_true", help="through nested groups, and without the expired"
    )


def _list(context: Context, arguments: Namespace) -> None:
    found = context.client.search("(objectClass=group)", base=arguments.object, attributes=_LISTED)
    hits = sorted(found, key=lambda hit: fold(hit.path))
    rows = ((hit.path, *map(hit.attributes.get, _LISTED)) for hit in hits)
    context.show_table(hits, ("path", "gidNumber", "handle"), rows)


def _create(context: Context, arguments: Namespace) -> None:
    client, handle = context.client, {HANDLE: arguments.handle} if arguments.handle else {}
    created = client.create(*split_path(arguments.path), "group", handle)
    if arguments.posix:
        client.allocate_posix_ids(created)
    context.show(client.get(created), f"Created group {created.path}")


def _add(context: Context, arguments: Namespace) -> None:
    found, expiry = find_principal(context, arguments.group, "group"), arguments.expiry
    members = list(dict.fromkeys(find_principal(context, word) for word in arguments.member))
    values = [with_meta(member, expiry=expiry) if expiry else member for member in members]
    reply = context.client.add(found, "member", values)
    context.show(reply, f"Added {', '.join(members)} to {found}{until_text(expiry)}")


def _remove(context: Context, arguments: Namespace) -> None:
    client, found = context.client, find_principal(context, arguments.group, "group")
    members = {find_principal(context, word) for word in arguments.member}
    strangers = sorted(member for member in members if not _is_direct(context, member, found))
    # Those too, since another node may have added them.
    reply = client.remove(found, "member", members)
    if strangers:
        # Saying "removed" of someone who is in through another group would mislead.
        others = sorted(members.difference(strangers))
        raise CommandError(
            f"{', '.join(strangers)} is not a direct member of {found}{REMOVAL_RECORDED}"
            + (f". Removed {', '.join(others)}" if others else "")
        )
    context.show(reply, f"Removed {', '.join(sorted(members))} from {found}")


def _is_direct(context: Context, member: str, group: str) -> bool:
    client = context.client
    if client.search_page("(member={})", member, base=group, scope="base", attributes=()).objects:
        return True
    held = {value.value for value in client.iter_values(group, "member")}
    return (client.resolve(member) if member.startswith("/") else member) in held


def _members(context: Context, arguments: Namespace) -> None:
    client, found = context.client, find_principal(context, arguments.group, "group")
    if arguments.effective:
        hits = sorted(client.members(found, attributes=()), key=lambda hit: fold(hit.path))
        context.show_table(hits, ("member", "class"), ((hit.path, hit.class_) for hit in hits))
        return
    values = sorted(client.iter_values(found, "member"), key=lambda one: fold(one.ref_path or ""))
    rows = (
        (
            value.ref_path or f"{value.value} ({value.ref_state})",
            [moment(expiry) for expiry in (value.meta or {}).get("expiry", ())],
        )
        for value in values
    )
    context.show_table(values, ("member", "until"), rows)


def _posix(context: Context, arguments: Namespace) -> None:
    found = find_principal(context, arguments.group, "group")
    ids = context.client.allocate_posix_ids(found)
    context.show(ids, f"{found} has gidNumber {ids.gid_number}")
