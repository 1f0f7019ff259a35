"""The only objects that the kit writes to, and their removal."""

import secrets
from uuid import uuid4

from attrs import Factory, define

from ud_client.conformance import replies
from ud_client.conformance.calls import request_for
from ud_client.conformance.exchanges import Examiner, Exchange
from ud_client.conformance.model.text import is_guid
from ud_client.conformance.steps import Create, Write


def unused_guid() -> str:
    return str(uuid4())


@define
class Scratch:
    """``name`` is that of the scratch OU under the root, and of the scratch namespace."""

    examiner: Examiner
    name: str = Factory(lambda: f"Conformance{secrets.token_hex(6)}")

    def shred(self) -> list[str]:
        """Shred whatever was created, even against the rules. Returns what may be left."""
        created = [guid for exchange in self.examiner.log for guid in _created_by(exchange)]
        cleaner = Examiner(self.examiner.client, self.examiner.profile, set())
        # Newest first removes most users before what they use. What is refused is tried again.
        left = created[::-1]
        while (refused := [guid for guid in left if not _shredded(cleaner, guid)]) != left:
            left = refused
        # A create may have been applied although its answer was lost or unreadable.
        for path in (self.name, f"Configuration/Schema/{self.name}"):
            guid = cleaner.send("GET", f"path/{path}")
            if guid.field("name") == self.name and not _shredded(cleaner, guid.field("id")):
                left.append(f"/{path}")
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
    if exchange.target == "batch":
        results = exchange.field("results")
        found = [r.get("id") for r in results or [] if isinstance(r, dict)]
    else:
        found = [exchange.field("id")] if exchange.target.endswith("/children") else []
    return [guid for guid in found if isinstance(guid, str) and is_guid(guid)]


def _shredded(cleaner: Examiner, guid: str) -> bool:
    answer = cleaner.send("POST", f"objects/{guid}/shred")
    return answer.succeeded or answer.field("error") in ("already-deleted", "no-such-object")
