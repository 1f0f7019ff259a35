"""Other machines: links to them, messages, syncing, and their joining and leaving."""

from ud_client.calls import api_target, fetch
from ud_client.client_base import ClientBase, operation
from ud_client.steps import Steps
from ud_client.targets import Target, resolve
from ud_proto.api.payloads.fabric import (
    FabricView,
    InviteReply,
    InviteRequest,
    MessageLog,
    MessageRecord,
    OwnMachine,
    PeerStatus,
    RetireReply,
    SendRequest,
    SyncReply,
)

# What the server may spend waiting for another machine, on top of the client's own timeout.
_PEER_PATIENCE_S = 15.0


class FabricOperations(ClientBase):
    @operation
    def fabric(self) -> Steps[FabricView]:
        """Each peer's link and lag, the channels, and recent events."""
        return fetch(FabricView, "GET", "/api/fabric")

    @operation
    def redial(self, machine: Target) -> Steps[PeerStatus]:
        """Clear a peer's backoff and dial it now."""
        target = api_target("fabric", "redial", (yield from resolve(machine)))
        return (yield from fetch(PeerStatus, "POST", target))

    @operation
    def sync(self, *, digest: bool = False, dial: bool = True, wait: int = 60) -> Steps[SyncReply]:
        """Pull from every reachable peer, waiting up to ``wait`` seconds.

        ``digest`` also compares digests. Without ``dial``, a peer with no link is not tried.
        """
        target = api_target("sync", digest=str(digest).lower(), dial=str(dial).lower(), wait=wait)
        return fetch(SyncReply, "POST", target, patience_s=wait)

    @operation
    def messages(self) -> Steps[MessageLog]:
        """What this machine has sent and received since it started, oldest first."""
        return fetch(MessageLog, "GET", "/api/msgs")

    @operation
    def send_message(self, to: str, text: str) -> Steps[MessageRecord]:
        """``to`` is a machine's name or GUID. Read ``outcome``: a failed send does not raise."""
        request = SendRequest(to, text)
        return fetch(MessageRecord, "POST", "/api/msgs/send", request, patience_s=_PEER_PATIENCE_S)

    @operation
    def invite(self, name: str, *, expires_in_s: int = 3600) -> Steps[InviteReply]:
        """A ticket for ``udd join``. It admits a full replica, which holds every password hash."""
        return fetch(InviteReply, "POST", "/api/machines/invite", InviteRequest(name, expires_in_s))

    @operation
    def retire(self, machine: Target) -> Steps[RetireReply]:
        """Pull a machine's last writes if it can be reached, remove its keys and delete it."""
        target = api_target("machines", (yield from resolve(machine)), "retire")
        return (yield from fetch(RetireReply, "POST", target, patience_s=_PEER_PATIENCE_S))

    @operation
    def rotate_key(self) -> Steps[OwnMachine]:
        """Give this server's machine a new key. The old one goes once every peer has the new."""
        return fetch(OwnMachine, "POST", "/api/machines/rotate-key")
