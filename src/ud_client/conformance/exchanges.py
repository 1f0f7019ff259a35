"""Requests to the server under test, each kept with its answer."""

import json
from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec
from attrs import Factory, define, frozen

from ud_client.client import Client
from ud_client.conformance import replies
from ud_client.conformance.rules import RULES, STATUS_OF, Profile, Violation
from ud_client.errors import TransportError
from ud_client.steps import Call, Reply, Steps

T = TypeVar("T")

ANSWERED = "request.answered"
_SHOWN_CHARACTERS = 300


@frozen
class Exchange:
    node: int  # which of the servers
    method: str
    target: str  # after /api/
    headers: Mapping[str, str]
    body: bytes
    status: int
    reply_headers: Mapping[str, str]
    document: Any  # None where the answer is not JSON

    @property
    def succeeded(self) -> bool:
        return 200 <= self.status < 300

    def field(self, name: str) -> Any:
        return self.document.get(name) if isinstance(self.document, dict) else None

    def result_ids(self) -> list[Any]:
        """Whatever stands where a batch's answer has its GUIDs."""
        results = self.field("results")
        listed = results if isinstance(results, list) else []
        return [result.get("id") for result in listed if isinstance(result, dict)]

    def __str__(self) -> str:
        error = self.field("error")
        return f"{self.status} {error}: {self.field('message')}" if error else str(self.status)


@define
class Examiner:
    """Asks one server, and notes the rules that its answers meet. Raises ``Violation``."""

    client: Client
    profile: Profile
    passed: set[str]
    node: int = 0
    log: list[Exchange] = Factory(list)

    def demands(self, *rules: str) -> bool:
        return all(RULES[rule].profile <= self.profile for rule in rules)

    def expect(self, rule: str, what: str, found: object, expected: object) -> None:
        if self.demands(rule):
            if found != expected:
                raise Violation(rule, f"{what} is {_brief(found)}, not {_brief(expected)}")
            self.passed.add(rule)

    def send(
        self, method: str, target: str, body: Any = None, headers: Mapping[str, str] | None = None
    ) -> Exchange:
        headers = headers or {}
        if not isinstance(body, bytes):
            body = b"" if body is None else json.dumps(body, separators=(",", ":")).encode()
        typed = {"content-type": "application/json", **headers} if body else headers
        request = self.node, method, target, headers, body
        try:
            reply = self.client.run(_once(Call(method, f"/api/{target}", typed, body)))
        except TransportError as error:
            self.log.append(Exchange(*request, 0, {}, None))
            raise Violation(ANSWERED, str(error)) from error
        self.passed.add(ANSWERED)
        try:
            document = msgspec.json.decode(reply.body)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            document = None
        self.log.append(exchange := Exchange(*request, reply.status, reply.headers, document))
        return exchange

    def parse(self, rule: str, exchange: Exchange, shape: type[T]) -> T:
        """The answer to a request that had to succeed."""
        if not exchange.succeeded:
            raise Violation(rule, f"the answer is {exchange}")
        document = exchange.document
        if getattr(shape, "__origin__", None) is list:
            self.expect("reply.shapes", "the JSON type", type(document).__name__, "list")
            if isinstance(document, dict):  # The reference page allows a wrapper.
                document = next((v for v in document.values() if isinstance(v, list)), None)
        try:
            return msgspec.convert(document, shape)
        except msgspec.ValidationError as error:
            raise Violation(rule, f"the answer has another shape: {error}") from None

    def get(self, rule: str, target: str, shape: type[T]) -> T:
        return self.parse(rule, self.send("GET", target), shape)

    def expect_refusal(self, exchange: Exchange, *broken: str) -> None:
        """The request broke these rules, and may be refused for any of them."""
        code = exchange.field("error")
        code = code if isinstance(code, str) else ""
        cited = {rule for rule in broken if code in RULES[rule].codes}
        if exchange.succeeded or (code and not cited):
            codes = dict.fromkeys(code for rule in broken for code in RULES[rule].codes)
            raise Violation(broken[0], f"the answer is {exchange}, not {' or '.join(codes)}")
        try:
            msgspec.convert(exchange.document, replies.ErrorReply)
        except msgspec.ValidationError as error:
            raise Violation("error.shape", f"the refusal has another shape: {error}") from None
        self.expect("error.shape", f"the status of {code}", exchange.status, STATUS_OF.get(code))
        if len(cited) == 1:
            self.passed |= cited


def _once(call: Call) -> Steps[Reply]:
    reply: Reply = yield call
    return reply


def _brief(value: object) -> str:
    shown = ascii(value)
    return shown[:_SHOWN_CHARACTERS] + "..." * (len(shown) > _SHOWN_CHARACTERS)
