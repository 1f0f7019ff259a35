"""The file that says that a folder's join is unfinished, and holds what resuming it needs."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from ud_proto.errors import BadRequest
from ud_proto.gip.tickets import Ticket, format_ticket, parse_ticket
from ud_server.errors import StartupError
from ud_server.storage.folder import Folder, write_atomically

JOIN_FILE = "joining"
_VERSION = 1


class JoinNote(NamedTuple):
    ticket: Ticket
    addresses: Sequence[str]


class _Stored(msgspec.Struct):
    version: int
    ticket: str
    addresses: list[str]


def write_join_note(folder: Folder, note: JoinNote) -> None:
    stored = _Stored(_VERSION, format_ticket(note.ticket), list(note.addresses))
    write_atomically(folder, JOIN_FILE, [msgspec.json.encode(stored), b"\n"])


def read_join_note(folder: Folder) -> JoinNote:
    try:
        stored = msgspec.json.decode(folder.read(JOIN_FILE), type=_Stored)
        if stored.version != _VERSION:
            raise ValueError(f"it is in format {stored.version}")
        return JoinNote(parse_ticket(stored.ticket), stored.addresses)
    except (FileNotFoundError, ValueError, BadRequest) as error:
        raise StartupError(
            f"{folder} has not finished joining, and its {JOIN_FILE!r} file is unusable "
            f"({error}); run `udd join` on it with a ticket"
        ) from None


def delete_join_note(folder: Folder) -> None:
    if JOIN_FILE in folder.sizes():
        folder.delete(JOIN_FILE)
