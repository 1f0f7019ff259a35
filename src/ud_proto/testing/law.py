"""The law of taking access away, checked against who had heard of what.

    A write that takes access away beats every concurrent write to the same atom, whatever the
    clocks say, unless that write follows a later taking-away. Whenever one still loses, there is
    an alarm.

No verdict orders stamps. A stamp is the name of a write, and tells which came before a hardening.
"""

from collections import defaultdict
from collections.abc import Container, Iterable

from attrs import define

from ud_proto.merge import EXISTENCE, PLACEMENT, Atom, Slot, Stamp, Vector, knows_write
from ud_proto.schema.sign_in import ACCOUNT_STARTS
from ud_proto.schema.standard import ACCOUNT_EXPIRES, PASSWORD
from ud_proto.store.store import Store
from ud_proto.testing.checks import Violation
from ud_proto.testing.history import History, WriteId

Place = tuple[str, Slot]
"""An object's GUID, and one of its slots."""


@define(eq=False, repr=False)
class Act:
    """One write, as the simulator knows it."""

    id: WriteId
    atom: Atom
    revokes: bool
    shortens: bool  # it gave a value an earlier expiry than it had
    past: "set[Act]"  # the writes to this slot that its node had heard of
    at_us: int  # the true time
    # Two acts of one epoch can be told apart by time: their clocks were right, and each had heard
    # of every write made under a wrong one. None where that is not so.
    epoch: int | None
    existence: Stamp  # of its object, as its node held that
    is_after_revert: bool

    def __repr__(self) -> str:
        kind = "revocation" if self.revokes else "write"
        return f"the {kind} of {self.atom.value!r} at {self.at_us} ({self.id})"

    def is_clearly_before(self, other: "Act") -> bool:
        timed = self.epoch is not None and self.epoch == other.epoch
        return self in other.past or (timed and self.at_us < other.at_us)


