"""A simulated run of whole members, over handshakes and channels, as machines come and go.

It checks who stops: a machine that is out must learn of it, and a healthy one must never stop.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import combinations
from math import inf
from typing import Final

from ud_proto.directory.attributes import put_values
from ud_proto.directory.birth import create_domain, first_store
from ud_proto.directory.collection import collect_garbage
from ud_proto.directory.creation import create
from ud_proto.directory.deletion import delete, restore
from ud_proto.directory.node import Node, empty_store
from ud_proto.directory.transaction import Transaction
from ud_proto.directory.values import Value
from ud_proto.errors import DirectoryError
from ud_proto.gip import KeyPair, Member, enrolment
from ud_proto.gip.commands import Command
from ud_proto.gip.keys import format_key
from ud_proto.replication.alarms import alarms
from ud_proto.replication.digest import Digests
from ud_proto.replication.rollback import declare_restored
from ud_proto.steps import finish
from ud_proto.store.entry import Entry
from ud_proto.store.membership import CutOff
from ud_proto.store.store import Store
from ud_proto.testing.checks import Violation
from ud_proto.testing.disk import Disk
from ud_proto.testing.network import End, Network

# Longer than an idle link lasts, and than the longest pause between two dials.
_RECONNECT_S: Final = 70
_MAX_APART_S: Final = 120


class MemberHost:
    """One machine through all its boots. Its disk syncs at once."""

    def __init__(self, network: Network, address: str, node: Node, key: KeyPair) -> None:
        self.guid, self.address = node.machine_id, address
        self._network = network
        self.keys: Sequence[KeyPair] = [key]
        self.stops: set[CutOff] = set()  # each time that it was cut off, however briefly
        self.start(node)

    def __repr__(self) -> str:
        return self.address

    def start(self, node: Node) -> None:
        self.node, self._durable, self._due_s = node, 0, inf
        self.ends: dict[int, End] = {}
        self.member = Member(node, self.keys, self._store_keys, self._network.now)
        self.fabric = self.member.fabric

    @property
    def store(self) -> Store:
        return self.node.store

    @property
    def cut_off(self) -> str | None:
        """Why it has stopped, if it has."""
        cut_off = self.store.state.cut_off
        return cut_off.cause if cut_off else None

    @property
    def deadline_s(self) -> float:
        syncing = self._durable < self.node.log_position
        return -inf if syncing else min(self._due_s, self.fabric.deadline_s)

    def poll(self) -> Iterable[Command]:
        self._durable = self.node.log_position
        self._due_s = self.member.advance(self._durable, self._network.now)
        commands = self.fabric.poll_commands(self._network.now)
        if cut_off := self.store.state.cut_off:
            self.stops.add(cut_off)
        return commands

    def writing(self) -> Transaction:
        return self.node.transaction(self._network.now)

    def lists(self, other: "MemberHost") -> bool:
        """Whether its directory has the other, with a key that the other holds."""
        entry = self.store.alive(other.guid)
        listed = entry.values(self.store.ids["machineKey"]) if entry else []
        return any(format_key(key.public) in listed for key in other.keys)

    def _store_keys(self, keys: Sequence[KeyPair]) -> None:
        self.keys = list(keys)


class MembershipRun:
    default_steps = 20

    def __init__(self, seed: int, trace: Callable[[str], None]) -> None:
        self._network = network = Network(seed)
        self._random = random = network.random
        self._trace = trace
        self._counts: Counter[str] = Counter()
        self._hosts = [self._found()]
        for name in "bcd"[: random.choice((1, 2, 2, 2, 3))]:
            self._hosts.append(self._join(name))
        network.hosts += self._hosts
        network.run(3)
        # Nobody takes this one out, so it has the last word on who is in.
        self._anchor = random.choice(self._hosts)
        self._taken_out: set[MemberHost] = set()  # by anyone, even if that is undone or void
        self._left_behind: set[MemberHost] = set()  # each has missed a deletion that was purged
        self._undoers: dict[MemberHost, set[MemberHost]] = {}  # who restored each one's computer
        self._restored: set[MemberHost] = set()  # from a backup
        self._backups: dict[MemberHost, Disk] = {}
        sometimes = (0, 1, 2)
        self._events: dict[Callable[[MemberHost], None], float] = {
            self._write: 2,
            self._part: 3,
            self._mend: 2,
            self._wait: 2,
            self._rotate: random.choice((0, 2, 4)),
            self._take_out: random.choice(sometimes),
            self._undo_delete: 1,
            self._restart: random.choice(sometimes),
            self._back_up_or_restore: random.choice((0, 2, 4)),
        }

    def play(self, steps: int) -> Counter[str]:
        random = self._random
        for event in random.choices(list(self._events), list(self._events.values()), k=steps):
            with suppress(DirectoryError):
                event(random.choice(self._hosts))
            for _ in range(random.choice((0, 3, 20, 200))):  # so the next finds it half done
                if not self._network.step():
                    break
            self._check_healthy_ones_serve()
        members = self._heal()
        if len(members) > 1 and random.random() < 0.3:
            self._exile(members)
        return self._counts

    def _found(self) -> MemberHost:
        network, entropy = self._network, self._random.randbytes
        node, key = Node(first_store(entropy), network.now, entropy), KeyPair.generate(entropy)
        bare, public = self._random.random() < 0.7, format_key(key.public)
        create_domain(
            node, network.now, machine_name="a", addresses=["a"], machine_key=public, bare=bare
        )
        return MemberHost(network, "a", node, key)

    def _join(self, name: str) -> MemberHost:
        inviter, entropy = self._hosts[0], self._random.randbytes
        with inviter.writing() as tx:
            ticket = enrolment.invite(tx, inviter.keys[0], name, 60)
        node = Node(empty_store(ticket.domain, ticket.machine, entropy), self._network.now, entropy)
        host = MemberHost(self._network, name, node, KeyPair.generate(entropy))
        host.member.join_with(ticket, [name])
        return host

    def _note(self, host: MemberHost, event: str, detail: object = "") -> None:
        self._counts[event] += 1
        self._trace(f"{self._network.now.monotonic_us:>16} {host} {event} {detail}")

    def _other(self, host: MemberHost) -> MemberHost:
        return self._random.choice([other for other in self._hosts if other is not host])

    def _create(self, host: MemberHost) -> Entry:
        self._note(host, "request")
        with host.writing() as tx:
            root = tx.store.entries[tx.store.state.domain_id]
            return create(tx, root, f"user {self._counts['request']}", "user")

    def _write(self, host: MemberHost) -> None:
        self._create(host)

    def _part(self, host: MemberHost) -> None:
        self._note(host, "cut", other := self._other(host))
        self._network.block(host, other)

    def _mend(self, host: MemberHost) -> None:
        self._note(host, "connect")
        self._network.blocked = {pair for pair in self._network.blocked if host.guid not in pair}

    def _wait(self, host: MemberHost) -> None:
        self._note(host, "wait", seconds := self._random.choice((1, 5, 35)))
        self._run(seconds)

    def _rotate(self, host: MemberHost) -> None:
        with host.writing() as tx:
            host.member.rotation.begin(tx)
        self._note(host, "rotate")
        self._backups.pop(host, None)  # its key is about to be removed

    def _take_out(self, host: MemberHost) -> None:
        target = self._other(host)
        if target is not self._anchor and (entry := host.store.alive(target.guid)):
            removal = self._random.choice((enrolment.retire, delete))
            with host.writing() as tx:
                removal(tx, entry)
            self._note(host, "retire", f"{target} by {removal.__name__}")
            self._taken_out.add(target)

    def _undo_delete(self, host: MemberHost) -> None:
        for other in self._hosts:
            if entry := host.store.dead.get(other.guid):
                with host.writing() as tx:
                    restore(tx, entry)
                self._note(host, "undo", other)
                self._undoers.setdefault(other, set()).add(host)

    def _restart(self, host: MemberHost) -> None:
        self._note(host, "boot")
        self._boot(host, Disk.holding(host.store))

    def _back_up_or_restore(self, host: MemberHost) -> None:
        if backup := self._backups.pop(host, None):
            self._note(host, "restore")
            self._restored.add(host)
            self._boot(host, backup, restored=True)
        elif not host.member.rotation.under_way:
            self._note(host, "backup")
            self._backups[host] = Disk.holding(host.store)

    def _boot(self, host: MemberHost, disk: Disk, restored: bool = False) -> None:
        node = Node(disk.recover()[0], self._network.now, self._random.randbytes)
        if restored:
            declare_restored(node, self._network.now)
        host.start(node)

    def _run(self, seconds: int) -> None:
        """In stages, so that a stop is judged by what had been done before it."""
        for _ in range(0, seconds, 10):
            self._network.run(min(seconds, 10))
            self._check_healthy_ones_serve()

    def _heal(self) -> list[MemberHost]:
        """Returns the machines that are still in."""
        self._trace("healing")
        self._network.blocked.clear()
        for _ in range(0, 3 * _RECONNECT_S, 10):
            self._run(10)
            members = [host for host in self._hosts if self._anchor.lists(host)]
            if (fault := self._unsettled(members)) is None:
                self._counts["cut off"] += len(self._hosts) - len(members)
                return members
        assert fault is not None
        raise fault

    def _unsettled(self, members: list[MemberHost]) -> Violation | None:
        for host in self._hosts:
            if host not in members:
                if _takes_writes(host) and not self._cannot_be_told(host, members):
                    return Violation("serving while out", f"{host} is retired, and takes writes")
            elif host.cut_off:
                return Violation("healthy node stopped", f"{host} stays {host.cut_off}")
            elif host.member.rotation.under_way:
                return Violation("healing", f"{host}'s rotation never ends")
        for one, other in combinations(members, 2):
            link = one.member.drs.session(other.guid)
            if link is None or not link.completed or _digest(one) != _digest(other):
                return Violation("convergence", f"{one} and {other} are split")
        return None

    def _cannot_be_told(self, host: MemberHost, members: list[MemberHost]) -> bool:
        """If the undoing of its delete was lost, it cannot tell the members from ones that lag."""
        is_warned = any(alarm.kind == "peer-refuses" for alarm in alarms(host.store))
        return is_warned and bool(self._undoers.get(host, set()) - (set(members) - self._restored))

    def _exile(self, members: list[MemberHost]) -> None:
        """One machine is away for longer than deletions are kept, and either side may delete."""
        exile = self._random.choice(members)
        rest = [host for host in members if host is not exile]
        deleters = self._random.choice(([rest[0]], [exile], [rest[0], exile]))
        doomed = [self._create(host) for host in deleters]
        with exile.writing() as tx:
            settings = tx.store.entries[tx.store.ids["/Configuration"]]
            for knob, seconds in ("timeUntilShred", 1), ("maxTimeApart", _MAX_APART_S):
                put_values(tx, settings, knob, [Value(str(seconds))])
        self._run(1)
        self._note(exile, "exile", f"with deletions on {deleters}")
        for other in self._hosts:
            self._network.block(exile, other)
        for host, entry in zip(deleters, doomed, strict=True):
            with host.writing() as tx:
                delete(tx, entry)
        self._run(_MAX_APART_S + 10)
        for host in members:
            finish(collect_garbage(host.store, host.writing))
        if rest[0] in deleters:
            self._left_behind.add(exile)
        if deleters == [exile] and len(rest) == 1:
            self._left_behind.update(rest)  # of two, the one that lacks a deletion is the stale one
        self._network.blocked.clear()
        self._run(_RECONNECT_S)
        if deleters == [rest[0]] or (exile in self._left_behind and len(rest) > 1):
            self._counts["left behind"] += 1
            if _takes_writes(exile):
                raise Violation("serving while out", f"{exile} must rejoin, and takes writes")

    def _check_healthy_ones_serve(self) -> None:
        for host in self._hosts:
            for stop in sorted(host.stops, key=repr):
                if host not in (self._taken_out if stop.cause == "retired" else self._left_behind):
                    raise Violation("healthy node stopped", f"{host}: {stop}")


def _takes_writes(host: MemberHost) -> bool:
    try:
        with host.writing():
            return True
    except DirectoryError:
        return False


def _digest(host: MemberHost) -> str:
    return host.store.derived(Digests).digest()
