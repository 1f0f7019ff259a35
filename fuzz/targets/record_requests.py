"""Whole requests to the records routes: a line with the caller, method and target, then the body.

In a target, ``$C`` is a public collection with private records, ``$S`` an open push to it and
``$U`` an upload. No request may fail the server, or show an outsider anything private.
"""

import atexit
import gzip
import re
from collections.abc import Callable, Iterator
from functools import cache
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any, TypeVar
from urllib.parse import unquote

import orjson

from fuzz.domain import NOW, fresh_api
from ud_proto.api.http import Request, Response
from ud_proto.api.records.replies import LazyResponse
from ud_proto.api.records.serving import RecordsApi, RecordsOptions
from ud_proto.api.records.table import ENDPOINTS
from ud_proto.errors import RecordsError, TooLarge
from ud_proto.records import Organisation, RecordsCaller, sha256_hex
from ud_proto.records.visibility import ADMIN_TOKEN, ANONYMOUS
from ud_proto.steps import Failure, Perform, Step, run_inline
from ud_server.records.settings import RecordsSettings
from ud_server.records.store.sql_store import SqlRecordsStore

T = TypeVar("T")

_OWNER = Organisation("00000000-0000-4000-8000-00000000000a", "acme", "Acme")
_COLLECTION = "collections/acme/notes"
_SECRET = "unmentionable"
_FILE = sha256_hex(b"file")
_GZIP = b"\x1f\x8b"


class _Body:
    head_only = False

    def __init__(self, content: bytes) -> None:
        self.length: int | None = len(content)
        self._content = content

    async def spool(self, limit: int) -> IO[bytes]:
        if len(self._content) > limit:
            raise TooLarge("the body is too large")
        return BytesIO(self._content)


class _Service:
    """The API on a real store, with no threads. So an error that is no refusal escapes."""

    def __init__(self) -> None:
        folder = TemporaryDirectory()
        self.store = SqlRecordsStore(RecordsSettings(Path(folder.name, "records")))
        atexit.register(folder.cleanup)
        atexit.register(self.store.close)
        self._api = fresh_api()
        RecordsApi(self, self, RecordsOptions(0, 0), self._identify).add_to(self._api.router)
        self.names: dict[str, str] = {}
        self.refill()

    async def in_thread(self, work: Callable[[], T], writes: bool) -> T:
        return work()

    def by_handle(self, handle: str) -> Organisation | None:
        return _OWNER if handle == _OWNER.handle else None

    def by_id(self, id_: str) -> Organisation | None:
        return _OWNER if id_ == _OWNER.id else None

    def of(self, caller: RecordsCaller) -> list[Organisation]:
        return [_OWNER]

    def _identify(self, _: object, token: str | None, *__: object) -> RecordsCaller | None:
        return {None: ANONYMOUS, "admin": ADMIN_TOKEN}.get(token)

    def ask(self, who: str, method: str, target: str, body: bytes) -> tuple[int, bytes]:
        headers = {"authorization": "Bearer admin"} if who == "admin" else {}
        request = Request(method, f"/api/{target}", headers, unread=_Body(body))
        reply = self._api.handle(request, NOW)
        while not isinstance(reply, Response):
            reply = reply.resume(_result(reply.step), NOW)
        answer = b"".join(reply.chunks) if isinstance(reply, LazyResponse) else reply.body
        return reply.status, gzip.decompress(answer) if answer[:2] == _GZIP else answer

    def refill(self) -> None:
        """Back to the same contents, so that an input alone shows its fault."""
        for collection in self.store.collections_of(ADMIN_TOKEN, _OWNER.id):
            self.store.delete_collection(collection, False)
        for blocked in self.store.blocked_hashes():
            self.store.unblock(blocked.hash)
        self._post("accounts/acme/collections", {"slug": "notes", "public": True})
        self.ask("admin", "PUT", f"{_COLLECTION}/files/{_FILE}", b"file")
        session = self._open()
        self._post(f"{session}/records", {"id": "a", "type": "Note", "data": {}})
        hidden = {_SECRET: {"$file": f"sha256:{_FILE}"}}
        self._post(
            f"{session}/records", {"id": "b", "type": "Note", "data": hidden, "private": True}
        )
        self._post(f"{session}/names", {_FILE: [_SECRET]})
        self._post(f"{session}/commit", {})
        upload = self._post(f"{_COLLECTION}/files/uploads", {"hash": _FILE, "size": 4})
        self.names = {"$C": _COLLECTION, "$S": self._open(), "$U": upload["id"]}

    def is_open(self) -> bool:
        _, session = self.ask("admin", "GET", self.names["$S"], b"")
        return bool(orjson.loads(session)["status"] == "open")

    def _open(self) -> str:
        opened = self._post(f"{_COLLECTION}/push", {"schemas": {"Note": {}}})
        return f"{_COLLECTION}/push/{opened['session_id']}"

    def _post(self, target: str, payload: object) -> Any:
        status, body = self.ask("admin", "POST", target, orjson.dumps(payload))
        assert status < 300, body
        return orjson.loads(body)


