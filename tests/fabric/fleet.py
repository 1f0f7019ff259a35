"""Domains of real daemons on loopback."""

import json
import socket
from contextlib import ExitStack

from tests.daemons import UDD, Udd, eventually, free_port, udd
from tests.fabric.udp_relay import UdpRelay


class Fleet(ExitStack):
    """With ``relay`` options, every machine advertises a relay that stands in front of it."""

    def __init__(self, folder, relay=None, program=UDD):
        super().__init__()
        self.folder, self._relay_options = folder, relay
        self.relays, self.program = {}, program

    def found(self, name="dc1"):
        address, arguments = self._place(name)
        self._run("new", name, "--name", name, "--address", address)
        return self.serve(name, *arguments)

    def join(self, inviter, name, *options):
        address, arguments = self._place(name)
        with inviter.client() as client:
            ticket = client.invite(name).ticket
        options = options or ("--address", address)
        self._run("join", name, "--ticket", ticket, *options)
        return self.serve(name, *arguments)

    def serve(self, name, *arguments):
        return self.enter_context(Udd(self.folder / name, *arguments, program=self.program))

    def _run(self, command, name, *arguments):
        udd(command, "--data-dir", self.folder / name, *arguments, program=self.program)

    def _place(self, name):
        port = free_port(socket.SOCK_DGRAM)
        if self._relay_options is None:
            return f"127.0.0.1:{port}", ()
        relay = UdpRelay(port, seed=len(self.relays), **self._relay_options)
        self.relays[name] = self.enter_context(relay)
        return relay.address, ("--gip-bind", f"127.0.0.1:{port}")


def get(daemon, target):
    with daemon.client() as client:
        return client.request("GET", target)


def digest(daemon):
    return json.loads(get(daemon, "/api/digest").body)["digest"]


def has(daemon, path):
    return get(daemon, f"/api/path{path}").status == 200


def create(daemon, name, class_="user", parent="/"):
    with daemon.client() as client:
        return client.create(parent, name, class_)


def view(daemon):
    with daemon.client() as client:
        return client.fabric()


def linked(*daemons):
    def all_linked(daemon):
        peers = view(daemon).peers
        return len(peers) >= len(daemons) - 1 and all(peer.replication for peer in peers)

    eventually(lambda: all(map(all_linked, daemons)))


def converged(*daemons):
    def agree():
        for daemon in daemons:
            with daemon.client() as client:
                client.sync()
        return len(set(map(digest, daemons))) == 1

    eventually(agree, 120)
