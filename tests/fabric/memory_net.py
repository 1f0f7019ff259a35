"""Fabrics with no directory, on the simulator's network."""

from ud_proto.gip.fabric import Fabric
from ud_proto.gip.handshake import Identity
from ud_proto.gip.ident import Ident
from ud_proto.gip.keys import KeyPair
from ud_proto.gip.machines import Machine
from ud_proto.gip.msgs import Messages
from ud_proto.testing.network import Network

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


class Net(Network):
    def __init__(self, seed=0):
        super().__init__(seed)
        self.dials = []

    def add(self, number, **options):
        self.hosts.append(Host(self, number, **options))
        return self.hosts[-1]

    def domain(self, size):
        hosts = [self.add(number) for number in range(1, size + 1)]
        for host in hosts:
            host.knows(*(other.machine for other in hosts))
        return hosts

    def _dial(self, host, dial):
        self.dials.append((self.now_s, host, dial.address))
        super()._dial(host, dial)
