"""A real daemon that cannot map more than a fixed amount of memory."""

import re
import resource
import socket
from contextlib import contextmanager
from http.client import HTTPResponse
from pathlib import Path
from uuid import uuid4

from benchmarks import http_wire
from tests.daemons import Udd
from tests.ldap import wire
from ud_client import Batch
from ud_client.records import RecordsClient
from ud_proto.ldap import ber

KIB, MIB = 1 << 10, 1 << 20
# Address space, much of which is thread stacks and allocator arenas that are never touched.
ADDRESS_SPACE_BYTES = 2048 * MIB
# For any one answer. Far above what they take, for the sake of a loaded machine.
PATIENCE_S = 30
SUFFIX = "dc=ud,dc=internal"
PASSWORD = "plum tractor vinyl"


class Capped(Udd):
    """``writer`` may write anywhere, and has a token and an LDAP login."""

    def __init__(self, data_dir=None, *arguments):
        super().__init__(data_dir, "--ldap-listen", "127.0.0.1:0", *arguments)

    def start(self):
        super().start()
        cap(self)
        self.http_port = int(self.url.rpartition(":")[2])
        self.ldap_port = int(re.findall(r"LDAP is at ldap://.*:(\d+)", self.output)[-1])
        self.admin = RecordsClient(self.url, self.token, timeout=PATIENCE_S)
        writer = self.admin.create("/", "writer", "user", {"Std-uid": "writer"})
        self.admin.set_password(writer, PASSWORD)
        self.admin.add("/", "Std-writers", writer)
        return self

    def __exit__(self, *exception):
        output = self.output
        super().__exit__(*exception)
        assert "Traceback" not in output

    def memory_mib(self, figure):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(rf"{figure}:\s*(\d+)", status)[1]) // KIB

    def status(self, method, path, body=None):
        return self.admin.request(method, f"/api/{path}", body).status

    def raw(self, request):
        """The status and the body of the answer."""
        with connect(self.http_port) as client, HTTPResponse(client) as reply:
            client.sendall(request)
            reply.begin()
            return reply.status, reply.read()

    def raw_status(self, request):
        return self.raw(request)[0]

    def post(self, path, body, **head):
        return self.raw(self.head("POST", path, len(body), **head) + body)

    def deepest(self, name):
        """Makes a chain of 256 OUs of this name, and gives the last one's GUID."""
        batch, parent = Batch(), "/"
        for _ in range(256):
            batch.create(parent, name, "organizationalUnit", id=(parent := uuid4()))
        return self.admin.batch(batch)[-1]

    def head(self, method, path, length, token=None, media_type="application/json"):
        head = http_wire.request(method, path, self.token if token is None else token)
        return (
            head[:-2] + f"content-type: {media_type}\r\ncontent-length: {length}\r\n\r\n".encode()
        )

    def bound(self):
        client = connect(self.ldap_port)
        assert ldap_code(client, wire.bind("writer", PASSWORD)) == 0
        return client

    @contextmanager
    def ldap(self, bound=True):
        with self.bound() if bound else connect(self.ldap_port) as client:
            yield lambda request: ldap_code(client, request)


def cap(daemon):
    resource.prlimit(daemon.process.pid, resource.RLIMIT_AS, (ADDRESS_SPACE_BYTES,) * 2)


def connect(port):
    return socket.create_connection(("127.0.0.1", port), PATIENCE_S)


def ldap_code(client, request):
    """The result of the request, or of the notice that ends the connection."""
    client.sendall(request)
    received = b""
    while True:
        span = ber.content_span(received, 0) if received else None
        if span and span[1] <= len(received):
            message, received = received[: span[1]], received[span[1] :]
            if codes := wire.codes(message):
                return codes[0]
        else:
            piece = client.recv(MIB)
            assert piece, "the server hung up without a word"
            received += piece


def sized(build, size):
    """What ``build(padding)`` gives at the padding that makes it ``size`` long."""
    padding = size
    for _ in range(3):
        padding -= len(build(padding)) - size
    built = build(padding)
    assert len(built) == size
    return built
