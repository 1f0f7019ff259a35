"""``ud user``."""

from argparse import ArgumentParser, Namespace
from datetime import UTC, datetime

from ud_client.cli.arguments import add_object, assignment, grouped, object_name, text
from ud_client.cli.attribute_names import with_wire_names
from ud_client.cli.commands.credentials import add_credential_commands, add_must_change
from ud_client.cli.commands.edit import split_path
from ud_client.cli.commands.offboarding import add_offboard_command
from ud_client.cli.context import CommandError, Context
from ud_client.cli.inactive_users import inactive_users
from ud_client.cli.passwords import add_password_stdin, read_password
from ud_client.cli.past import add_at
from ud_client.cli.principals import add_principal, find_principal
from ud_client.cli.times import add_expiry, duration, moment_in_time, until_text
from ud_proto.api.payloads import SearchHit
from ud_proto.errors import DirectoryError, Forbidden, PasswordRefused
from ud_proto.naming import fold
from ud_proto.schema.sign_in import ACCOUNT_STARTS, LAST_SIGN_IN, LOCKED_UNTIL
from ud_proto.schema.standard import (
    ACCOUNT_EXPIRES,
    DISABLED,
    HOME_DIRECTORY,
    LOGIN,
    LOGIN_SHELL,
    UID_NUMBER,
)

_LISTED = (LOGIN, "email", UID_NUMBER, DISABLED, ACCOUNT_EXPIRES, ACCOUNT_STARTS, LOCKED_UNTIL)


def user(parser: ArgumentParser) -> None:
    parser.set_defaults(run=_list, object="/", inactive=None)
    commands = parser.add_subparsers(metavar="SUBCOMMAND")

    listing = commands.add_parser("list", help="list users")
    add_object(listing, "/")
    listing.add_argument(
        "--inactive",
        type=duration,
        metavar="LENGTH",
        help="only those who have not signed in or used a key for this long, such as 90d",
    )

    add = commands.add_parser(
        "add",
        aliases=["create"],
        help="create a user with a login",
        epilog="Example: ud user add '/Sales/Kit Marsh' --login kit --mail kit@example.org -p",
    )
    add.add_argument("path", metavar="PATH", type=object_name, help="the new user's path")
    add.add_argument("--login", type=text, help="default: the last name in the path")
    add.add_argument("--mail", type=text, action="append", default=[], metavar="ADDRESS")
    add.add_argument(
        "--set",
        type=assignment,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="any other attribute; repeatable",
    )
    add.add_argument("-p", "--ask-password", action="store_true", help="ask for a password")
    add_password_stdin(add)
    add_must_change(add)
    add.add_argument("--starts", type=moment_in_time, metavar="TIME", help="not valid before this")
    add.add_argument("--posix", action="store_true", help="give it POSIX ids, a home and a shell")
    add_expiry(add)
    add.set_defaults(run=_add)

    add_credential_commands(commands)
    add_offboard_command(commands)
    for name, summary, run in (
        ("disable", "stop a user's password, tokens and keys", _disable),
        ("enable", "undo a disable", _enable),
        ("start", "set when an account begins", _start),
        ("expire", "set when an account ends", _expire),
        ("groups", "list a user's groups, through nesting", _groups),
        ("posix", "allocate a uidNumber and a gidNumber", _posix),
    ):
        command = commands.add_parser(name, help=summary)
        add_principal(command, "user", "?" if name == "groups" else None)
        command.set_defaults(run=run)
    starts = commands.choices["start"].add_mutually_exclusive_group(required=True)
    starts.add_argument(
        "--at", type=moment_in_time, metavar="TIME", help="local, if it has no zone"
    )
    starts.add_argument("--now", action="store_true", help="remove the start date")
    add_at(commands.choices["groups"], user="user")
    ways = add_expiry(commands.choices["expire"], required=True)
    ways.add_argument("--never", action="store_true", help="remove the expiry")


