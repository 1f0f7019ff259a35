"""``ud records``: its subcommands and their arguments."""

from argparse import ArgumentParser, ArgumentTypeError
from functools import partial
from pathlib import Path

from ud_client.cli.arguments import add_yes, positive, text
from ud_client.cli.records import commands
from ud_client.records.calls import split_name


def _collection(word: str) -> str:
    try:
        split_name(text(word))
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None
    return word


def _record_key(word: str) -> tuple[str, str]:
    type_, _, id_ = text(word).partition("/")
    if not (type_ and id_):
        raise ArgumentTypeError(f"{word!r} should be TYPE/ID")
    return type_, id_


def records(parser: ArgumentParser) -> None:
    subparsers = parser.add_subparsers(metavar="SUBCOMMAND", required=True)

    def add(name: str, run: commands.Command, help_: str, named: bool = False) -> ArgumentParser:
        command = subparsers.add_parser(name, help=help_, description=help_)
        command.set_defaults(run=partial(commands.run, run))
        if named:
            command.add_argument("collection", metavar="OWNER/SLUG", type=_collection)
        return command

    push = add("push", commands.push, "publish a folder of NDJSON, JSON or CSV as the next version")
    push.epilog = (
        'A record is a row, an object, or {"id": ..., "type": ..., "data": ...}. Files may be '
        "compressed, and FOLDER may be one file. OWNER is a group's handle."
    )
    push.add_argument("folder", metavar="FOLDER", type=Path)
    push.add_argument(
        "collection",
        metavar="OWNER/SLUG",
        type=_collection,
        nargs="?",
        help="created if absent (default: where the folder was last pushed or pulled)",
    )
    push.add_argument("-m", "--message", type=text)
    push.add_argument("--public", action="store_true", help="create the collection as public")
    push.add_argument("--type", type=text, help="of rows and objects (default: the file's name)")
    push.add_argument("--id-field", metavar="FIELD", type=text, help="their id (default: id)")
    push.add_argument(
        "--private-is-data",
        metavar="TYPE",
        type=text,
        action="append",
        help="this type's field `private` means something else, and hides nothing; repeatable",
    )
    push.add_argument("--dry-run", action="store_true", help="check, and say what would change")
    add_yes(push)
    push.add_argument(
        "--force", action="store_true", help="even if the folder is behind, or is unrelated"
    )
    push.add_argument(
        "--delete",
        metavar="TYPE/ID",
        type=_record_key,
        action="append",
        default=[],
        help="also remove this record, which is blocked and so not listed",
    )

    pull = add("pull", commands.pull, "verify a version and write it into a folder", True)
    pull.add_argument("folder", metavar="FOLDER", type=Path, nargs="?", help="(default: SLUG)")
    pull.add_argument("--version", type=text, default="latest")
    pull.add_argument("--force", action="store_true", help="overwrite changes not pushed")

    log = add("log", commands.log, "verify the signed log and list the versions", True)
    log.add_argument("-n", "--limit", type=positive, help="only the newest")

    diff = add("diff", commands.diff, "list the records that a version changed", True)
    diff.add_argument("old", metavar="FROM", type=text, nargs="?", help="(default: TO's base)")
    diff.add_argument("new", metavar="TO", type=text, nargs="?", default="latest")

    get = add("get", commands.get, "show one record, with its hash", True)
    get.add_argument("key", metavar="TYPE/ID", type=_record_key)
    get.add_argument("--version", type=text, default="latest")

    provenance = add("provenance", commands.provenance, "list the versions that hold a record")
    provenance.add_argument("hash", metavar="HASH", type=text)

    schemas = add("schemas", commands.schemas, "search schemas, or show one with its uses")
    schemas.add_argument(
        "text", metavar="TEXT", type=text, nargs="?", help="part of a type or label, or a hash"
    )
    schemas.add_argument("--label", type=text)
    schemas.add_argument("--type", type=text)
    schemas.add_argument("-n", "--limit", type=positive, default=50)

    label = add("label", commands.label, "label a schema, so that others find it")
    label.add_argument("hash", metavar="HASH", type=text)
    label.add_argument("label", metavar="LABEL", type=text)
    label.add_argument("--remove", action="store_true", help="for stewards")

    listing = add("list", commands.list_collections, "list the collections that you can read")
    listing.add_argument("text", metavar="TEXT", type=text, nargs="?")
    listing.add_argument("--owner", type=text)

    change = add("set", commands.change, "rename a collection, or publish or hide it", True)
    for option in "--name", "--slug", "--description":
        change.add_argument(option, type=text)
    visibility = change.add_mutually_exclusive_group()
    visibility.add_argument("--public", action="store_const", const=True)
    visibility.add_argument("--private", action="store_const", const=False, dest="public")

    add_yes(add("delete", commands.delete, "delete a collection and its history, for good", True))

    block = add("block", commands.block, "withhold a record or a file everywhere (stewards)")
    block.add_argument("kind", choices=["record", "file"])
    block.add_argument("hash", metavar="HASH", type=text)
    block.add_argument("--reason", type=text)
    add("unblock", commands.unblock, "undo a block").add_argument("hash", metavar="HASH", type=text)
