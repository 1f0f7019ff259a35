"""The records API over real HTTP, with a fixed cast of callers and a clock that tests set."""

import http.client
import json
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from attrs import define, evolve

import ud_server
from tests.server.serving import serving
from ud_client.records import RecordsClient
from ud_proto.api.records.serving import RecordsApi, RecordsOptions
from ud_proto.records import Organisation, RecordsAccess, RecordsCaller, parse_record, sha256_hex
from ud_proto.records.visibility import ADMIN_TOKEN, ANONYMOUS
from ud_server.daemon import Daemon
from ud_server.domain import new_domain
from ud_server.records.gateway import Gateway
from ud_server.records.store import tables
from ud_server.records.store.sql_store import SqlRecordsStore
from ud_server.storage.boot import boot
from ud_server.storage.memory import MemoryFolder

ACME = Organisation("00000000-0000-4000-8000-00000000000a", "acme", "Acme")
RIVAL = Organisation("00000000-0000-4000-8000-00000000000b", "rival", "Rival")
IN_ACME, IN_RIVAL = frozenset([ACME.id]), frozenset([RIVAL.id])
START_US = 1_800_000_000_000_000
ANY = {"type": "object"}


class Cast:
    """A caller's token is its name."""

    def __init__(self):
        owner = RecordsCaller("owner", RecordsAccess.ADMIN, IN_ACME, IN_ACME)
        self.callers = {
            None: ANONYMOUS,
            "admin": ADMIN_TOKEN,
            "owner": owner,
            "reader": evolve(owner, scope=RecordsAccess.READ),
            "writer": evolve(owner, scope=RecordsAccess.WRITE),
            "member": RecordsCaller("member", RecordsAccess.ADMIN, IN_ACME),
            "rival": RecordsCaller("rival", RecordsAccess.ADMIN, IN_RIVAL, IN_RIVAL),
            "steward": RecordsCaller("steward", RecordsAccess.ADMIN, steward=True),
            "acme-key": evolve(owner, id=ACME.id, held_by_organisation=True),
        }

    def identify(self, accounts, token, in_url, now):
        return self.callers.get(token)

    def by_handle(self, handle):
        return {"acme": ACME, "rival": RIVAL}.get(handle)

    def by_id(self, id_):
        return {ACME.id: ACME, RIVAL.id: RIVAL}.get(id_)

    def of(self, caller):
        return [self.by_id(id_) for id_ in caller.member_of]


@define
class Answer:
    status: int
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def lines(self):
        return [json.loads(line) for line in self.body.splitlines()]

    @property
    def refusal(self):
        assert self.json["statusCode"] == self.status
        return self.status, self.json["error"]


def fetch(url, method="GET", body=None, headers=None):
    parts = urlsplit(url)
    with closing(http.client.HTTPConnection(parts.netloc, timeout=120)) as connection:
        connection.request(method, url.removeprefix(f"http://{parts.netloc}"), body, headers or {})
        reply = connection.getresponse()
        return Answer(reply.status, {k.lower(): v for k, v in reply.getheaders()}, reply.read())


def record(id_, data=None, type_="Note", **more):
    return {"id": id_, "type": type_, "data": {"n": id_} if data is None else data, **more}


def ndjson(lines):
    return "".join(json.dumps(line) + "\n" for line in lines).encode()


def write(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content if isinstance(content, bytes) else ndjson(content))


def record_hash(line):
    return sha256_hex(parse_record(json.dumps(line).encode()).text)


def reference(content):
    return {"$file": f"sha256:{sha256_hex(content)}"}


class Api:
    """Raw requests. ``writer`` is the token of every step of a push."""

    def __init__(self, url, writer="admin"):
        self.url = url
        self.writer = writer

    def ask(self, method, path, body=None, who=None, **headers):
        if body is not None and not isinstance(body, bytes):
            body = json.dumps(body).encode()
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        if who is not None:
            headers["authorization"] = f"Bearer {who}"
        return fetch(f"{self.url}/api/{path}", method, body, headers)

    def get(self, path, who=None):
        return self.ask("GET", path, who=who)

    def read(self, path, who=None):
        answer = self.get(path, who)
        assert answer.status == 200, answer.body
        return answer.json

    def create(self, name="acme/notes", public=True, **more):
        """Returns the collection's path."""
        owner, slug = name.split("/")
        asked = {"slug": slug, "public": public, **more}
        answer = self.ask("POST", f"accounts/{owner}/collections", asked, self.writer)
        assert answer.status == 201, answer.body
        return f"collections/{name}"

    def upload(self, collection, content, media_type="text/plain"):
        path = f"{collection}/files/{sha256_hex(content)}"
        answer = self.ask("PUT", path, content, self.writer, content_type=media_type)
        assert answer.status == 201, answer.body
        return answer.json["hash"]

    def stage(self, collection, records=(), deletes=(), **opening):
        """Returns the session's path."""
        opened = self.ask("POST", f"{collection}/push", opening, self.writer)
        assert opened.status == 200, opened.body
        session = f"{collection}/push/{opened.json['session_id']}"
        keys = [{"type": type_, "id": id_} for type_, id_ in deletes]
        for kind, lines in ("deletes", keys), ("records", list(records)):
            for start in range(0, len(lines), 10_000):
                body = ndjson(lines[start : start + 10_000])
                answer = self.ask("POST", f"{session}/{kind}", body, self.writer)
                assert answer.status == 200, answer.body
        return session

    def commit(self, session):
        return self.ask("POST", f"{session}/commit", {}, self.writer)

    def push(self, collection, records=(), deletes=(), **opening):
        answer = self.commit(self.stage(collection, records, deletes, **opening))
        assert answer.status == 201, answer.body
        return answer.json

    def block(self, hash_, kind="record"):
        asked = {"hash": hash_, "kind": kind, "reason": "a test"}
        assert self.ask("POST", "admin/denylist", asked, self.writer).status == 201


class Service(Api):
    """Its clock moves a second before each commit."""

    def __init__(self, settings):
        self.now_us = START_US
        self.cast = Cast()
        self.store = SqlRecordsStore(settings, lambda: self.now_us)
        self.writer = "admin"

    def commit(self, session):
        self.now_us += 1_000_000
        return super().commit(session)

    def wipe(self):
        self.now_us = START_US
        with self.store.database.write() as transaction:
            for table in tables.metadata.sorted_tables:
                if table is not tables.settings:
                    transaction.run(table.delete())


@contextmanager
def service(settings, anonymous_budget=0, caller_budget=0):
    api, folder = Service(settings), MemoryFolder()
    new_domain(folder)
    daemon = Daemon(folder, boot(folder), None)
    gateway = Gateway(daemon.answer)
    gateway.store = api.store
    options = RecordsOptions(anonymous_budget, caller_budget)
    RecordsApi(gateway, api.cast, options, api.cast.identify).add_to(daemon.api.router)
    with closing(api.store), serving(gateway) as address:
        api.url = f"http://{address}"
        yield api


@contextmanager
def acme_client():
    """The admin of a new server that has the organisation ``acme``."""
    with ud_server.ephemeral() as server, RecordsClient(server.url, server.token) as client:
        client.create("/", "Acme", "group", {"Std-handle": "acme"})
        yield client
