"""Fills an empty node from its peers, with no listener, for joining and rejoining."""

import gc
from collections.abc import Awaitable, Callable, Sequence
from contextlib import closing
from functools import partial
from typing import TypeVar

import anyio

from ud_proto.errors import StorageFailed
from ud_proto.gip.machines import Machine
from ud_proto.gip.member import Member
from ud_proto.gip.watchdog import MAX_FAILED_PULLS
from ud_proto.replication import Session
from ud_server.errors import StartupError
from ud_server.fabric.binding import bind_for_dialling
from ud_server.fabric.host import FabricHost
from ud_server.fabric.join_note import JoinNote
from ud_server.runtime.clock import now
from ud_server.storage.boot import Booted
from ud_server.storage.folder import Folder
from ud_server.storage.log import Log

T = TypeVar("T")

Progress = Callable[[int, float], None]
"""Told the number of objects so far, and the fraction done."""

_REPORT_INTERVAL_S = 0.2
_MAX_FAILED_DIALS = 3
_STALL_S = 60


class JoinRefused(StartupError):
    """The inviter answered, and will not take this ticket."""


def pull_everything(
    folder: Folder, booted: Booted, source: JoinNote | Sequence[Machine], progress: Progress
) -> None:
    """``pull``, in an event loop of its own."""
    run_pull(partial(pull, folder, booted, source, progress))


def run_pull(pulling: Callable[[], Awaitable[T]]) -> T:
    # Nearly all that is allocated is kept, so looking for garbage would only cost time.
    gc.disable()
    try:
        return anyio.run(pulling, backend_options={"use_uvloop": True})
    finally:
        gc.enable()


async def pull(
    folder: Folder, booted: Booted, source: JoinNote | Sequence[Machine], progress: Progress
) -> None:
    """Returns once all is durable in ``folder``. Raises ``StartupError`` if it cannot go on."""
    # The caller owns the key file, and a key that is dropped here is dropped again at boot.
    member = Member(booted.node, booted.keys, lambda keys: None, now())
    if isinstance(source, JoinNote):
        member.join_with(*source)
    else:
        member.join_from(source)
    if failure := await _run(member, folder, booted, progress):
        raise failure


async def _run(
    member: Member, folder: Folder, booted: Booted, progress: Progress
) -> Exception | None:
    log = Log(booted.node, folder, booted.extent)
    addresses = [a for peer in member.fabric.peers.values() for a in peer.machine.addresses]
    with closing(bind_for_dialling(addresses)) as udp:
        host = FabricHost(member, log, udp, accepting=False)
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(log.run)
            tasks.start_soon(host.run)
            failure = await _follow(host, progress)
            if failure is None:
                await log.durable()
            tasks.cancel_scope.cancel()
    return failure


async def _follow(host: FabricHost, progress: Progress) -> Exception | None:
    member, store = host.member, host.member.node.store
    usn, moved_s = store.state.usn, anyio.current_time()
    while True:
        await host.until(lambda: store.state.joined or _failure(member), _REPORT_INTERVAL_S)
        if store.state.joined:
            return None
        if failure := _failure(member):
            return failure
        if store.state.usn != usn:
            usn, moved_s = store.state.usn, anyio.current_time()
            progress(len(store.entries), max(map(_fraction, _sessions(member)), default=0.0))
        elif anyio.current_time() - moved_s > _STALL_S:
            return StartupError(f"nothing has arrived for {_STALL_S} s")


def _sessions(member: Member) -> list[Session]:
    return [exchange.session for exchange in member.drs.exchanges.values()]


def _fraction(session: Session) -> float:
    done, total = session.progress
    return done / total if total else 0.0


def _failure(member: Member) -> Exception | None:
    if member.node.storage_failure is not None:
        return StorageFailed(member.node.storage_failure)
    if member.applicant and member.applicant.refusal:
        return JoinRefused(f"the inviter refused: {member.applicant.refusal}")
    reasons = []
    for guid, peer in member.fabric.peers.items():
        if refusal := member.drs.refusal(guid):
            reasons.append(f"{peer.machine.name} refused: {refusal.reason}")
        elif (failed := member.drs.failed_pulls.get(guid)) and failed.failures >= MAX_FAILED_PULLS:
            reasons.append(f"the pull from {peer.machine.name} keeps failing: {failed.reason}")
        elif peer.link is None and peer.refused_dials >= _MAX_FAILED_DIALS and not member.applicant:
            reasons.append(
                f"{peer.machine.name} does not take this machine's key ({peer.last_error}), "
                "so ask `ud invite` for a ticket and rejoin with it (--ticket, or ticket=)"
            )
        elif peer.state == "idle" or (peer.link is None and peer.failures >= _MAX_FAILED_DIALS):
            reasons.append(f"cannot reach {peer.machine.name}: {peer.last_error or 'no address'}")
        else:
            return None
    return StartupError("; ".join(reasons) or "the directory lists no other machine")
