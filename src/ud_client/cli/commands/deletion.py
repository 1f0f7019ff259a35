"""``ud delete``, ``ud restore``, ``ud shred`` and ``ud morgue``."""

from argparse import ArgumentParser, Namespace

from ud_client.cli.arguments import add_object, add_yes
from ud_client.cli.context import CommandError, Context
from ud_client.cli.output import counted, moment
from ud_proto.errors import NoSuchObject
from ud_proto.schema.standard import DISABLED


def delete(parser: ArgumentParser) -> None:
    add_object(parser)
    add_yes(parser)
    parser.set_defaults(run=_delete)


def _delete(context: Context, arguments: Namespace) -> None:
    guid = context.client.resolve(arguments.object)
    taken = context.client.count_subtree(guid).alive
    what = arguments.object
    if taken > 1:
        what += f" and the {counted(taken - 1, 'object')} under it"
    if "machineKey" in context.client.attributes(guid):
        context.confirm(
            f"Delete {what}? It is a node of this domain, which is cut off at once with any writes "
            "that it has not sent. `ud retire` pulls those first.",
            arguments.yes,
        )
    elif taken > 1:
        context.confirm(f"Delete {what}?", arguments.yes)
    context.client.delete(guid)
    undo = f"ud restore {guid}" + (" --subtree" if taken > 1 else "")
    context.show({"id": guid, "deleted": taken}, f"Deleted {what}. To undo: {undo}")


def restore(parser: ArgumentParser) -> None:
    parser.epilog = "A path means the object that was deleted from there most recently."
    add_object(parser)
    parser.add_argument(
        "--subtree", action="store_true", help="also restore all that the same delete took"
    )
    parser.add_argument("--name", help="a new name, if another object has taken its own")
    parser.set_defaults(run=_restore)


def _restore(context: Context, arguments: Namespace) -> None:
    restored = context.client.restore(
        arguments.object, subtree=arguments.subtree, name=arguments.name
    )
    count = context.client.count_subtree(restored)
    summary = f"Restored {restored.path}"
    if count.alive > 1:
        summary += f" and the {counted(count.alive - 1, 'object')} under it"
    if count.deleted:
        summary += f", leaving {counted(count.deleted, 'deleted object')} in `ud morgue`"
    if restored.values(DISABLED) == ["true"]:
        summary += ". It is disabled: check its groups before you enable it"
    elif count.alive > 1 and (disabled := _count_disabled(context, restored.id)):
        summary += f". That includes {counted(disabled, 'disabled account')}"
        summary += ": check an account's groups before you enable it"
    context.show(restored, summary)


def _count_disabled(context: Context, top: str) -> int:
    return sum(1 for _ in context.client.search(f"({DISABLED}=true)", base=top, attributes=()))


def shred(parser: ArgumentParser) -> None:
    add_object(parser)
    add_yes(parser)
    parser.set_defaults(run=_shred)


def _shred(context: Context, arguments: Namespace) -> None:
    guid = _live_or_deleted(context, arguments.object)
    count = context.client.count_subtree(guid)
    what = f"{counted(count.alive, 'live object')} and {counted(count.deleted, 'deleted object')}"
    context.confirm(
        f"Shred {arguments.object}? This erases {what} on every node, and cannot be undone. "
        "Backups are beyond its reach.",
        arguments.yes,
    )
    context.show(context.client.shred(guid), f"Shredded {arguments.object}: {what}")


def _live_or_deleted(context: Context, name: str) -> str:
    try:
        return context.client.resolve(name)
    except NoSuchObject:
        found = context.client.find_deleted(name)
        if not found:
            raise
    if len(found) > 1:
        guids = ", ".join(entry.id for entry in found)
        raise CommandError(f"several deleted objects were at {name}; name one by GUID: {guids}")
    return found[0].id


def morgue(parser: ArgumentParser) -> None:
    parser.add_argument("words", nargs="*", metavar="WORD", help="in a name, login or address")
    parser.set_defaults(run=_morgue)


def _morgue(context: Context, arguments: Namespace) -> None:
    entries = context.client.morgue(text=" ".join(arguments.words) or None)
    rows = (
        (moment(entry.at), entry.effective_stage, entry.class_, entry.id, entry.last_path)
        for entry in sorted(entries, key=lambda entry: (moment(entry.at), entry.last_path or ""))
    )
    context.show_table(entries, ("when", "stage", "class", "id", "last path"), rows)
