"""One request, as a route's handler sees it."""

from typing import Any, Final
from urllib.parse import parse_qsl

from msgspec import Struct

from ud_proto.access.rights import Rights
from ud_proto.api.converters import encode
from ud_proto.api.http import Request, Response
from ud_proto.auth.accounts import Accounts
from ud_proto.auth.sign_in import Visitor
from ud_proto.clock import Now
from ud_proto.directory.lookup import by_id
from ud_proto.directory.node import Node, WritesHeld
from ud_proto.directory.transaction import Transaction
from ud_proto.errors import BadRequest, LastAdmin
from ud_proto.history.units import UNIT_HEADER, check_unit
from ud_proto.store.ageing import Ageing
from ud_proto.store.entry import ALIVE, Entry
from ud_proto.store.store import Store

JSON_TYPE: Final = ("content-type", "application/json")


class Call(Struct):
    node: Node
    accounts: Accounts
    request: Request
    arguments: list[str]  # from the route's path
    query_text: str
    body: Any
    token: str | None
    # These two are brought up to date after each step.
    now: Now
    rights: Rights

    def __repr__(self) -> str:
        return f"<Call {self.request.method} {self.request.target}>"  # without the token

    @property
    def store(self) -> Store:
        return self.node.store

    def target(self) -> Entry:
        """The object that the route's first variable names."""
        entry = by_id(self.node.store, self.arguments[0], self.rights)
        if self.node.large_write is not None and entry.stage is not ALIVE:
            raise WritesHeld  # its atoms may not yet say what its stage does
        return entry

    def transaction(self, action: str) -> Transaction:
        self.rights.check_met()
        tx = self.node.transaction(self.now, self.rights, action)
        tx.provenance.unit = self._unit()
        return tx.keeping_an_admin(self._confirms_last_admin()) if tx.last_admin else tx

    def visitor(self) -> Visitor:
        confirms = self._confirms_last_admin()
        return Visitor(self.request.client, "http", lambda: self.now, confirms, self._unit())

    def _unit(self) -> str | None:
        unit = self.request.headers.get(UNIT_HEADER)
        return check_unit(unit) if unit else None

    def _confirms_last_admin(self) -> bool:
        return self.request.headers.get("ud-confirm") == LastAdmin.code

    def ageing(self) -> Ageing:
        return Ageing(self.node.store, self.now.wall_us, self.node.running_us(self.now))

    def query(self) -> dict[str, str]:
        if not self.query_text:
            return {}
        try:
            return dict(parse_qsl(self.query_text, keep_blank_values=True, errors="strict"))
        except UnicodeDecodeError:
            raise BadRequest("the query is not percent-encoded UTF-8") from None

    def number(self, name: str, least: int = 0) -> int | None:
        if not (text := self.query().get(name)):
            return None
        if not (text.isascii() and text.isdigit() and len(text) < 19 and int(text) >= least):
            raise BadRequest(f"{name} should be a whole number from {least}")
        return int(text)

    def flag(self, name: str) -> bool:
        text = self.query().get(name, "false")
        if text not in ("true", "false"):
            raise BadRequest(f"{name} should be true or false")
        return text == "true"


def json_reply(payload: object, status: int = 200) -> Response:
    return Response(status, (JSON_TYPE,), encode(payload))


def secret_reply(payload: object, status: int = 200) -> Response:
    return Response(status, (JSON_TYPE, ("cache-control", "no-store")), encode(payload))
