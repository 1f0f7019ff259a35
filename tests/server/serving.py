"""Serves one handler from a background thread, and speaks raw HTTP to it."""

import http.client
import socket
from contextlib import contextmanager

import anyio
from anyio.from_thread import start_blocking_portal

from ud_server.http import HttpServer
from ud_server.net import Address, listen, local_address


@contextmanager
def serving(handler, **options):
    with start_blocking_portal(backend_options={"use_uvloop": True}) as portal:
        listener = portal.call(listen, Address("127.0.0.1", 0))
        address = local_address(listener)
        stop = portal.call(anyio.Event)
        server = portal.start_task_soon(HttpServer(handler, **options).serve, listener, stop)
        try:
            yield address
        finally:
            portal.call(stop.set)
            server.result()


class RawClient:
    """Sends bytes as given, and parses replies with the standard library."""

    def __init__(self, address):
        self.socket = socket.create_connection(address, timeout=30)
        self.reader = self.socket.makefile("rb")

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.reader.close()
        self.socket.close()

    def send(self, data):
        self.socket.sendall(data)

    def reply(self, body=True):
        status = int(self.reader.readline().split()[1])
        headers = http.client.parse_headers(self.reader)
        return status, headers, self.reader.read(int(headers.get("content-length", 0)) * body)

    def ask(self, data):
        self.send(data)
        return self.reply()

    def rest(self):
        """What is left to read once the server closes."""
        try:
            return self.reader.read()
        except ConnectionResetError:
            return b""
