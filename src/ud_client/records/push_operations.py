"""The steps of a delta push. ``push_folder`` puts them together."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import orjson

from ud_client.calls import decoded
from ud_client.client_base import operation
from ud_client.records.calls import RecordsSession, collection_target, records_error
from ud_client.records.payloads import Committed, PushSession, Upload
from ud_client.steps import Call, Reply, Sleep, Steps
from ud_proto.records import RecordsError, canonical, sha256_hex
from ud_proto.records.scan import resendable

_JSON = {"content-type": "application/json"}
_NDJSON = {"content-type": "application/x-ndjson"}
# A batch may wait behind another push's commit.
_PATIENCE_S = 600
_FIRST_POLL_S = 0.02
_LONGEST_POLL_S = 0.5


class PushOperations(RecordsSession):
    @operation
    def open_push(
        self,
        collection: str,
        *,
        base: str | None = None,
        schemas: Mapping[str, Mapping[str, Any]] | None = None,
        metadata: Mapping[str, Any] | None = None,
        declare_files: Iterable[str] = (),
        undeclare_files: Iterable[str] = (),
        message: str | None = None,
        strip_unknown_fields: bool = False,
    ) -> Steps[PushSession]:
        """``schemas`` and ``metadata`` replace the head's, or keep them if they are None."""
        opening = {
            "base": base,
            "schemas": schemas,
            "files": {"add": list(declare_files), "remove": list(undeclare_files)},
            "message": message,
            "strip_unknown_fields": strip_unknown_fields,
            **({} if metadata is None else {"metadata": metadata}),
        }
        body = resendable(canonical(opening))
        call = Call("POST", collection_target(collection, "push"), _JSON, body, False, _PATIENCE_S)
        answer = decoded((yield from self._exchange(call)), dict[str, Any])
        return PushSession(
            collection,
            answer["session_id"],
            answer["base"],
            answer["needed_files"],
            answer["limits"],
        )

    @operation
    def send_records(self, session: PushSession, lines: Iterable[bytes]) -> Steps[None]:
        """One batch of ``{id, type, data, private?}`` lines, within ``session.limits``."""
        return self._send(session, "records", lines)

    @operation
    def send_deletes(self, session: PushSession, keys: Iterable[tuple[str, str]]) -> Steps[None]:
        """One batch of types and ids."""
        lines = (orjson.dumps({"type": type_, "id": id_}) for type_, id_ in keys)
        return self._send(session, "deletes", lines)

    @operation
    def upload_file(
        self, collection: str, content: bytes, media_type: str = "application/octet-stream"
    ) -> Steps[str]:
        """Returns its hash. A record refers to it as ``{"$file": "sha256:<hash>"}``."""
        hash_ = sha256_hex(content)
        target, headers = (
            collection_target(collection, "files", hash_),
            {"content-type": media_type},
        )
        yield from self._exchange(Call("PUT", target, headers, content, patience_s=_PATIENCE_S))
        return hash_

    @operation
    def begin_upload(
        self, collection: str, hash_: str, size: int, media_type: str = "application/octet-stream"
    ) -> Steps[Upload]:
        """For a file over ``limits["file_bytes"]``. PUT it to the URL, and ``complete_upload``."""
        asked = {"hash": hash_, "size": size, "mimeType": media_type}
        return self._fetch(Upload, "POST", collection_target(collection, "files", "uploads"), asked)

    @operation
    def put_signed(self, target: str, pieces: Iterable[bytes], size: int) -> Steps[None]:
        """``target`` is the path and query of an upload's URL."""
        headers = {"content-length": str(size)}
        yield from self._exchange(Call("PUT", target, headers, pieces, patience_s=_PATIENCE_S))

    @operation
    def complete_upload(self, collection: str, upload: Upload) -> Steps[None]:
        """Returns once the collection holds the file."""
        target = collection_target(collection, "files", "uploads", upload.id)
        yield from self._exchange(Call("POST", f"{target}/complete", patience_s=_PATIENCE_S))
        while (state := (yield from self._json("GET", target)))["status"] == "verifying":
            yield Sleep(_LONGEST_POLL_S)
        if state["status"] != "verified":
            raise RecordsError(422, f"The upload failed: {state['error']}")

    @operation
    def name_files(self, session: PushSession, names: Mapping[str, Sequence[str]]) -> Steps[None]:
        """One batch of names, which are relative paths, by the files' hashes."""
        body = orjson.dumps(names)
        target = _target(session, "names")
        yield from self._exchange(Call("POST", target, _JSON, body, patience_s=_PATIENCE_S))

    @operation
    def commit(self, session: PushSession, *, in_background: bool = False) -> Steps[Committed]:
        """``in_background`` polls for the outcome, so no proxy can time a long commit out."""
        query = {"async": "true" if in_background else None}
        target = _target(session, "commit", **query)
        reply = yield from self._exchange(Call("POST", target, patience_s=_PATIENCE_S))
        if reply.status != 202:
            return decoded(reply, Committed)
        pause_s = _FIRST_POLL_S
        while (state := (yield from self._json("GET", _target(session))))["status"] == "committing":
            yield Sleep(pause_s)
            pause_s = min(pause_s * 1.5, _LONGEST_POLL_S)
        if state["status"] == "committed":
            return decoded(Reply(200, {}, orjson.dumps(state["result"])), Committed)
        if state["error"]:
            raise records_error(state["error"])
        raise RecordsError(409, f"The commit was interrupted; the session is {state['status']}")

    @operation
    def abandon(self, session: PushSession) -> Steps[None]:
        yield from self._json("DELETE", _target(session))

    def _send(self, session: PushSession, kind: str, lines: Iterable[bytes]) -> Steps[None]:
        body = b"\n".join(lines)
        yield from self._exchange(
            Call("POST", _target(session, kind), _NDJSON, body, patience_s=_PATIENCE_S)
        )


def _target(session: PushSession, *segments: str, **query: str | None) -> str:
    return collection_target(session.collection, "push", session.id, *segments, **query)
