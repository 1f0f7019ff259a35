"""Journalling the lost writes that the history has found, and that no merge is known to have."""

from collections.abc import Iterable

from msgspec.structs import replace

from ud_proto.directory.revocations import loss_gives_access
from ud_proto.directory.transaction import Transaction
from ud_proto.merge import without
from ud_proto.replication.discards import Discards
from ud_proto.replication.wording import is_secret
from ud_proto.store.effects import LostIncrement, LostWrite, Overruled
from ud_proto.store.entry import Stage


def journal_lost(tx: Transaction, found: Iterable[LostWrite]) -> None:
    store, discards = tx.store, Discards(tx, {}, {})
    for lost in found:
        entry, loser, winner = store.entries.get(lost.object), lost.loser, lost.winner
        if entry is None or entry.stage is Stage.SHREDDED or winner is None:
            continue
        # The winner may have come to nothing, as at a rejoin, or may not have arrived.
        held = entry.atom(*loser.slot)
        if held is None or held.stamp < winner.stamp:
            continue
        if isinstance(lost, Overruled):
            if not loss_gives_access(store, entry, loser, winner):
                continue
        elif loser.restricts and (held.origin != loser.origin or held.origin in store.state.forked):
            # What beat it may have limited access as much, and have been undone since.
            rivals = (one for one in (winner, held) if loss_gives_access(store, entry, loser, one))
            winner = next(rivals, winner)
        if is_secret(store, winner) and winner.value is not None:
            # The history holds neither value, and what cannot be shown to be the same is reported.
            winner = replace(winner, value="another")
        if any(without(atom, store.latched) is not atom for atom in (loser, winner)):
            continue
        if isinstance(lost, LostIncrement):
            discards.increment_lost(entry, loser, winner)
        elif (held.value, held.meta) != (loser.value, loser.meta):
            discards.held_lost(entry, loser, winner)
