"""Making a folder a replica: for the first time, or afresh after too long away."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ud_proto.directory.node import empty_store
from ud_proto.gip.keys import KeyPair
from ud_proto.gip.machines import Machine, MachineWatch
from ud_proto.gip.succession import keep_endorsements
from ud_proto.naming import fold
from ud_proto.replication import unsent_writes
from ud_proto.replication.rejoin import journal_unsent
from ud_proto.syntax import format_timestamp, parse_endpoint
from ud_proto.wal import snapshot_pieces
from ud_server.errors import StartupError
from ud_server.fabric.binding import all_loopback
from ud_server.fabric.first_pull import JoinRefused, Progress, pull, run_pull
from ud_server.fabric.join_note import JOIN_FILE, JoinNote, delete_join_note, write_join_note
from ud_server.runtime.clock import now
from ud_server.storage.boot import boot, initialise
from ud_server.storage.credentials import write_machine_keys
from ud_server.storage.data_dir import existing_folder, new_folder
from ud_server.storage.folder import Folder
from ud_server.storage.generations import replace_generations
from ud_server.storage.memory import MemoryFolder
from ud_server.storage.unsent import erase_from_unsent, save_unsent


class Rejoined(NamedTuple):
    """``unsent_file`` is the name, in the node's storage, of the ``unsent`` writes."""

    objects: int
    unsent: int
    unsent_file: str | None


def join(path: Path, note: JoinNote, progress: Progress) -> int:
    """Starts or resumes a join, and gives the number of objects. Raises ``StartupError``."""
    _check_addresses(note)
    if not (path / JOIN_FILE).exists():
        with new_folder(path) as folder:
            begin_join(folder, note)
    with existing_folder(path) as folder:
        return run_pull(partial(finish_join, folder, note, progress))


def begin_join(folder: Folder, note: JoinNote) -> None:
    _check_addresses(note)
    write_join_note(folder, note)
    start_empty(folder, note.ticket.domain, note.ticket.machine, KeyPair.generate(os.urandom))


async def finish_join(
    folder: Folder, note: JoinNote, progress: Progress = lambda objects, fraction: None
) -> int:
    booted, ticket = boot(folder), note.ticket
    store = booted.node.store
    if (store.state.domain_id, store.state.machine_id) != (ticket.domain, ticket.machine):
        raise StartupError(
            f"{folder} has begun to join as another machine; give it that ticket, or remove it"
        )
    write_join_note(folder, note)
    try:
        await pull(folder, booted, note, progress)
    except JoinRefused:
        if not store.entries:
            for name in folder.sizes():
                folder.delete(name)
        raise
    except StartupError as error:
        raise StartupError(f"{error}. Run the same command again to resume.") from None
    # Replaying the whole pull would make the first start several times slower.
    # A joiner makes no write of its own, so its only events are what it has journalled.
    replace_generations(folder, store, has_events=bool(store.journal or store.state.forked))
    delete_join_note(folder)
    return len(store.entries)


async def rejoin(
    folder: Folder, note: JoinNote | None, source: str | None, progress: Progress
) -> Rejoined:
    """Replaces the folder's directory with a peer's, having saved what only it held.

    The pull goes to memory, so the folder is as it was until everything has arrived.
    """
    old_node, keys, *_ = boot(folder)
    old, state = old_node.store, old_node.store.state
    machines = {machine.guid: machine for machine in MachineWatch(old).take()}
    own = machines.pop(state.machine_id, None)
    scratch = MemoryFolder()
    if note is not None:
        _check_addresses(note)
        if note.ticket.domain != state.domain_id:
            raise StartupError(f"the ticket is for another domain than the one in {folder}")
        # An unlisted key in front of another is from an interrupted rejoin, and may be enrolled.
        if len(keys) == 1 or (own and keys[0].public in own.keys):
            keys = [KeyPair.generate(os.urandom), *keys]
            write_machine_keys(folder, state.node_id, keys)
        keys = keys[:1]
    machine_id = note.ticket.machine if note else state.machine_id
    start_empty(scratch, state.domain_id, machine_id, *keys)
    booted = boot(scratch)
    await pull(scratch, booted, note or _sources(list(machines.values()), source), progress)
    fresh = booted.node.store
    unsent = unsent_writes(old, fresh)
    erase_from_unsent(folder, fresh.latched)
    at = format_timestamp(now().wall_us)
    unsent_file = save_unsent(folder, at, unsent) if unsent else None
    with booted.node.bookkeeping(now()) as tx:
        journal_unsent(tx, old)
        if note is None and state.endorsements:  # a peer's backup may list only a former key
            keep_endorsements(tx, state.endorsements)
    # Peers must not take this for the old node rolled back, so it has a new node id. The key
    # file names both until the snapshot has changed over.
    write_machine_keys(folder, fresh.state.node_id, keys, former_node_id=state.node_id)
    replace_generations(folder, fresh, booted.node.take_log())
    write_machine_keys(folder, fresh.state.node_id, keys)
    return Rejoined(len(fresh.entries), len(unsent), unsent_file)


def start_empty(folder: Folder, domain: str, machine: str, *keys: KeyPair) -> None:
    store = empty_store(domain, machine, os.urandom)
    initialise(folder, store.state.node_id, keys, snapshot_pieces(store, 1))


def _check_addresses(note: JoinNote) -> None:
    own, theirs = note.addresses, note.ticket.addresses
    if shared := set(map(parse_endpoint, own)) & set(map(parse_endpoint, theirs)):
        raise StartupError(f"{shared.pop()} is the inviter's address; give another with --address")
    if own and all_loopback(own) and not any(all_loopback([address]) for address in theirs):
        raise StartupError(
            "a machine on loopback could not reach this domain: say where others can reach it "
            "with --address, or that they cannot with --dial-only"
        )


def _sources(machines: Sequence[Machine], name: str | None) -> Sequence[Machine]:
    if name is None:
        return machines
    if not (named := [m for m in machines if name.lower() == m.guid or fold(m.name) == fold(name)]):
        raise StartupError(f"no other machine has the name or GUID {name!r}")
    return named
