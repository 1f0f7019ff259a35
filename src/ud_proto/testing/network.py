"""Real fabrics joined by in-memory links, on a clock that jumps to the next deadline."""

from collections import deque
from collections.abc import Iterable
from random import Random
from typing import Protocol

from attrs import define, field

from ud_proto.clock import Now
from ud_proto.gip.commands import Abort, Close, Command, Dial, Write
from ud_proto.gip.fabric import Fabric, seconds


class Host(Protocol):
    guid: str
    address: str
    fabric: Fabric
    ends: "dict[int, End]"

    @property
    def deadline_s(self) -> float: ...

    def poll(self) -> Iterable[Command]: ...


@define(eq=False)
class End:
    """One end of a link. Each stream is in order, but streams may overtake each other."""

    host: Host
    link: int
    other: "End" = field(init=False, repr=False)
    arriving: dict[object, deque[Command]] = field(factory=dict)
    heard_s: float = 0.0

    def queue(self, lane: object, item: Command) -> None:
        self.arriving.setdefault(lane, deque()).append(item)


class Network:
    def __init__(self, seed: int = 0) -> None:
        self.random = Random(seed)
        self.now = Now(1_800_000_000_000_000, 0)
        self.hosts: list[Host] = []
        self.blocked: set[frozenset[str]] = set()

    @property
    def now_s(self) -> float:
        return seconds(self.now)

    def kill(self, host: Host) -> None:
        """With no goodbye, as ``kill -9`` does."""
        self.hosts.remove(host)

    def block(self, a: Host, b: Host) -> None:
        self.blocked.add(frozenset((a.guid, b.guid)))

    def step(self) -> bool:
        """Delivers one thing, chosen at random. False when nothing is left to deliver."""
        for host in self.hosts:
            for command in host.poll():
                self._obey(host, command)
        lanes = [
            (end, lane)
            for host in self.hosts
            for end in host.ends.values()
            for lane in end.arriving.values()
            if lane and self._reach(host, end.other.host)
        ]
        if lanes:
            self._deliver(*self.random.choice(lanes))
        return bool(lanes) or any(host.deadline_s <= self.now_s for host in self.hosts)

    def run(self, duration_s: float = 0.0) -> None:
        until_s = self.now_s + duration_s
        while True:
            while self.step():
                pass
            if self.now_s >= until_s:
                return
            next_s = min(until_s, *(host.deadline_s for host in self.hosts))
            elapsed_us = int((next_s - self.now_s) * 1e6) + 1
            self.now = Now(self.now.wall_us + elapsed_us, self.now.monotonic_us + elapsed_us)
            self._expire_idle()

    def _reach(self, a: Host, b: Host) -> bool:
        return frozenset((a.guid, b.guid)) not in self.blocked

    def _expire_idle(self) -> None:
        for host in self.hosts:
            for end in list(host.ends.values()):
                if self.now_s - end.heard_s > host.fabric.timing.idle_s:
                    del host.ends[end.link]
                    host.fabric.handle_lost(end.link, "idle", self.now)

    def _obey(self, host: Host, command: Command) -> None:
        if isinstance(command, Dial):
            self._dial(host, command)
        elif end := host.ends.get(command.link):
            end.other.queue(getattr(command, "stream", type(command)), command)
            if isinstance(command, Close):
                del host.ends[command.link]

    def _dial(self, host: Host, dial: Dial) -> None:
        answering = [h for h in self.hosts if h.address == dial.address and self._reach(host, h)]
        if answering:
            callee = self.random.choice(answering)
            near = End(host, dial.link, heard_s=self.now_s)
            far = End(callee, callee.fabric.handle_accepted(host.address, self.now))
            near.other, far.other, far.heard_s = far, near, near.heard_s
            host.ends[near.link], callee.ends[far.link] = near, far
            near.queue(Dial, dial)

    def _deliver(self, end: End, lane: deque[Command]) -> None:
        command, fabric = lane.popleft(), end.host.fabric
        end.heard_s = self.now_s
        match command:
            case Dial():
                fabric.handle_connected(end.link, self.now)
            case Write(_, stream, data, last):
                cut = self.random.randint(1, 2 * len(data) + 1)
                if cut < len(data):
                    lane.appendleft(Write(command.link, stream, data[cut:], last))
                fabric.handle_data(
                    end.link, stream, data[:cut], last and cut >= len(data), self.now
                )
            case Abort(_, stream):
                fabric.handle_reset(end.link, stream, self.now)
            case Close(_, reason):
                del end.host.ends[end.link]
                fabric.handle_lost(end.link, reason, self.now)
