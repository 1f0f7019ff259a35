"""Simulated machines with the core tests' verbs, so that a scenario reads as a timeline."""

from tests.core.harness import Directory
from ud_proto.testing.checks import check_converged, check_recoverable
from ud_proto.testing.fleet import Fleet

YEAR = 365 * 86_400


class Replica(Directory):
    def __init__(self, fleet, machine):
        self.fleet, self.machine = fleet, machine

    @property
    def node(self):
        return self.machine.node

    def send(self, method, target, body=None, headers=None):
        self.fleet.wait(0.001)
        response = self.machine.send(method, target, body, headers)
        self.machine.fsync()
        return response

    def journal(self, kind=None):
        return [e["detail"] for e in self.call("GET", "journal") if kind in (None, e["kind"])]

    def alarms(self):
        return [alarm["kind"] for alarm in self.call("GET", "alarms")]

    def children(self, name="/"):
        return [child["name"] for child in self.call("GET", f"objects/{self.id(name)}/children")]

    def gc(self):
        self.call("POST", "gc")

    def set_clock(self, error_s):
        self.machine.clock_error_us = error_s * 1_000_000

    def put_back(self, disk):
        self.machine.stop()
        self.machine.disk = disk
        self.machine.boot()

    def create_with_guid(self, guid, name, class_="user"):
        create = {"op": "create", "id": guid, "parent": "/", "name": name, "class": class_}
        self.call("POST", "batch", {"operations": [create]})


class Domain(Fleet):
    def replicas(self, count):
        machines = [self.founder, *(self.join() for _ in range(count - 1))]
        return [Replica(self, machine) for machine in machines]

    def newcomer(self):
        return Replica(self, self.add())

    def meet(self, *replicas):
        """Let these, or all, sync and part. Returns each one's session with the first other."""
        links = self.sync(*(replica.machine for replica in replicas))
        return [end.session for end in links[0].ends.values()]

    def link(self, one, other):
        return self.connect(one.machine, other.machine)

    def converge(self):
        self.sync()
        check_converged(self.machines, tombstones=False)
        for machine in self.machines:
            check_recoverable(machine)
