"""Saying which of two machines to upgrade, when they speak different versions of the protocol."""

from ud_proto.replication.messages import PROTOCOL_VERSION, Refusal
from ud_proto.store.other_versions import other_versions
from ud_proto.store.store import Store


def version_refusal(store: Store, machine_id: str) -> Refusal | None:
    """None unless that machine, when last heard, spoke another version.

    The reason names both machines, so that it is as true when the peer shows it.
    """
    if (heard := other_versions(store).get(machine_id)) is None:
        return None
    state = store.state
    own_name = _name(store, state.machine_id, None if state.joined else "the joining machine")
    (old_version, older), (new_version, newer) = sorted(
        [(PROTOCOL_VERSION, own_name), (heard.version, _name(store, machine_id, heard.name))]
    )
    return Refusal(
        "peer-must-upgrade" if heard.version < PROTOCOL_VERSION else "must-upgrade",
        f"upgrade {older}: it speaks replication protocol {old_version}, and {newer} speaks"
        f" {new_version}. Each keeps its writes until then",
    )


def _name(store: Store, machine_id: str, otherwise: str | None) -> str:
    entry = store.alive(machine_id)
    return entry.name if entry else otherwise or f"machine {machine_id}"
