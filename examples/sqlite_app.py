"""An ASGI application that is a node of a domain: it keeps its log in SQLite, signs people in
without asking any server, and replicates with ``udd``.

ud invite app                      # prints a ticket, which only the first start needs
UD_DATABASE=app.db UD_TICKET=... uvicorn --factory examples.sqlite_app:create_app
curl -d '{"login": "kit", "password": "..."}' http://127.0.0.1:8000/sign-in

Run one process for each database, and put TLS in front of it.
"""

import json
import os
import secrets
import sqlite3
from collections.abc import Awaitable, Callable
from contextlib import closing
from typing import Any

import ud_proto as ud
from ud_proto.errors import NotFound, TooLarge, Unauthorized
from ud_server import EmbeddedNode, embedded_node

MAX_BODY_BYTES = 16 * 1024
SESSION_US = 8 * 3600 * 1_000_000

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]


class SqliteStorage:
    """``ud_server.Storage``. Each append is a row, and each method is one transaction."""

    def __init__(self, path: str) -> None:
        # It holds every password hash, and this machine's private key.
        os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
        self._db = sqlite3.connect(path, check_same_thread=False, timeout=0)
        self._db.executescript("""
            PRAGMA locking_mode = EXCLUSIVE;  -- two nodes must never run from one storage
            PRAGMA journal_mode = TRUNCATE;   -- so that no shredded value stays in the journal,
            PRAGMA secure_delete = ON;        -- or in a free page
            PRAGMA synchronous = FULL;
            BEGIN EXCLUSIVE;
            CREATE TABLE IF NOT EXISTS pieces (id INTEGER PRIMARY KEY, name TEXT, data BLOB);
            CREATE INDEX IF NOT EXISTS pieces_by_name ON pieces (name, id);
            COMMIT;
        """)

    def sizes(self) -> dict[str, int]:
        return dict(self._db.execute("SELECT name, sum(length(data)) FROM pieces GROUP BY name"))

    def read(self, name: str) -> bytes:
        rows = self._db.execute("SELECT data FROM pieces WHERE name = ? ORDER BY id", [name])
        return b"".join(data for (data,) in rows)

    def append(self, name: str, data: bytes) -> None:
        with self._db:
            self._db.execute("INSERT INTO pieces (name, data) VALUES (?, ?)", [name, data])

    def write(self, name: str, data: bytes) -> None:
        with self._db:
            self._db.execute("DELETE FROM pieces WHERE name = ?", [name])
            self._db.execute("INSERT INTO pieces (name, data) VALUES (?, ?)", [name, data])

    def rename(self, old: str, new: str) -> None:
        with self._db:
            self._db.execute("DELETE FROM pieces WHERE name = ?", [new])
            self._db.execute("UPDATE pieces SET name = ? WHERE name = ?", [new, old])

    def delete(self, name: str) -> None:
        with self._db:
            self._db.execute("DELETE FROM pieces WHERE name = ?", [name])

    def close(self) -> None:
        self._db.close()


class App:
    """``POST /sign-in`` gives a session, with which to ``GET /me`` and ``PUT /me/ssh-keys``."""

    directory: EmbeddedNode

    def __init__(self, database: str, ticket: str | None) -> None:
        self._database, self._ticket = database, ticket
        self._sessions: dict[str, tuple[ud.SignedIn, int]] = {}

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._run_node(receive, send)
        elif scope["type"] == "http":
            try:
                status, reply = 200, await self._route(scope, await _read_json(receive))
            except ud.DirectoryError as refusal:
                status, reply = refusal.status, {"error": refusal.code, "message": str(refusal)}
            except (TypeError, ValueError, KeyError):
                status, reply = 400, {"error": "bad-request"}
            headers = [(b"content-type", b"application/json")]
            await send({"type": "http.response.start", "status": status, "headers": headers})
            await send({"type": "http.response.body", "body": json.dumps(reply).encode()})

    async def _run_node(self, receive: Receive, send: Send) -> None:
        await receive()
        try:
            with closing(SqliteStorage(self._database)) as storage:
                history = self._database + "-history"
                running = embedded_node(storage, ticket=self._ticket, history=history)
                async with running as self.directory:
                    await send({"type": "lifespan.startup.complete"})
                    await receive()
        except Exception as error:
            await send({"type": "lifespan.startup.failed", "message": str(error)})
        else:
            await send({"type": "lifespan.shutdown.complete"})

    async def _route(self, scope: Message, body: Any) -> Message:
        route, node = (scope["method"], scope["path"]), self.directory.node
        if route == ("POST", "/sign-in"):
            return await self._sign_in(body, scope["client"][0] if scope.get("client") else "")
        now = self.directory.now()
        session = dict(scope["headers"]).get(b"authorization", b"").decode().removeprefix("Bearer ")
        user, ends_us = self._sessions.get(session, (None, 0))
        if user is None or ends_us < now.monotonic_us:
            raise Unauthorized("sign in first")
        # With as_user, each call checks the account again: disable it on any node, and it is out.
        if route == ("GET", "/me"):
            groups = ud.groups_of(node, user, now, as_user=user)
            return {"path": ud.path_of(node, user), "groups": [group.name for group in groups]}
        if route == ("PUT", "/me/ssh-keys"):
            with ud.transaction_as(node, user, now) as tx:
                ud.put_values(tx, user, "Std-sshPublicKey", body["keys"])
            await self.directory.durable()  # before anyone is told
            return {}
        raise NotFound("there is no such route")

    async def _sign_in(self, body: Any, address: str) -> Message:
        user = await self.directory.authenticate(
            body["login"],
            body["password"],
            code=body.get("code"),
            new_password=body.get("newPassword"),
            address=address,
        )
        session, now_us = secrets.token_urlsafe(), self.directory.now().monotonic_us
        self._sessions = {key: held for key, held in self._sessions.items() if held[1] > now_us}
        self._sessions[session] = user, now_us + SESSION_US
        return {"session": session}


async def _read_json(receive: Receive) -> Any:
    body, more = b"", True
    while more:
        message = await receive()
        body, more = body + message.get("body", b""), message.get("more_body", False)
        if len(body) > MAX_BODY_BYTES:
            raise TooLarge(f"a body is at most {MAX_BODY_BYTES} bytes")
    return json.loads(body or "{}")


def create_app() -> App:
    return App(os.environ["UD_DATABASE"], os.environ.get("UD_TICKET"))