class Law:
    def __init__(self, history: History) -> None:
        self._history = history
        self._acts: dict[Place, dict[WriteId, Act]] = defaultdict(dict)
        self._mistimed: list[Atom] = []
        self._epoch = 0
        self._erased: set[Act] = set()
        self._hardened: dict[str, Stamp] = {}  # by object, the last deletion that hardened
        self._erasures_read = 0
        self.forks: Vector = {}  # past these USNs, an invocation has two histories
        self.contests = 0  # how often a revocation was checked against a concurrent write

    def note_write(
        self,
        store: Store,
        heard: Vector,
        written: WriteId,
        atom: Atom,
        replaced: Atom | None,
        *,
        revokes: bool,
        at_us: int,
        clock_is_right: bool,
    ) -> None:
        """``heard`` is the writer's vector before the write."""
        acts = self._acts[written[:2]]
        # A pull that has not completed shows in no vector, but only in what the node holds.
        arrived = dict(replaced.absorbed or ()) if replaced else {}
        past = {
            a for a in acts.values() if self._knows(heard, a.atom) or self._knows(arrived, a.atom)
        }
        past.update(self._absorbed_of_fork(acts.values(), arrived))
        if replaced and (previous := acts.get(written._replace(stamp=replaced.stamp))):
            past.add(previous)
        past.update(*(act.past for act in past))
        timed = clock_is_right and all(self._knows(heard, each) for each in self._mistimed)
        shortens = _expiry(store, atom) < _expiry(store, replaced)
        epoch = self._epoch if timed else None
        existence = store.entries[written.guid].structural(EXISTENCE).stamp
        acts[written] = Act(
            written, atom, revokes, shortens, past, at_us, epoch, existence, bool(self.forks)
        )
        if not clock_is_right:
            self._mistimed.append(atom)
            self._epoch += 1

    def note_long_wait(self) -> None:
        """A time that was in the future may now be in the past."""
        self._epoch += bool(self._mistimed)

    def check_holdings(
        self, name: object, store: Store, survivors: Container[WriteId] = ()
    ) -> None:
        """What a node holds beats all that it has heard of only as the law allows.

        ``survivors`` are writes of a forked invocation that are known to have reached it.
        """
        heard, erased = store.state.vector(), self._erased_acts()
        for place, acts in self._acts.items():
            if (held := self._held(store, place)) is None:
                continue
            reached = [a for a in acts.values() if self._knows(heard, a.atom) or a.id in survivors]
            for act in reached:
                if act is held or act in held.past or act in erased:
                    continue
                if self._may_be_hardened_away(act):
                    continue
                self._check_defeat(name, store, act, held)
                # Until a fork is found its branches pass for one, and the history reports late.
                forked = [each for each in acts.values() if self._is_forked(each.atom)]
                # A relay can hold a write that no vector claims yet, in place of one that it does.
                relayed = [each for each in acts.values() if each.id in self._history.relayed]
                heirs = reached + forked + relayed
                is_early = bool(forked) and not survivors
                is_excused = is_early or any(act in each.past for each in heirs)
                if is_excused or not _allows_more(store, held, act):
                    continue
                # A pull that has not completed can bring what beat an heir, and never the heir.
                line = [each for each in acts.values() if each is act or act in each.past]
                if not any(map(self._is_alarmed, line)):
                    raise Violation("silent defeat", f"on {name}, {act} has lost to {held}")

    def _may_be_hardened_away(self, act: Act) -> bool:
        """A hardened relay drops what limits no access, unless it comes with a later restore."""
        deletion = self._hardened.get(act.id.guid)
        is_earlier = deletion is not None and act.existence < deletion
        return is_earlier and not (act.shortens or _revocations(act))

    def _check_defeat(self, name: object, store: Store, loser: Act, winner: Act) -> None:
        finding = f"on {name}, {loser} has lost to {winner}"
        if winner in loser.past:
            raise Violation("law", f"{finding}, which it had heard of")
        ours, theirs = _revocations(loser), _revocations(winner)
        is_password = loser.id.slot[0] == store.ids[PASSWORD]
        if loser.revokes:
            self.contests += 1
            if all(other.is_clearly_before(loser) for other in theirs):
                raise Violation("law", f"{finding}, which follows no later revocation")
        elif is_password and ours == theirs and winner.is_clearly_before(loser):
            raise Violation("law", f"{finding}, an earlier change of password")

    def _is_alarmed(self, loser: Act) -> bool:
        """By name, or in the name of a concurrent write to its slot that it had lost to."""
        acts = self._acts[loser.id[:2]]
        for _, entry in self._history.journal:
            if entry.alarm and (lost := entry.lost):
                named = acts.get(WriteId(lost.object, lost.loser.slot, lost.loser.stamp))
                if named is loser or (named and lost.loser.absorbed and named not in loser.past):
                    return True
        return False

    def _knows(self, heard: Vector, atom: Atom) -> bool:
        return knows_write(heard, atom) and not self._is_forked(atom)

    def _absorbed_of_fork(self, acts: Iterable[Act], absorbed: Vector) -> list[Act]:
        """A USN that only one branch used for this slot stands for that branch's writes."""
        covered = [a for a in acts if self._is_forked(a.atom) and knows_write(absorbed, a.atom)]
        named = [a for a in covered if a.atom.cert_usn == absorbed[a.atom.origin]]
        branches = {act.is_after_revert for act in named}
        return [act for act in covered if branches == {act.is_after_revert}]

    def _is_forked(self, atom: Atom) -> bool:
        return atom.origin in self.forks and not knows_write(self.forks, atom)

    def _held(self, store: Store, place: Place) -> Act | None:
        guid, slot = place
        entry = store.entries.get(guid)
        atom = entry.atom(*slot) if entry else None
        return self._acts[place].get(WriteId(guid, slot, atom.stamp)) if atom else None

    def _erased_acts(self) -> set[Act]:
        """Those that have aged out on some node, with all that they had replaced."""
        for erasure in self._history.erasures[self._erasures_read :]:
            if erasure.write.slot[0] == PLACEMENT:
                for guid, _, stamp in erasure.reasons[-1]:
                    self._hardened[guid] = max(stamp, self._hardened.get(guid, stamp))
            # It may be no act, but the absence that a purge put in the place of one.
            for written in self._history.ancestry(erasure.write):
                if act := self._acts.get(written[:2], {}).get(written):
                    self._erased |= {act, *act.past}
        self._erasures_read = len(self._history.erasures)
        return self._erased


def _revocations(act: Act) -> set[Act]:
    """Those that it follows, and itself if it is one."""
    return {each for each in (act, *act.past) if each.revokes}


def _allows_more(store: Store, winner: Act, loser: Act) -> bool:
    """Whether the loser limited access, and the winner limits it less."""
    attribute, won, lost = loser.atom.attribute, winner.atom.value, loser.atom.value
    if not loser.revokes:
        longer = _expiry(store, winner.atom) > _expiry(store, loser.atom)
        return loser.shortens and won is not None and longer
    if attribute == EXISTENCE:
        return won == "alive"
    if attribute == store.ids[ACCOUNT_EXPIRES]:
        return won is None or won > (lost or "")
    if attribute == store.ids[ACCOUNT_STARTS]:
        return won is None or won < (lost or "")
    if attribute == store.ids[PASSWORD]:
        return won not in (None, lost)
    return won != lost


def _expiry(store: Store, atom: Atom | None) -> str:
    """As text that sorts in the order of time."""
    meta = atom.meta if atom else None
    return min((meta or {}).get(store.ids["expiry"], ()), default="never")