def _list(context: Context, arguments: Namespace) -> None:
    base, length = arguments.object, arguments.inactive
    hits = sorted(
        inactive_users(context, base, length, _LISTED)
        if length
        else context.client.search("(objectClass=user)", base=base, attributes=_LISTED),
        key=lambda hit: fold(hit.path),
    )

    def row(hit: SearchHit) -> tuple[object, ...]:
        day = [hit.attributes.get(LAST_SIGN_IN, ["never"])[0].partition("T")[0]] if length else []
        return (*(hit.attributes.get(name) for name in _LISTED[:3]), _state(hit), *day, hit.path)

    last = ["last sign-in"] if length else []
    context.show_table(hits, ("login", "mail", "uidNumber", "state", *last, "path"), map(row, hits))


def _state(hit: SearchHit) -> str:
    if hit.attributes.get(DISABLED) == ["true"]:
        return "disabled"
    for name, state in ((ACCOUNT_STARTS, "not started"), (LOCKED_UNTIL, "locked out")):
        for ends in map(datetime.fromisoformat, hit.attributes.get(name, ())):
            if ends > datetime.now(UTC):
                return state + until_text(ends)
    for expires in map(datetime.fromisoformat, hit.attributes.get(ACCOUNT_EXPIRES, ())):
        return "expired" if expires <= datetime.now(UTC) else "active" + until_text(expires)
    return "active"


def _add(context: Context, arguments: Namespace) -> None:
    client, (parent, name) = context.client, split_path(arguments.path)
    login, password = arguments.login or name, None
    if arguments.ask_password or arguments.password_stdin:
        password = read_password(arguments.password_stdin, new=True)
    given = [(LOGIN, login), *(("email", mail) for mail in arguments.mail)]
    given += with_wire_names(context, arguments.set)
    if arguments.expiry:
        given.append((ACCOUNT_EXPIRES, arguments.expiry.isoformat()))
    if arguments.starts:
        given.append((ACCOUNT_STARTS, arguments.starts.isoformat()))
    if arguments.must_change and not password:
        raise CommandError("--must-change needs a password: add -p, or use `ud user invite`")
    if arguments.posix:
        if not client.whoami().root_admin:
            raise Forbidden("only an admin of the root gives POSIX ids, so nothing was created")
        named = {attribute.lower() for attribute, _ in given}
        usual = ((HOME_DIRECTORY, f"/home/{login}"), (LOGIN_SHELL, "/bin/bash"))
        given += [one for one in usual if one[0].lower() not in named]
    created = client.create(parent, name, "user", grouped(given))
    try:
        if password:
            client.set_password(created, password, must_change=arguments.must_change)
        if arguments.posix:
            client.allocate_posix_ids(created)
    except PasswordRefused:
        client.delete(created)  # so that the same command can be given again
        raise
    except DirectoryError:
        context.note(f"{created.path} was created, but not all of it could be set")
        raise
    context.show(client.get(created), f"Created user {created.path} with the login {login}")


def _disable(context: Context, arguments: Namespace) -> None:
    found = find_principal(context, arguments.user, "user")
    context.show(context.client.set(found, DISABLED, True), f"Disabled {found}")


def _enable(context: Context, arguments: Namespace) -> None:
    found = find_principal(context, arguments.user, "user")
    context.show(context.client.set(found, DISABLED, False), f"Enabled {found}")


def _start(context: Context, arguments: Namespace) -> None:
    found = find_principal(context, arguments.user, "user")
    reply = context.client.set(found, ACCOUNT_STARTS, arguments.at or [])
    begins = f"{arguments.at:%Y-%m-%dT%H:%M:%SZ}" if arguments.at else "now"
    context.show(reply, f"{found} is valid from {begins}")


def _expire(context: Context, arguments: Namespace) -> None:
    found = find_principal(context, arguments.user, "user")
    reply = context.client.set(found, ACCOUNT_EXPIRES, arguments.expiry or [])
    context.show(reply, f"{found} is valid{until_text(arguments.expiry) or ' without end'}")


def _groups(context: Context, arguments: Namespace) -> None:
    found = context.client.groups(find_principal(context, arguments.user, "user"), attributes=())
    hits = sorted(found, key=lambda hit: fold(hit.path))
    context.show(hits, lambda: (hit.path for hit in hits))


def _posix(context: Context, arguments: Namespace) -> None:
    found = find_principal(context, arguments.user, "user")
    ids = context.client.allocate_posix_ids(found)
    context.show(ids, f"{found} has uidNumber {ids.uid_number} and gidNumber {ids.gid_number}")
