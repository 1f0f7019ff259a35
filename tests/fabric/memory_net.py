"""Real fabrics joined by in-memory links, on a clock that jumps to the next deadline."""

from collections import deque
from dataclasses import dataclass, field
from random import Random

from ud_proto.clock import Now
from ud_proto.gip.commands import Abort, Close, Dial, Write
from ud_proto.gip.fabric import Fabric, seconds
from ud_proto.gip.handshake import Identity
from ud_proto.gip.ident import Ident
from ud_proto.gip.keys import KeyPair
from ud_proto.gip.machines import Machine
from ud_proto.gip.msgs import Messages

DOMAIN = "d0d0d0d0-0000-4000-8000-000000000000"


def guid(number):
    return f"{number:08x}-0000-4000-8000-000000000000"


def identity(number, random, domain=DOMAIN, keys=None):
    keys = keys or [KeyPair.generate(random.randbytes)]
    return Identity(domain, guid(number), keys, random.randbytes(16), random.randbytes)


class Host:
    def __init__(self, net, number, domain=DOMAIN, keys=None, addresses=None):
        self.net, self.number, self.guid = net, number, guid(number)
        self.address = f"host{number}"
        self.addresses = (self.address,) if addresses is None else addresses
        self.fabric = Fabric(identity(number, net.random, domain, keys), net.now)
        Ident(self.fabric)
        self.messages = Messages(self.fabric)
        self.ends = {}

    @property
    def machine(self):
        keys = tuple(key.public for key in self.fabric.identity.keys)
        return Machine(self.guid, f"Dc{self.number}", self.addresses, keys)

    def poll(self):
        return self.fabric.poll_commands(self.net.now)

    @property
    def deadline_s(self):
        return self.fabric.deadline_s

    def knows(self, *machines):
        self.fabric.set_machines(machines, self.net.now)

    def peer(self, other):
        return self.fabric.peers[other.guid]

    def send(self, to, text):
        return self.messages.send(to.guid, text, self.net.now_s)

    def received(self):
        return [record.text for record in self.messages.log if record.direction == "in"]


@dataclass(eq=False)
class End:
    """One end of a link. Each stream is in order, but streams may overtake each other."""

    host: Host
    link: int
    other: "End" = None
    arriving: dict = field(default_factory=dict)
    heard_s: float = 0.0

    def queue(self, lane, item):
        self.arriving.setdefault(lane, deque()).append(item)


class Net:
    def __init__(self, seed=0):
        self.random = Random(seed)
        self.now = Now(1_800_000_000_000_000, 0)
        self.hosts = []
        self.blocked = set()
        self.dials = []

    @property
    def now_s(self):
        return seconds(self.now)

    def add(self, number, **options):
        self.hosts.append(Host(self, number, **options))
        return self.hosts[-1]

    def domain(self, size):
        hosts = [self.add(number) for number in range(1, size + 1)]
        for host in hosts:
            host.knows(*(other.machine for other in hosts))
        return hosts

    def kill(self, host):
        """With no goodbye, as ``kill -9`` does."""
        self.hosts.remove(host)

    def block(self, a, b):
        self.blocked.add(frozenset((a.guid, b.guid)))

    def step(self):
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

    def run(self, duration_s=0.0):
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

    def _reach(self, a, b):
        return frozenset((a.guid, b.guid)) not in self.blocked

    def _expire_idle(self):
        for host in self.hosts:
            for end in list(host.ends.values()):
                if self.now_s - end.heard_s > host.fabric.timing.idle_s:
                    del host.ends[end.link]
                    host.fabric.handle_lost(end.link, "idle", self.now)

    def _obey(self, host, command):
        if isinstance(command, Dial):
            self._dial(host, command)
        elif end := host.ends.get(command.link):
            end.other.queue(getattr(command, "stream", type(command)), command)
            if isinstance(command, Close):
                del host.ends[command.link]

    def _dial(self, host, dial):
        self.dials.append((self.now_s, host, dial.address))
        answering = [h for h in self.hosts if h.address == dial.address and self._reach(host, h)]
        if answering:
            callee = self.random.choice(answering)
            near = End(host, dial.link, heard_s=self.now_s)
            far = End(callee, callee.fabric.handle_accepted(host.address, self.now), near)
            near.other, far.heard_s = far, near.heard_s
            host.ends[near.link], callee.ends[far.link] = near, far
            near.queue(Dial, dial)

    def _deliver(self, end, lane):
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
