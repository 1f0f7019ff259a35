"""Digests, conflicts, alarms and quarantine."""

from ud_client.calls import api_target, exchange, fetch, json_call
from ud_client.client_base import ClientBase, operation
from ud_client.steps import Steps
from ud_proto.api.payloads import NodeStatus
from ud_proto.api.payloads.replication import Alarm, Conflict, DigestParts, DigestReply


class ReplicationOperations(ClientBase):
    @operation
    def digest(self) -> Steps[str]:
        """A hash of the live objects, equal on nodes that have seen the same writes."""
        return (yield from fetch(DigestReply, "GET", "/api/digest")).digest

    @operation
    def digest_parts(self, prefix: str | None = None) -> Steps[dict[str, str]]:
        """Digests by the first two digits of the GUID; or given those digits, by object."""
        target = api_target("digest", "parts", *([] if prefix is None else [prefix]))
        return (yield from fetch(DigestParts, "GET", target)).parts

    @operation
    def conflicts(self) -> Steps[list[Conflict]]:
        """Every repair in effect, and every unique value that two objects hold."""
        return fetch(list[Conflict], "GET", "/api/conflicts")

    @operation
    def alarms(self) -> Steps[list[Alarm]]:
        """Standing conditions, then the events raised since ``clear_alarms``."""
        return fetch(list[Alarm], "GET", "/api/alarms")

    @operation
    def clear_alarms(self) -> Steps[None]:
        """Acknowledge the events. They stay in the journal."""
        yield from exchange(json_call("DELETE", "/api/alarms"))

    @operation
    def release_quarantine(self) -> Steps[NodeStatus]:
        """Accept writes again on a rolled-back node that has no peer left to pull from."""
        return fetch(NodeStatus, "POST", "/api/quarantine/release")
