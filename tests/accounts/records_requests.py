"""Requests to the records routes that are right but for their caller."""

import re
from itertools import count
from urllib.parse import urlsplit

from tests.records.harness import Api, record, record_hash, reference
from ud_proto.records import hash_of, sha256_hex

_FILE = b"a file"
_NOTE = record("note", reference(_FILE))
_SCHEMA = {"type": "object"}


class RecordsRequests:
    """Aims them at a private collection of the organisation ``owner``."""

    def __init__(self, url, admin_token, owner):
        self.api, self.owner, self.numbers = Api(url, admin_token), owner, count()
        self.slug, self.opened = "kept", []
        self.path = self.api.create(f"{owner}/{self.slug}", public=False)
        self.api.upload(self.path, _FILE)
        self.api.push(self.path, [_NOTE], schemas={"Note": _SCHEMA})
        self.id = self.api.read(self.path, admin_token)["id"]

    def state(self):
        """All that a refused request must leave as it was."""
        paths = f"accounts/{self.owner}/collections", "admin/denylist", "schemas"
        return [self.api.read(path, self.api.writer) for path in paths]

    def request(self, method, path, who=None):
        """The target and the body. A session is opened by the token ``who``, if that may."""
        api, name = self.api, f"new{next(self.numbers)}"
        values = {"owner": self.owner, "slug": self.slug, "version": "latest", "label": name}
        values |= {"type": "Note", "id": "note", "hash": sha256_hex(_FILE)}
        body = {"slug": name} if method == "POST" and "/accounts/" in path else {}
        if "/uploads" in path:
            body = {"hash": values["hash"], "size": len(_FILE)}
            ticket = api.ask("POST", f"{self.path}/files/uploads", body, api.writer).json
            values["upload"] = ticket["id"]
            if method == "PUT":
                return ticket["url"].removeprefix(api.url), _FILE
        elif path.startswith("/api/blobs/"):
            link = urlsplit(
                api.get(f"{self.path}/files/{values['hash']}", api.writer).headers["location"]
            )
            return f"{link.path}?{link.query}", None
        if path.startswith("/api/records/"):
            values["hash"], body = record_hash(_NOTE), {"hashes": [record_hash(_NOTE)]}
        elif path.startswith("/api/schemas/"):
            values["hash"], body = hash_of(_SCHEMA), {"label": name}
        elif path.startswith("/api/admin/"):
            values["hash"] = sha256_hex(name.encode())
            body = {"hash": values["hash"], "kind": "file"}
        elif method == "DELETE" and path.endswith("{slug}"):
            values["slug"] = api.create(f"{self.owner}/{name}", public=False).rpartition("/")[2]
        elif method == "PUT":
            body = _FILE
        elif "{session}" in path:
            values["session"] = self._session(name, who)
            body = record(name) if path.endswith("/records") else {"type": "Note", "id": name}
            if path.endswith("/names"):
                body = {values["hash"]: [name]}
        target = re.sub(r"\{(\w+)\*?\}", lambda found: values[found[1]], path)
        return target, None if method in ("GET", "DELETE") else body

    def _session(self, name, who):
        for token in who, self.api.writer:
            opened = self.api.ask("POST", f"{self.path}/push", {"metadata": {"n": name}}, token)
            if opened.status == 200:
                self.opened.append((opened.json["session_id"], token))
                return opened.json["session_id"]
        raise AssertionError(opened.body)

    def abandon_sessions(self):
        """A caller may have only so many open."""
        while self.opened:
            session, token = self.opened.pop()
            self.api.ask("DELETE", f"{self.path}/push/{session}", None, token)
