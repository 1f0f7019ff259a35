"""Several real nodes of one domain in one process, in virtual time."""

from collections.abc import Callable, Sequence
from itertools import combinations
from random import Random
from typing import Any, Final

from ud_proto.clock import US_PER_SECOND
from ud_proto.directory.birth import create_domain, first_store
from ud_proto.directory.node import empty_store
from ud_proto.naming import new_guid
from ud_proto.replication import unsent_writes
from ud_proto.replication.sender import MAX_CHUNK_BYTES
from ud_proto.testing.disk import Disk
from ud_proto.testing.link import Link
from ud_proto.testing.machine import Machine, Time

# Enough for a million users. Nodes that are still talking after this will never stop.
_MAX_ROUNDS: Final = 20_000


class Fleet:
    """Nothing moves unless told to: machines start apart, and ``sync`` lets some of them talk."""

    def __init__(
        self, seed: int = 0, *, max_chunk_bytes: int = MAX_CHUNK_BYTES, disks: Sequence[Disk] = ()
    ) -> None:
        """With ``disks`` it boots a machine from each, and otherwise founds a new domain."""
        self.time = Time()
        self.entropy = Random(f"entropy {seed}").randbytes
        self.machines: list[Machine] = []
        self.links: list[Link] = []
        self.on_message: Callable[[bytes], None] = lambda message: None
        self._max_chunk_bytes = max_chunk_bytes
        for disk in disks or [Disk.holding(first_store(self.entropy))]:
            self.start(disk)
        self.founder = self.machines[0]
        if not disks:
            create_domain(self.founder.node, self.founder.now, machine_name="first")
        self.founder.fsync()

    def start(self, disk: Disk) -> Machine:
        name = chr(ord("A") + len(self.machines))
        self.machines.append(Machine(name, disk, self.time, self.entropy, self._max_chunk_bytes))
        return self.machines[-1]

    def add(self, machine_id: str | None = None) -> Machine:
        """An empty node of this domain. Its first pull is its join."""
        domain_id = self.founder.store.state.domain_id
        machine_id = machine_id or new_guid(self.entropy(16))
        return self.start(Disk.holding(empty_store(domain_id, machine_id, self.entropy)))

    def join(self, source: Machine | None = None) -> Machine:
        machine = self.add()
        self.sync(source or self.founder, machine)
        return machine

    def rejoin(self, machine: Machine, source: Machine) -> list[dict[str, Any]]:
        """Give a machine a fresh copy of the directory. Returns its rejoin file."""
        self.isolate(machine)
        fresh = self.add(machine.store.state.machine_id)
        self.sync(source, fresh)
        self.machines.remove(fresh)
        assert fresh.store.state.joined, f"{machine} could not rejoin from {source}"
        unsent = unsent_writes(machine.store, fresh.store)
        machine.stop()
        fresh.stop()
        machine.disk = fresh.disk
        machine.boot()
        return unsent

    def wait(self, seconds: float) -> None:
        self.time.elapsed_us += int(seconds * US_PER_SECOND)

    def connect(self, one: Machine, other: Machine) -> Link:
        self.links.append(Link(one, other, self.on_message))
        return self.links[-1]

    def cut(self, link: Link) -> None:
        """Whatever was in flight is lost."""
        link.close()
        self.links.remove(link)

    def isolate(self, machine: Machine) -> None:
        for link in [link for link in self.links if machine in link.ends]:
            self.cut(link)

    def sync(self, *machines: Machine) -> list[Link]:
        """Connect these, or all, until they fall silent, then part them. Returns the links."""
        links = [self.connect(*pair) for pair in combinations(machines or self.machines, 2)]
        self.settle(links)
        for link in links:
            self.cut(link)
        return links

    def settle(self, links: list[Link] | None = None) -> None:
        """Run these links, or all, until nothing is left to say and no timer is pending."""
        links = self.links if links is None else links
        for _ in range(_MAX_ROUNDS):
            if not sum(link.step(machine) for link in links for machine in link.ends):
                deadlines = [e.session.deadline_us for link in links for e in link.ends.values()]
                if not (pending := [deadline for deadline in deadlines if deadline is not None]):
                    return
                self.time.elapsed_us = max(self.time.elapsed_us, *pending)
        raise AssertionError("the nodes never fall silent")
