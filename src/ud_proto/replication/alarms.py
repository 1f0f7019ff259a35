"""What someone should look at."""

from typing import NamedTuple

from ud_proto.replication.cut_off import cut_off_text
from ud_proto.replication.versions import version_refusal
from ud_proto.store.other_versions import other_versions
from ud_proto.store.peer_troubles import PeerTroubles
from ud_proto.store.store import Store
from ud_proto.store.unerased_files import UnerasedFiles, unerased_text


class Alarm(NamedTuple):
    kind: str
    detail: str
    objects: tuple[str, ...] = ()
    at_us: int | None = None  # None for a condition, which ends with its cause and not before


def alarms(store: Store, storage_failure: str | None = None) -> list[Alarm]:
    """Standing conditions, then the events raised since the alarms were last cleared."""
    state = store.state
    found = [Alarm("rollback-quarantine", state.quarantine)] if state.quarantine else []
    if storage_failure is not None:
        found.append(Alarm("storage-failed", f"this node serves reads only: {storage_failure}"))
    if state.cut_off:
        found.append(Alarm("cut-off", cut_off_text(state.cut_off), (state.machine_id,)))
    for guid, trouble in sorted(store.derived(PeerTroubles).by_machine.items()):
        found.append(Alarm(trouble.kind, trouble.detail, (guid,)))
    for guid in sorted(other_versions(store)):
        if refusal := version_refusal(store, guid):
            older = state.machine_id if refusal.code == "must-upgrade" else guid
            found.append(Alarm("upgrade-needed", refusal.reason, (older,)))
    for guid in state.set_aside:
        detail = f"{guid} has another class on a peer, and does not replicate. A shred ends this"
        found.append(Alarm("set-aside", detail, (guid,)))
    found += [Alarm("unerased-file", unerased_text(n)) for n in store.derived(UnerasedFiles).names]
    return found + [Alarm(e.kind, e.detail, e.objects, e.at_us) for e in store.alarms]
