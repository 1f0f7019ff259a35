"""A node that knows that it no longer hears of changes: what it says, and the override."""

from typing import Final

from msgspec.structs import replace

from ud_proto.directory.transaction import Transaction
from ud_proto.store.membership import CutOff, CutOffCause, SetCutOff

EMBEDDED_REJOIN: Final = "A node inside an application calls `rejoin_embedded_node` instead"
_WAYS_OUT: Final[dict[CutOffCause, str]] = {
    "retired": (
        "If its computer was deleted by mistake, `ud restore` that on another node. Otherwise "
        "stop it, and erase its folder or run `udd rejoin --ticket` with a ticket from `ud invite` "
        "on another node, after `ud retire` there if that still lists this machine. "
        + EMBEDDED_REJOIN
    ),
    "must-rejoin": f"Stop it, and run `udd rejoin`. {EMBEDDED_REJOIN}",
    "storage": "Free space, or mend the disk",
}


def cut_off_text(cut_off: CutOff) -> str:
    effect = "It refuses writes and sign-ins"
    if cut_off.released:
        effect = "It was released and serves, but no change reaches it or leaves it"
    elif cut_off.cause != "storage":
        effect += ", unless `ud release` overrides that"
    return f"this node is cut off: {cut_off.evidence}. {effect}. {_WAYS_OUT[cut_off.cause]}"


def set_cut_off(tx: Transaction, cut_off: CutOff | None, *witnesses: str) -> None:
    """``witnesses`` are the machines that the evidence may name."""
    tx.apply(SetCutOff(cut_off))
    text = cut_off_text(cut_off) if cut_off else "this node is no longer cut off"
    tx.journal("cut-off", text, *witnesses)


def release_cut_off(tx: Transaction, who: str) -> None:
    """It lasts until the cause ends, or another takes its place."""
    if (cut_off := tx.store.state.cut_off) and not cut_off.released:
        tx.apply(SetCutOff(replace(cut_off, released=True)))
        tx.journal("cut-off", f"this node serves although it is cut off: {who} released it")