def _result(step: Step) -> object:
    """Nothing here waits, so a coroutine ends at its first turn."""
    try:
        return step.work().__await__().send(None) if isinstance(step, Perform) else run_inline(step)
    except StopIteration as done:
        return done.value
    except (RecordsError, TooLarge) as refusal:
        return Failure(refusal)


_service = cache(_Service)


def check(data: bytes) -> None:
    line, _, body = data.partition(b"\n")
    if not (parts := re.fullmatch(rb"(\w+) ([A-Z]+) ([!-~]+)", line)):
        return  # HTTP would not carry it.
    who, method, target = map(bytes.decode, parts.groups())
    service = _service()
    target = re.sub(r"\$[CSU]", lambda name: service.names[name[0]], target)
    status, answer = service.ask(who, method, target.replace("async=true", ""), body)
    assert status < 500, answer
    if who != "admin":
        assert status != 302, "the only file is private"
        asked = unquote(data.decode(errors="replace")).lower()
        assert all(text in asked or text.encode() not in answer for text in (_SECRET, _FILE))
    path = unquote(target.partition("?")[0]).strip("/")
    if method in ("GET", "HEAD", "OPTIONS") or path == "records/batch":
        return
    if status < 300:
        assert who == "admin"
        if target.startswith(service.names["$S"]):  # what a push takes, its commit must bear
            assert service.ask(who, "POST", f"{service.names['$S']}/commit", b"")[0] < 500
        service.refill()
    elif not service.is_open():  # a commit that is refused may end its session
        service.refill()


def seeds() -> Iterator[bytes]:
    values = {"hash": _FILE, "version": "v1.0.0", "type": "Note", "id": "b", "upload": "$U"}
    values |= {"owner": "acme", "slug": "notes", "label": "x"}
    bodies = {
        "batch": {"hashes": [_FILE]},
        "denylist": {"hash": _FILE, "kind": "file", "reason": "r"},
        "collections": {"slug": "new", "name": "n", "description": "d"},
        "push": {"base": "v1.0.0", "metadata_patch": {"a": 1}, "files": {"add": [_FILE]}},
        "records": {"id": "c", "type": "Note", "data": {"n": 1.5}, "private": True},
        "names": {_FILE: ["a/b.txt"]},
        "uploads": {"hash": _FILE, "size": 4, "mimeType": "text/plain"},
    }
    yield b"anyone HEAD $C"
    yield b"anyone POST records/batch?x\n" + orjson.dumps(bodies["batch"])
    for endpoint in ENDPOINTS:
        path = endpoint.path.removeprefix("/api/")
        path = path.replace("collections/{owner}/{slug}/push/{session}", "$S")
        target = re.sub(r"\{(\w+)\*?\}", lambda name: values[name[1]], path)
        query = "&".join(f"{name}=1" for name in endpoint.described.get("query", ()))
        body = bodies.get(path.rpartition("/")[2], {"label": "l", "type": "Note", "id": "a"})
        if endpoint.method == "GET":
            yield f"anyone GET {target}".encode()
            yield f"admin GET {target}?{query}".encode()
        else:
            yield f"admin {endpoint.method} {target}\n".encode() + orjson.dumps(body)
