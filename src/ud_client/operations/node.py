"""The node itself, and endpoints that have no method of their own."""

from collections.abc import Mapping

from ud_client.calls import fetch, json_call
from ud_client.client_base import ClientBase, operation
from ud_client.steps import Reply, Steps
from ud_proto.api.payloads import JournalEntry, NodeStatus


class NodeOperations(ClientBase):
    @operation
    def node(self) -> Steps[NodeStatus]:
        """The node's identity, replication state and storage marks."""
        return fetch(NodeStatus, "GET", "/api/node")

    @operation
    def journal(self) -> Steps[list[JournalEntry]]:
        """Discarded concurrent writes, refusals, repairs and rollbacks, oldest first."""
        return fetch(list[JournalEntry], "GET", "/api/journal")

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
