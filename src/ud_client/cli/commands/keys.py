"""``ud key``."""

from argparse import ArgumentParser, Namespace
from datetime import datetime

from ud_client.cli.arguments import text
from ud_client.cli.context import CommandError, Context
from ud_client.cli.output import moment
from ud_client.cli.principals import add_principal, find_principal
from ud_client.cli.times import add_expiry, until_text


def key(parser: ArgumentParser) -> None:
    parser.set_defaults(run=_list, holder=None)
    commands = parser.add_subparsers(metavar="SUBCOMMAND")
    add_principal(commands.add_parser("list", help="list the keys of an account"), "holder", "?")

    create = commands.add_parser(
        "create",
        aliases=["add"],
        help="make a key for a user or an organisation, and print it once",
        epilog="Example: UD_TOKEN=$(ud key create ci --scope write --for 90d)",
    )
    add_principal(create, "holder", "?")
    create.add_argument(
        "--scope",
        choices=("read", "write", "admin"),
        default="read",
        help="the most that it may do with its holder's rights (default read)",
    )
    create.add_argument("--name", type=text, default="", help="what it is for")
    create.add_argument(
        "--collection",
        type=text,
        action="append",
        metavar="OWNER/SLUG",
        help="confine it to this collection's records; repeatable",
    )
    add_expiry(create)
    create.set_defaults(run=_create)

    revoke = commands.add_parser("revoke", help="end a key")
    add_principal(revoke, "holder", "?")
    revoke.add_argument("id", metavar="KEY_ID", type=text, help="as `ud key list` shows it")
    revoke.set_defaults(run=_revoke)


def _list(context: Context, arguments: Namespace) -> None:
    keys = context.client.keys(find_principal(context, arguments.holder))
    rows = (
        (k.id, k.scope, moment(k.created_at), k.expiry and moment(k.expiry), k.name, k.collections)
        for k in keys
    )
    context.show_table(keys, ("id", "scope", "created", "until", "name", "collections"), rows)


def _create(context: Context, arguments: Namespace) -> None:
    client, confined = context.client, arguments.collection
    made = client.create_key(
        find_principal(context, arguments.holder),
        arguments.scope,
        name=arguments.name,
        expiry=arguments.expiry,
        collections=confined and [_collection_id(context, name) for name in confined],
    )
    context.show(made, made.key)
    if not context.json:
        expiry = datetime.fromisoformat(made.expiry) if made.expiry else None
        terms = made.scope + " scope" + until_text(expiry)
        context.note(f"Key {made.id} has {terms}. It cannot be shown again.")


def _collection_id(context: Context, name: str) -> str:
    from ud_client.records import RecordsClient, RecordsError

    with context.connect(RecordsClient, context.server) as records:
        try:
            return records.collection(name).id
        except (RecordsError, ValueError) as error:
            raise CommandError(f"{name}: {error}") from error


def _revoke(context: Context, arguments: Namespace) -> None:
    context.client.revoke_key(find_principal(context, arguments.holder), arguments.id)
    context.show({"id": arguments.id}, f"Revoked the key {arguments.id}")
