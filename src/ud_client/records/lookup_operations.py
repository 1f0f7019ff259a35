"""Records and schemas across collections, and the stewards' controls."""

from collections.abc import Sequence
from typing import Literal

from ud_client.calls import api_target, decoded, json_call
from ud_client.client_base import operation
from ud_client.records.calls import RecordsSession
from ud_client.records.payloads import (
    FirstAppearance,
    FoundSchema,
    Provenance,
    Record,
    SchemaDetails,
)
from ud_client.steps import Reply, Steps
from ud_proto.records.limits import MAX_BATCH_HASHES


class LookupOperations(RecordsSession):
    @operation
    def records_by_hash(self, hashes: Sequence[str]) -> Steps[list[Record]]:
        """In the order asked, leaving out those that the caller cannot read."""
        found = []
        for start in range(0, len(hashes), MAX_BATCH_HASHES):
            asked = {"hashes": list(hashes[start : start + MAX_BATCH_HASHES])}
            reply = yield from self._exchange(json_call("POST", "/api/records/batch", asked))
            found += [decoded(Reply(200, {}, line), Record) for line in reply.body.splitlines()]
        return found

    @operation
    def provenance(self, hash_: str) -> Steps[Provenance]:
        return self._fetch(Provenance, "GET", api_target("records", hash_, "provenance"))

    @operation
    def first_appearance(self, hash_: str) -> Steps[FirstAppearance]:
        return self._fetch(FirstAppearance, "GET", api_target("records", hash_, "first"))

    @operation
    def search_schemas(
        self,
        text: str | None = None,
        *,
        label: str | None = None,
        type_: str | None = None,
        limit: int = 50,
        offset: int = 0,
    ) -> Steps[list[FoundSchema]]:
        """``text`` is part of a label or of a type's name; ``type_`` is a whole name."""
        target = api_target("schemas", q=text, label=label, slug=type_, limit=limit, offset=offset)
        return self._fetch(list[FoundSchema], "GET", target)

    @operation
    def schema_details(self, hash_: str) -> Steps[SchemaDetails]:
        return self._fetch(SchemaDetails, "GET", api_target("schemas", hash_))

    @operation
    def add_label(self, schema_hash: str, label: str) -> Steps[bool]:
        """Returns whether it is new."""
        target = api_target("schemas", schema_hash, "labels")
        answer = yield from self._json("POST", target, {"label": label})
        return bool(answer["status"] == "created")

    @operation
    def remove_label(self, schema_hash: str, label: str) -> Steps[None]:
        yield from self._json("DELETE", api_target("schemas", schema_hash, "labels", label))

    @operation
    def block(
        self, hash_: str, kind: Literal["record", "file"], reason: str | None = None
    ) -> Steps[None]:
        asked = {"hash": hash_, "kind": kind, "reason": reason}
        yield from self._json("POST", "/api/admin/denylist", asked)

    @operation
    def unblock(self, hash_: str) -> Steps[None]:
        yield from self._json("DELETE", api_target("admin", "denylist", hash_))
