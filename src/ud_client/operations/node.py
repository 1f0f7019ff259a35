"""The node itself, and endpoints that have no method of their own."""

from collections.abc import Mapping

from ud_client.calls import api_target, decoded, exchange, fetch, json_call
from ud_client.client_base import ClientBase, operation
from ud_client.steps import Reply, Steps
from ud_proto.api.payloads import JournalEntry, NodeStatus


class NodeOperations(ClientBase):
    @operation
    def node(self) -> Steps[NodeStatus]:
        """The node's identity, replication state and storage marks."""
        return fetch(NodeStatus, "GET", "/api/node")

    @operation
    def journal(
        self, *, kind: str | None = None, last: int | None = None
    ) -> Steps[list[JournalEntry]]:
        """Every node's lost writes, refusals, repairs and rollbacks, oldest first."""
        found: list[JournalEntry] = []
        cursor = None
        while True:
            url = api_target("journal", kind=kind, limit=last, cursor=cursor)
            reply = yield from exchange(json_call("GET", url))
            # A node without a history sends its whole journal, whatever it is asked.
            found[:0] = [e for e in decoded(reply, list[JournalEntry]) if kind in (None, e.kind)]
            cursor = reply.headers.get("next-cursor")
            if cursor is None or (last and len(found) >= last):
                return found[-(last or 0) :]

    @operation
    def request(
        self,
        method: str,
        target: str,
        payload: object = None,
        *,
        headers: Mapping[str, str] | None = None,
    ) -> Steps[Reply]:
        """Send ``payload`` as JSON to an encoded ``target``. No status raises an error."""
        named = {name.lower(): value for name, value in (headers or {}).items()}
        reply: Reply = yield json_call(method, target, payload, named)
        return reply
