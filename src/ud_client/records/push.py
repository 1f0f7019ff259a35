"""Publishing a folder as a collection's next version."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from attrs import Factory, asdict, define

from ud_client.errors import TransportError
from ud_client.records import safeguards
from ud_client.records.calls import split_name
from ud_client.records.client import RecordsClient
from ud_client.records.delta import Delta
from ud_client.records.folder import FolderError, Progress, State, read_state, write_state
from ud_client.records.local import LocalFolder
from ud_client.records.payloads import Collection, Counts
from ud_client.records.sources import SourceOptions
from ud_proto.records import RecordsError
from ud_proto.records.visibility import check_slug

_NDJSON_SUFFIXES = (".ndjson", ".jsonl")


@define
class Pushed:
    """``changes`` is None if the collection already had exactly this, and no version was made.

    After a dry run it tells what would happen, and ``semver`` and ``hash`` are the head's.
    ``concerns`` are what needed consent, and ``notes`` name all that was passed over.
    """

    collection: str
    created: bool
    semver: str
    hash: str
    changes: Counts | None
    records_sent: int
    files_sent: int
    dry_run: bool = False
    concerns: list[str] = Factory(list)
    notes: list[str] = Factory(list)


def push_folder(
    client: RecordsClient,
    folder: Path | str,
    collection: str | None = None,
    *,
    message: str | None = None,
    public: bool = False,
    force: bool = False,
    delete: Iterable[tuple[str, str]] = (),
    type_: str | None = None,
    id_field: str | None = None,
    private_is_data: Iterable[str] | None = None,
    dry_run: bool = False,
    confirm: Callable[[str], bool] = lambda _: False,
    note: Callable[[str], None] = lambda _: None,
    progress: Progress = lambda *_: None,
) -> Pushed:
    """Make the collection hold what the folder holds, sending only what differs.

    An absent collection is created, and is private unless ``public``. Without ``force``, a folder
    that is behind the collection or unrelated to it is refused. So is a large removal, making a
    private record public, or any change from a folder that has no note of the collection, unless
    ``confirm`` answers its question with True.

    ``delete`` names more types and ids to remove: a blocked record is not listed, so its absence
    from the folder cannot be noticed. ``type_``, ``id_field`` and ``private_is_data`` (the types
    whose field ``private`` is not the flag) are for records with no envelope. The folder remembers
    them; an empty one is the default again.
    """
    folder, delete, notes = Path(folder), list(delete), []
    state = None if folder.is_file() else read_state(folder)
    name = collection or _present_name(client, folder, state)
    if private_is_data is None:
        private_is_data = state.private_is_data if state else ()
    options = SourceOptions(
        (state.type if state and type_ is None else type_) or None,
        (state.id_field if state and id_field is None else id_field) or None,
        tuple(filter(None, private_is_data)),
    )

    def noted(text: str) -> None:
        notes.append(text)
        note(text)

    with closing(LocalFolder(folder, options, noted)) as local:
        local.read(progress, state.digests if state else ())
        local.records.refuse_held(delete)
        target = _find(client, name, public)
        head = client.version(name, target.head.semver) if target and target.head else None
        is_own = state and target and state.collection_id == target.id
        if head and state and is_own and not force:
            safeguards.require_current(state, head, name)
        delta = Delta(client, local, name, head, delete, progress)
        concerns = [*safeguards.concerns(delta.effect), *_newly_read(local, state)]
        if head and not (is_own or force):
            safeguards.require_related(state, delta.effect, name)
            if delta.changes_the_head():
                concerns.append(safeguards.unknown_base(delta.counts(), head, name))
        was = (head.semver, head.hash) if head else ("", "")
        pushed = Pushed(name, target is None, *was, None, 0, 0, dry_run, concerns, notes)
        if dry_run:
            pushed.changes, pushed.records_sent, pushed.files_sent = delta.rehearse()
            return pushed
        question = f"This push would {', and '.join(concerns)}."
        if concerns and not confirm(question):
            raise FolderError(f"{question} Nothing was changed: confirm the push to go ahead")
        with _existing(client, name, target, public) as id_:
            if committed := delta.send(message):
                pushed.semver, pushed.hash = committed.semver, committed.hash
                pushed.changes = committed.changes
        pushed.records_sent, pushed.files_sent = delta.records_sent, delta.files_sent
    if folder.is_dir() and os.access(folder, os.W_OK):
        now = pushed.semver, pushed.hash
        write_state(folder, State(id_, name, *now, True, local.digests, **asdict(options)))
    return pushed


def _newly_read(local: LocalFolder, state: State | None) -> Iterator[str]:
    """A folder that release 0.1.0 pushed may rely on its passing over all but NDJSON."""
    for path in local.sources if state and state.format == 1 else ():
        if path.suffix.lower() not in _NDJSON_SUFFIXES:
            yield f"publish {path}, which used to be passed over"


def _present_name(client: RecordsClient, folder: Path, state: State | None) -> str:
    """Found by id, since a rename or a change of handle may have given the old name to another."""
    if state is None:
        raise FolderError(f"{folder} has not been pushed before: name a collection, OWNER/SLUG")
    try:
        found = client.collection(f"_/{state.collection_id}")
    except RecordsError as refusal:
        if refusal.status != 404:
            raise
        raise FolderError(
            f"{folder} came from {state.collection}, which is deleted, hidden from you or on "
            "another server: name a collection, OWNER/SLUG"
        ) from None
    return f"{found.owner.handle}/{found.slug}"


def _find(client: RecordsClient, name: str, public: bool) -> Collection | None:
    try:
        found = client.collection(name)
    except RecordsError as refusal:
        if refusal.status != 404:
            raise
        check_slug(split_name(name)[1])  # now, so that a dry run fails as the push would
        return None
    if public and found.visibility != "public":
        raise FolderError(
            f"{name} exists and is private, and a push never makes one public: "
            f"`ud records set {name} --public` does"
        )
    return found


@contextmanager
def _existing(
    client: RecordsClient, name: str, found: Collection | None, public: bool
) -> Iterator[str]:
    """Gives the collection's id. One that is created here goes again if the push fails."""
    if found:
        yield found.id
        return
    id_ = client.create_collection(name, public=public)
    try:
        yield id_
    except BaseException:
        with suppress(RecordsError, TransportError):
            if client.collection(f"_/{id_}").head is None:  # older servers ignore ``if_unused``
                client.delete_collection(f"_/{id_}", if_unused=True)
        raise
