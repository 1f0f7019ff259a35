"""What each ``ud records`` subcommand does and prints."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from typing import Any

from attrs import asdict

from ud_client.cli.context import CommandError, Context
from ud_client.cli.output import counted, json_text, moment, table_lines
from ud_client.cli.progress import progress
from ud_client.records.calls import split_name
from ud_client.records.client import RecordsClient
from ud_client.records.folder import FolderError
from ud_client.records.pull import pull_folder
from ud_client.records.push import push_folder
from ud_proto.records import RecordsError, VerificationError
from ud_proto.records.canonical import is_hash

Command = Callable[[Context, RecordsClient, Namespace], None]

_FAULTS_SHOWN = 20
_SIGNS = {"added": "+", "updated": "~", "removed": "-"}
_MOVES = {None: "", True: " (now private)", False: " (now public)"}
_HINTS = {
    "Account not found": "OWNER is a group's handle: `ud set GROUP Std-handle OWNER` gives it one",
    "Authentication required": "set UD_TOKEN, or use --data-dir",
    "Version conflict": "another push came first; nothing was changed",
}


def run(command: Command, context: Context, arguments: Namespace) -> None:
    with context.connect(RecordsClient, context.server) as client:
        client.on_rate_limit = lambda seconds: context.note(f"Rate limited: waiting {seconds} s")
        try:
            command(context, client, arguments)
        except (FolderError, VerificationError) as error:
            raise CommandError(str(error)) from error
        except RecordsError as refusal:
            for line in _faults(refusal):
                context.note(line)
            hint = _HINTS.get(refusal.message)
            raise CommandError(f"{refusal} ({hint})" if hint else str(refusal)) from refusal


def _faults(refusal: RecordsError) -> Iterator[str]:
    faults = refusal.details.get("validationErrors", [])[:_FAULTS_SHOWN]
    for fault in faults:
        key = f"{fault.get('type')}/{fault.get('recordId')}"
        place = f"{fault['path']}, line {fault['line']}" if "path" in fault else key
        yield f"{place}: {'; '.join(fault['errors'])}"
    if more := refusal.details.get("totalErrors", 0) - len(faults):
        yield f"and {more:,} more"


def push(context: Context, client: RecordsClient, arguments: Namespace) -> None:
    def note(text: str) -> None:
        meter("", 0, None)
        context.note(text)

    def confirm(question: str) -> bool:
        meter("", 0, None)
        context.confirm(question, arguments.yes)
        return True

    with progress() as meter:
        pushed = push_folder(
            client,
            arguments.folder,
            arguments.collection,
            message=arguments.message,
            public=arguments.public,
            force=arguments.force,
            delete=arguments.delete,
            type_=arguments.type,
            id_field=arguments.id_field,
            private_is_data=arguments.private_is_data,
            dry_run=arguments.dry_run,
            confirm=confirm,
            note=note,
            progress=meter,
        )
    if pushed.created:
        done = "Would create" if pushed.dry_run else "Created"
        context.note(f"{done} {pushed.collection} ({'public' if arguments.public else 'private'})")
    if pushed.changes is None:
        context.show(pushed, f"Nothing to push: {pushed.collection} is at {pushed.semver}")
        return
    changes = ", ".join(f"{count:,} {kind}" for kind, count in asdict(pushed.changes).items())
    sent = f"{counted(pushed.records_sent, 'record')} and {counted(pushed.files_sent, 'file')}"
    if not pushed.dry_run:
        context.show(pushed, f"Pushed {pushed.collection} {pushed.semver}: {changes} (sent {sent})")
        return
    lines = [f"Would push to {pushed.collection}: {changes} (sending {sent})"]
    lines += [f"It would ask first, since it would {concern}" for concern in pushed.concerns]
    context.show(pushed, lambda: lines)


def pull(context: Context, client: RecordsClient, arguments: Namespace) -> None:
    folder = arguments.folder or split_name(arguments.collection)[1]
    with progress() as meter:
        pulled = pull_folder(
            client,
            arguments.collection,
            folder,
            version=arguments.version,
            force=arguments.force,
            progress=meter,
        )
    for hash_ in pulled.withheld_files:
        context.note(f"The file {hash_} is blocked, and was left out")
    what = f"{counted(pulled.records, 'record')} and {counted(pulled.files, 'file')}"
    context.show(
        pulled, f"Pulled {pulled.collection} {pulled.semver} into {folder}: {what}, verified"
    )


def log(context: Context, client: RecordsClient, arguments: Namespace) -> None:
    entries = client.log(arguments.collection).entries[::-1][: arguments.limit]
    rows = (
        (entry["semver"], moment(entry["createdAt"]), entry["versionHash"][:17], entry["message"])
        for entry in entries
    )
    context.show_table(entries, ("version", "created", "hash", "message"), rows)


def diff(context: Context, client: RecordsClient, arguments: Namespace) -> None:
    changes = client.diff(arguments.collection, arguments.new, since=arguments.old)
    lines = (
        f"{_SIGNS[change.change]} {change.type}/{change.id}{_MOVES[change.now_private]}"
        for change in changes
    )
    context.show(list(changes) if context.json else None, lambda: lines)


def get(context: Context, client: RecordsClient, arguments: Namespace) -> None:
    type_, id_ = arguments.key
    print(json_text(client.record(arguments.collection, type_, id_, arguments.version)))


def provenance(context: Context, client: RecordsClient, arguments: Namespace) -> None:
    found = client.provenance(arguments.hash)
    rows = (
        (f"{each.owner}/{each.collection}", each.semver, moment(each.version_created_at))
        for each in found.references
    )
    title = f"{found.type}/{found.record_id}, {counted(found.size, 'byte')}"
    lines = [title, *table_lines(("collection", "version", "created"), rows)]
    if found.truncated:
        lines.append("These are the earliest. More versions hold it than can be listed")
    context.show(found, lambda: lines)


def schemas(context: Context, client: RecordsClient, arguments: Namespace) -> None:
    if is_hash(arguments.text or ""):
        _show_schema(context, client, arguments.text)
        return
    found = client.search_schemas(
        arguments.text, label=arguments.label, type_=arguments.type, limit=arguments.limit
    )
    rows = ((each.id, moment(each.created_at), each.labels, _fields(each.schema)) for each in found)
    context.show_table(found, ("hash", "first used", "labels", "fields"), rows)


def _fields(schema: dict[str, Any]) -> list[str]:
    names = list(schema.get("properties", ()))
    return names if len(names) <= 6 else [*names[:5], "…"]


def _show_schema(context: Context, client: RecordsClient, hash_: str) -> None:
    details = client.schema_details(hash_)
    uses = ((use.collection, use.semver, use.slug) for use in details.usage)
    lines = [
        *json_text(details.schema).split("\n"),
        *(f"Label: {each.label}" for each in details.labels),
        *table_lines(("collection", "version", "type"), uses),
    ]
    context.show(details, lambda: lines)


def label(context: Context, client: RecordsClient, arguments: Namespace) -> None:
    (client.remove_label if arguments.remove else client.add_label)(arguments.hash, arguments.label)
    done = "Removed" if arguments.remove else "Added"
    context.show({"ok": True}, f"{done} the label {arguments.label}")


def list_collections(context: Context, client: RecordsClient, arguments: Namespace) -> None:
    def listed(mine: bool) -> dict[str, Any]:
        return {
            c.id: c for c in client.collections(arguments.text, owner=arguments.owner, mine=mine)
        }

    try:
        own = listed(mine=True)
    except RecordsError as refusal:
        if refusal.status != 401:
            raise
        own = {}
    found = list((own | listed(mine=False)).values())
    rows = (
        (f"{c.owner_slug}/{c.slug}", c.public, c.latest_version, f"{c.record_count:,}", c.name)
        for c in found
    )
    context.show_table(found, ("collection", "public", "version", "records", "name"), rows)


def change(context: Context, client: RecordsClient, arguments: Namespace) -> None:
    changes = {name: getattr(arguments, name) for name in ("name", "slug", "description", "public")}
    if all(value is None for value in changes.values()):
        raise CommandError("say what to change: --name, --slug, --description, --public, --private")
    client.change_collection(arguments.collection, **changes)
    context.show({"ok": True}, f"Changed {arguments.collection}")


def delete(context: Context, client: RecordsClient, arguments: Namespace) -> None:
    versions = counted(client.collection(arguments.collection).version_count, "version")
    context.confirm(f"Delete {arguments.collection} and its {versions}, for good?", arguments.yes)
    client.delete_collection(arguments.collection)
    context.show({"ok": True}, f"Deleted {arguments.collection}")


def block(context: Context, client: RecordsClient, arguments: Namespace) -> None:
    client.block(arguments.hash, arguments.kind, arguments.reason)
    context.show({"ok": True}, f"Blocked {arguments.hash}")


def unblock(context: Context, client: RecordsClient, arguments: Namespace) -> None:
    client.unblock(arguments.hash)
    context.show({"ok": True}, f"Unblocked {arguments.hash}")
