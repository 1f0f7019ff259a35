"""What a node knows about itself, apart from the objects. Stored whole in each snapshot."""

from typing import Final

from msgspec import Struct

from ud_proto.merge import Atom, Vector, raise_to
from ud_proto.store.effects import (
    Bookmark,
    Change,
    Forked,
    Frame,
    Inherited,
    Invocation,
    Pulled,
    Quarantine,
    Retire,
    SetAside,
    StateEffect,
)
from ud_proto.store.membership import (
    Contact,
    Contacts,
    CutOff,
    Endorsement,
    Endorsements,
    SetCutOff,
)

_REVOCATION_OF: Final = "r:"


class NodeState(Struct, array_like=True):
    node_id: str
    domain_id: str  # the root's GUID
    machine_id: str  # this node's own computer object
    usn: int = 0
    # Monotonic running time summed over every boot. Ageing trusts it above the wall clock.
    running_us: int = 0
    lineage: list[Invocation] = []
    # By attribute, the highest version of a forgotten atom. New atoms start above it.
    # Under "r:" and the attribute, the highest revocation of one, which new atoms copy.
    floors: dict[str, int] = {}
    # The highest local USN of anything purged or forgotten.
    purge_horizon: int = 0
    # Whoever has seen this much has seen every deletion that this node no longer holds.
    purged: Vector = {}
    # The vector without the current invocation, and the running time when each entry last grew.
    seen: Vector = {}
    grew_us: dict[str, int] = {}
    retired_us: int = 0  # the running time of the last search for entries to retire
    bookmarks: dict[str, Bookmark] = {}  # by the partner's machine
    joined: bool = False  # it founded the domain, or has completed a pull
    # While joining: what every source so far had seen. Nothing held was deleted before that.
    basis: Vector | None = None
    # Invocations that issued one coordinate twice. No vector vouches for their certificates.
    forked: list[str] = []
    quarantine: str | None = None  # why local writes are refused
    set_aside: list[str] = []  # GUIDs that another node holds with another class
    revocations: dict[str, int] = {}  # by attribute, the highest that this node has held
    contacts: dict[str, Contact] = {}  # by the peer's machine
    cut_off: CutOff | None = None
    endorsements: list[Endorsement] = []
    # The entries that have left ``seen``. A machine that was away all along may still cite one.
    once_seen: Vector = {}

    @property
    def invocation_id(self) -> str:
        return self.lineage[-1].id

    def vector(self) -> Vector:
        """By invocation, the USN up to which this node has taken in all that it certified."""
        current = self.lineage[-1]
        return self.seen | {current.id: self.usn} if self.usn > current.after_usn else {**self.seen}

    def trusted(self, vector: Vector) -> Vector:
        """The part of a vector that may be used to leave atoms out."""
        if not self.forked:
            return vector
        return {
            invocation: usn for invocation, usn in vector.items() if invocation not in self.forked
        }

    def ends(self) -> Vector:
        """The last USN of each invocation that this database has been."""
        ends = [invocation.after_usn for invocation in self.lineage[1:]] + [self.usn]
        return {invocation.id: end for invocation, end in zip(self.lineage, ends, strict=True)}

    def floor(self, attribute: str) -> tuple[int, int]:
        """The revocation and version of what an empty slot may once have held."""
        return self.floors.get(_REVOCATION_OF + attribute, 0), self.floors.get(attribute, 0)

    def last_revocation(self, attribute: str) -> int:
        """No peer's floor is above it, so no write to an empty slot can outrank a later one."""
        return max(self.revocations.get(attribute, 0), self.floor(attribute)[0])

    def note_revocations(self, frame: Frame) -> None:
        for effect in frame.effects:
            if type(effect) is Change:
                for atom in effect.atoms:
                    if atom.revocation and atom.revocation > self.last_revocation(atom.attribute):
                        self.revocations[atom.attribute] = atom.revocation

    def note_dropped(self, atom: Atom) -> None:
        """A deletion is no longer held, so it can no longer be sent."""
        raise_to(self.floors, {_REVOCATION_OF + atom.attribute: atom.revocation})
        self.purge_horizon = max(self.purge_horizon, atom.local_usn)
        invocation = atom.cert_invocation
        if invocation == self.invocation_id or self.seen.get(invocation, 0) >= atom.cert_usn:
            raise_to(self.purged, {invocation: atom.cert_usn})
        else:
            # It came in a pull that never completed, so perhaps no vector will ever cover it.
            self._require_own(atom.local_usn)

    def apply(self, effect: StateEffect) -> None:
        match effect:
            case Pulled():
                self._pulled(effect)
            case Invocation():
                if self.lineage and self.usn > (last := self.lineage[-1]).after_usn:
                    self.seen[last.id], self.grew_us[last.id] = self.usn, self.running_us
                self.lineage.append(effect)
            case Inherited():
                self.basis = effect.basis
                raise_to(self.purged, effect.purged)
                raise_to(self.floors, effect.floors)
            case Forked():
                self.forked.append(effect.invocation)
            case Quarantine():
                self.quarantine = effect.reason
            case SetAside():
                self.set_aside.append(effect.id)
            case Contacts():
                self.contacts = effect.by_machine
            case SetCutOff():
                self.cut_off = effect.cut_off
            case Endorsements():
                self.endorsements = effect.kept
            case Retire():
                self._retire(effect)

    def _pulled(self, pulled: Pulled) -> None:
        self.bookmarks[pulled.machine_id] = pulled.bookmark
        if pulled.growth is None:
            return
        for invocation, (usn, grew_us) in pulled.growth.items():
            self.seen[invocation], self.grew_us[invocation] = usn, grew_us
        if not self.joined:
            self.joined, self.basis = True, None
            self.purge_horizon = self.usn if self.purged else 0

    def _retire(self, retire: Retire) -> None:
        self.retired_us = retire.running_us
        required = False
        for invocation in retire.invocations:
            raise_to(self.once_seen, {invocation: self.seen.pop(invocation)})
            del self.grew_us[invocation]
            required |= self.purged.pop(invocation, None) is not None
        if required:
            self._require_own(self.purge_horizon)

    def _require_own(self, usn: int) -> None:
        """Whoever has seen this node's stream up to here has seen all that it held then."""
        invocation = next(i.id for i in reversed(self.lineage) if i.after_usn < usn)
        raise_to(self.purged, {invocation: usn})
        if invocation != self.invocation_id and invocation not in self.seen:
            self.seen[invocation], self.grew_us[invocation] = self.ends()[invocation], 0
