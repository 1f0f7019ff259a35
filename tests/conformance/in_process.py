"""Clients that reach a server without a socket, which keeps dozens of runs cheap."""

from tests.accounts.company import ADMIN_TOKEN, Company
from tests.history.harness import Historied
from ud_client import Client
from ud_proto.api.http import Request


class Answer:
    def __init__(self, response):
        self.status, self.headers = response.status, dict(response.headers)
        self._pieces = [response.body]

    def read(self):
        return self._pieces.pop() if self._pieces else None

    def close(self):
        pass


class Direct:
    def __init__(self, serve):
        self.serve = serve

    def send(self, call, timeout_s):
        return Answer(self.serve(Request(call.method, call.target, call.headers, call.body)))

    def close(self):
        pass


def client_of(serve):
    return Client("http://127.0.0.1:1", ADMIN_TOKEN, transport=Direct(serve))


def engine(directory=None):
    """A function from a request to its response."""
    directory = directory or Historied.of(Company())

    def serve(request):
        directory.wait(1)
        return directory.api.answer(request, directory.now)

    return serve
