"""Gives a daemon its fabric."""

from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import asynccontextmanager, closing
from functools import partial

import anyio

from ud_proto.api.routes.monitoring import Sample
from ud_proto.api.routes.table import FABRIC_TOPICS
from ud_proto.api.routing import Route
from ud_proto.clock import US_PER_SECOND
from ud_proto.directory.attributes import put_values
from ud_proto.directory.node import Node
from ud_proto.directory.values import Value
from ud_proto.errors import StorageFailed
from ud_proto.gip.history_channels import HistoryChannels
from ud_proto.gip.keys import KeyPair
from ud_proto.gip.machines import read_machine
from ud_proto.gip.member import Member
from ud_proto.syntax import Endpoint
from ud_server.daemon import Daemon
from ud_server.fabric import binding
from ud_server.fabric.history_peers import HistoryPeers
from ud_server.fabric.host import FabricHost
from ud_server.fabric.join_note import delete_join_note, read_join_note
from ud_server.fabric.udp import UdpSocket
from ud_server.net import Address
from ud_server.runtime.clock import now
from ud_server.storage.credentials import write_machine_keys
from ud_server.storage.memory import MemoryFolder


@asynccontextmanager
async def fabric_service(
    daemon: Daemon, gip_bind: Address | None, bind: Callable[[Endpoint], UdpSocket] = binding.bind
) -> AsyncIterator[FabricHost | None]:
    """A domain in memory has a fabric only if it is told where to ``bind``."""
    in_memory = isinstance(daemon.folder, MemoryFolder)
    if in_memory and gip_bind is None:
        yield None
        return
    member = Member(daemon.node, daemon.machine_keys, partial(_store_keys, daemon), now())
    own = _prepare(daemon, member)
    port_was_taken = False
    if gip_bind is not None:
        udp = bind(Endpoint(*gip_bind))
    elif own:
        udp = binding.bind_as_advertised(own)
        port_was_taken = binding.port_was_taken(own, udp)
    else:
        peers = member.fabric.peers.values()
        udp = binding.bind_for_dialling([a for peer in peers for a in peer.machine.addresses])
    with closing(udp):
        if in_memory and udp.bound.host not in ("0.0.0.0", "::") and str(udp.bound) not in own:
            _advertise(daemon.node, udp.bound)
        host = FabricHost(member, daemon.log, udp, accepting=True)
        host.port_was_taken = port_was_taken
        daemon.api.router.add_on_demand(FABRIC_TOPICS, partial(_routes, host))
        daemon.api.monitor.sources.append(partial(_samples, host))
        async with anyio.create_task_group() as tasks:
            copying = HistoryPeers(daemon.history, daemon.node, tasks, host.wake)
            HistoryChannels(member.fabric, copying.opened)
            if member.fabric.peers:
                daemon.runner.hold_writes()
                tasks.start_soon(_probe, daemon, host)
            tasks.start_soon(host.run)
            yield host
            tasks.cancel_scope.cancel()


def _routes(host: FabricHost) -> Iterable[Route]:
    from ud_proto.api.routes.fabric import FabricRoutes

    return FabricRoutes(host).routes()


def _samples(host: FabricHost) -> Iterable[Sample]:
    from ud_proto.api.rendering.fabric import peer_samples

    return peer_samples(host.member, host.stats)


def _prepare(daemon: Daemon, member: Member) -> Sequence[str]:
    """Takes up an unfinished join. Gives the addresses that this machine advertises."""
    store = daemon.node.store
    if not store.state.joined:
        note = read_join_note(daemon.folder)
        member.join_with(note.ticket, note.addresses)
        return note.addresses
    delete_join_note(daemon.folder)
    own = store.alive(store.state.machine_id)
    return read_machine(store, own).addresses if own else ()


async def _probe(daemon: Daemon, host: FabricHost) -> None:
    """Writes wait for peers to say whether this node has been rolled back."""
    limit_us = host.member.drs.replicator.probe_deadline_us - now().monotonic_us
    await host.until(lambda: not host.member.is_probing(now()), limit_us / US_PER_SECOND)
    daemon.runner.release_writes()


def _advertise(node: Node, address: Endpoint) -> None:
    with node.transaction(now(), action="advertise") as tx:
        own = node.store.entries[node.store.state.machine_id]
        put_values(tx, own, "networkAddress", [Value(str(address))])


def _store_keys(daemon: Daemon, keys: Sequence[KeyPair]) -> None:
    try:
        write_machine_keys(daemon.folder, daemon.node.store.state.node_id, keys)
    except OSError as error:
        raise StorageFailed(f"the machine's key could not be saved: {error.strerror}") from error
    daemon.machine_keys = list(keys)
