"""The JSON API as an ASGI application, which keeps its directory in memory.

UD_TOKEN=secret uvicorn --factory --port 5389 examples.asgi_app:create_app
UD_TOKEN=secret ud conformance http://127.0.0.1:5389
"""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable
from typing import Any

import ud_proto as ud
from ud_proto.steps import AwaitChange, AwaitDurable, Offload

MAX_BODY_BYTES = 32 * 1024 * 1024

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]


def now() -> ud.Now:
    return ud.Now(time.time_ns() // 1000, time.monotonic_ns() // 1000)


def create_app() -> Callable[[Message, Receive, Send], Awaitable[None]]:
    node = ud.new_domain(now(), os.urandom)
    api = ud.Api(node, admin_token=os.environ["UD_TOKEN"], await_durable=True)

    async def answer(request: ud.Request) -> ud.Response:
        outcome = api.handle(request, now())
        while isinstance(outcome, ud.Pending):
            result: Any = None
            match outcome.step:
                case Offload(work):  # such as hashing a password
                    result = await asyncio.to_thread(work)
                case AwaitChange(position, timeout_us):  # a long poll
                    deadline_us = now().monotonic_us + timeout_us
                    while node.log_position <= position and now().monotonic_us < deadline_us:
                        await asyncio.sleep(0.05)
                    result = node.log_position <= position
                case AwaitDurable():  # before anyone is told of a write
                    node.take_log()  # To keep the directory, store these bytes durably.
                    result = True
                case _:  # a pause in a long read, to let other requests run
                    await asyncio.sleep(0)
            outcome = outcome.resume(result, now())
        return outcome

    async def app(scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        body, more = bytearray(), True
        while more and len(body) <= MAX_BODY_BYTES:
            if (message := await receive())["type"] == "http.disconnect":
                return
            body += message.get("body", b"")
            more = message.get("more_body", False)
        target = (scope["raw_path"] + b"?" + scope["query_string"]).decode("latin-1")
        headers = {name.decode(): value.decode("latin-1") for name, value in scope["headers"]}
        caller = scope["client"][0] if scope.get("client") else ""
        request = ud.Request(scope["method"], target, headers, bytes(body), caller)
        response = ud.Response(413) if len(body) > MAX_BODY_BYTES else await answer(request)
        encoded = [(name.encode(), value.encode()) for name, value in response.headers]
        await send({"type": "http.response.start", "status": response.status, "headers": encoded})
        await send({"type": "http.response.body", "body": response.body})

    return app
