"""A program's server stays durable, whether it asks for the step or waits for the disk itself."""

import asyncio
import json
import os

import pytest

import ud_proto as ud
from examples import asgi_app
from tests.embedding import released_asgi_app
from ud_proto.steps import AwaitChange, AwaitDurable, Offload, Pause

now = asgi_app.now
HEADERS = {"authorization": "Bearer secret", "content-type": "application/json"}
KIT = {"name": "kit", "class": "user", "attributes": {"Std-uid": [{"value": "kit"}]}}


class Disk:
    """Holds all that anyone takes from the node's log."""

    def __init__(self):
        self.node = ud.new_domain(now(), os.urandom)
        self.stored = ud.checkpoint(self.node, generation=1)
        self.position = self.node.log_position
        self._take_log, self.node.take_log = self.node.take_log, self.sync

    def sync(self):
        self.stored = self.stored._replace(log=self.stored.log + self._take_log())
        self.position = self.node.log_position

    def after_a_crash(self):
        return ud.boot(self.stored, now(), os.urandom)


def request(method, target, body=None):
    return ud.Request(method, f"/api/{target}", HEADERS, json.dumps(body).encode() if body else b"")


def write_and_sign_in(disk, ask):
    """``ask`` gives the status and the body of the response to a request."""
    status, kit = ask(request("POST", f"objects/{disk.node.domain_id}/children", KIT))
    guid = json.loads(kit)["id"]
    assert status == 201 and ud.find(disk.after_a_crash(), "/kit").id == guid
    assert (
        ask(request("PUT", f"objects/{guid}/password", {"password": "plum tractor vinyl"}))[0]
        == 204
    )
    login = request("POST", "login", {"login": "kit", "password": "plum tractor vinyl"})
    assert ask(login)[0] == 200
    assert ud.Api(disk.after_a_crash(), admin_token="secret").answer(login, now()).status == 200
    assert guid.encode() in ask(request("GET", "changes"))[1]


@pytest.mark.parametrize("example", [released_asgi_app, asgi_app])
def test_an_asgi_app_has_stored_each_write_that_it_answers(example, monkeypatch):
    """``released_asgi_app`` is the example as it was released. Never change it."""
    disk = Disk()
    monkeypatch.setenv("UD_TOKEN", "secret")
    monkeypatch.setattr(ud, "new_domain", lambda *_: disk.node)
    app = example.create_app()

    def ask(asked):
        scope = {
            "type": "http",
            "method": asked.method,
            "raw_path": asked.target.encode(),
            "query_string": b"",
            "headers": [(name.encode(), value.encode()) for name, value in HEADERS.items()],
        }
        received, sent = asyncio.Queue(), asyncio.Queue()
        received.put_nowait({"type": "http.request", "body": asked.body})
        asyncio.run(app(scope, received.get, sent.put))
        return sent.get_nowait()["status"], sent.get_nowait()["body"]

    write_and_sign_in(disk, ask)


def test_a_server_that_knows_only_three_steps_is_given_no_other():
    disk = Disk()
    api = ud.Api(disk.node, admin_token="secret")

    def ask(asked):
        outcome = api.handle(asked, now())
        while isinstance(outcome, ud.Pending):
            match outcome.step:
                case Pause():
                    result = None
                case Offload(work):
                    result = work()
                case AwaitChange(after_position, _):
                    result = False
                    assert disk.position > after_position, "it syncs only after the response"
                case other:
                    pytest.fail(f"the step {other}")
            outcome = outcome.resume(result, now())
        disk.sync()
        return outcome.status, outcome.body

    write_and_sign_in(disk, ask)


@pytest.mark.parametrize("await_durable", [False, True])
def test_the_feed_tells_of_no_write_until_it_is_durable(await_durable):
    node = ud.new_domain(now(), os.urandom)
    api = ud.Api(node, admin_token="secret", await_durable=await_durable)
    pending = api.handle(request("GET", "changes"), now())
    if await_durable:
        assert pending.step == AwaitDurable()
    else:
        for _ in range(3):
            assert pending.step.after_position == node.log_position - 1
            pending = pending.resume(True, now())  # the time ran out
    assert pending.resume(await_durable, now()).status == 200
