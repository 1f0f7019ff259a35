"""The only objects that the kit writes to, and their removal."""

import secrets
from datetime import datetime
from uuid import UUID, uuid4

from attrs import Factory, define

from ud_client.conformance import replies
from ud_client.conformance.calls import request_for
from ud_client.conformance.exchanges import Examiner, Exchange
from ud_client.conformance.model.text import is_guid
from ud_client.conformance.rules import Violation
from ud_client.conformance.steps import Create, Write


def unused_guid() -> str:
    return str(uuid4())


def idempotency_key(at: datetime) -> dict[str, str]:
    """The header, with a version 7 UUID of that time."""
    digits = f"{int(at.timestamp() * 1000):012x}7{uuid4().hex[13:]}"
    return {"idempotency-key": str(UUID(digits))}


@define
class Scratch:
    """``name`` is that of the scratch OU under the root, and of the scratch namespace."""

    examiner: Examiner
    name: str = Factory(lambda: f"Conformance{secrets.token_hex(6)}")

    def shred(self) -> list[str]:
        """Shred whatever was created, even against the rules. Returns what may be left."""
        left = [guid for exchange in self.examiner.log for guid in _created_by(exchange)]
        cleaner = Examiner(self.examiner.client, self.examiner.profile, set())
        paths = [f"/{self.name}", f"/Configuration/Schema/{self.name}"]
        if any(exchange.target == "machines/invite" for exchange in self.examiner.log):
            paths.append(f"/Domain%20Controllers/{self.name}")
        try:
            # A create may have been applied although its answer was lost or unreadable.
            for found in [cleaner.send("GET", f"path{path}") for path in paths]:
                if found.field("name") == self.name and found.field("id") not in left:
                    left.append(found.field("id"))
            # A definition is refused while it is in use, so go on for as long as it helps.
            while (refused := [guid for guid in left if not _shredded(cleaner, guid)]) != left:
                left = refused
        except Violation:
            return paths
        return left

    def create_ou(self) -> str:
        root = self.examiner.get("object.shape", "root", replies.Identified)
        return write(self.examiner, Create("ou", root.id, self.name, "organizationalUnit")).id


def write(examiner: Examiner, step: Write) -> replies.Object:
    """Make a create or a put that has to succeed, with no model beside it."""
    return examiner.parse("write.accepted", examiner.send(*request_for(step)), replies.Object)


def _created_by(exchange: Exchange) -> list[str]:
    if exchange.method != "POST" or not exchange.succeeded:
        return []
    found = exchange.result_ids()
    if exchange.target.endswith("/children"):
        found = [exchange.field("id")]
    elif exchange.target == "machines/invite":
        found = [exchange.field("machine")]
    return [guid for guid in found if isinstance(guid, str) and is_guid(guid)]


def _shredded(cleaner: Examiner, guid: str) -> bool:
    answer = cleaner.send("POST", f"objects/{guid}/shred")
    return answer.succeeded or answer.field("error") in ("already-deleted", "no-such-object")
