"""One all-or-nothing change: applied to memory as it is made, and logged as one frame."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from types import TracebackType
from typing import Final, NoReturn, Self

from msgspec import msgpack

from ud_proto.access.last_admin import LastAdminGuard
from ud_proto.access.own_entry import check_room_on_own_entry
from ud_proto.access.rights import Rights
from ud_proto.clock import Entropy
from ud_proto.directory.revocations import is_revocation, revocations_win, shortens_expiry
from ud_proto.errors import LastAdmin
from ud_proto.merge import (
    EXISTENCE,
    LATCH,
    SHORT_CHARS,
    Atom,
    Meta,
    content_bytes,
    tick,
)
from ud_proto.schema.model import AttributeDef
from ud_proto.steps import slices
from ud_proto.store.births import as_change, is_packable
from ud_proto.store.effects import Birth, Change, Effect, Frame, JournalEntry, LostWrite, Revival
from ud_proto.store.entry import Entry
from ud_proto.store.journal import ERASED
from ud_proto.store.store import Store
from ud_proto.store.tree import Repair

# A pull can resume only between two USNs, so these bound what a broken one has to send again.
MAX_CHANGE_ATOMS: Final = 256
MAX_CHANGE_BYTES: Final = 256 * 1024

_ENTRIES_HELD_DECODED: Final = 500
_AGEING: Final = frozenset((EXISTENCE, LATCH))  # as absences are too

_Undo = tuple[Change | Revival | Birth, list[Atom], int, int, bytes | None]
"""The arguments of ``Store.undo_change``."""

decode_undo = msgpack.Decoder(list[_Undo]).decode

_REPAIR_TEXTS: Final = {
    Repair.CONFLICTED: "has the name of an earlier sibling, and shows with a CNF suffix",
    Repair.ORPHANED: "has a parent that is deleted or unknown, and shows under /LostAndFound",
    Repair.CYCLE_BROKEN: "closes a loop of moves, and shows under /LostAndFound",
}


class Transaction:
    """A context manager, from ``Node.transaction``. An exception undoes what was written.

    Later steps see earlier ones. Shreds and effects other than a change cannot be undone, so
    an operation checks everything before it makes one.
    Only a ``LargeWrite`` keeps a transaction across a wait.
    """

    def __init__(
        self, store: Store, frame: Frame, entropy: Entropy, log: Callable[[Frame], None]
    ) -> None:
        self.store = store
        assert frame.provenance is not None
        self.frame = frame
        self.provenance = frame.provenance
        self.at_us = frame.at_us
        self.origin = frame.provenance.origin
        self.entropy = entropy
        # A delegate's rights as they were at the start, so no step can use what another gained.
        self.limits: Rights | None = None
        self.last_admin: LastAdminGuard | None = None
        # A POSIX id that is taken is then a conflict, as after a merge, and no refusal.
        self.shares_posix_ids = False
        self.log = log
        self.check_writable: Callable[[Store], None] | None = None
        self._is_open = self._was_entered = False
        self._undo: list[_Undo] | None = []
        self._journal: list[JournalEntry] = []

    def __enter__(self) -> Self:
        store = self.store
        if self.check_writable:
            self.check_writable(store)
        if store.tree.noticed is not None:
            raise RuntimeError("transactions do not nest: leave the first one's block")
        if self._was_entered or self.origin != store.state.lineage[-1].id:
            raise RuntimeError("this transaction is over: ask the node for another")
        store.tree.noticed = []
        self._is_open = self._was_entered = True
        return self

    def checks_claims(self, definition: AttributeDef) -> bool:
        """Whether a value that another object holds is refused."""
        policy = definition.policy
        return policy.unique is not None and not (policy.posix_id and self.shares_posix_ids)

    def check_open(self) -> None:
        """Only leaving the block logs a write, so one made outside it would never be stored."""
        if not self._is_open:
            raise RuntimeError("a write belongs inside `with node.transaction(now) as tx:`")

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if kind is None and self.last_admin and self._undo:
            try:
                self.last_admin.check(self.at_us)
            except LastAdmin as refusal:
                self.__exit__(LastAdmin, refusal, None)
                raise
        noticed, self.store.tree.noticed = self.store.tree.noticed, None
        self._is_open = False
        if kind is not None and self._undo is not None:
            for step in reversed(self._undo):
                self.store.undo_change(*step)
            return
        # What cannot be undone is logged even after an error, or the log would differ from memory.
        if noticed:
            self.journal_repairs(noticed)
        for entry in self._journal:
            # A shred later in this transaction must reach the entries made before it.
            if shredded := self.store.latched.intersection(entry.objects):
                entry.detail, entry.objects, entry.lost = ERASED, (min(shredded),), None
            self.apply(entry)
        if self.frame.effects:
            self.store.state.note_revocations(self.frame)
            self.store.audit.note(self.frame)
            self.log(self.frame)

    def keeping_an_admin(self, confirmed: bool) -> Self:
        """Unless ``confirmed``, fail with ``LastAdmin`` if the last one who can sign in goes."""
        if confirmed:
            self.last_admin = None
        elif self.last_admin is None and self.limits is None:  # a delegate affects no such admin
            self.last_admin = self.store.derived(LastAdminGuard).arm(self.at_us)
        return self

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """An exception undoes what the block wrote, and leaves the transaction open."""
        earlier, self._undo = self._undo, []
        try:
            yield
        except Exception:
            while self._undo:
                self.store.undo_change(*self._undo.pop())
                del self.frame.effects[-1], self.provenance.replaced[-1:]
            raise
        finally:
            if earlier is not None and self._undo is not None:
                earlier += self._undo
            self._undo = None if self._undo is None else earlier

    def write_each(self, entries: Sequence[Entry], write: Callable[[Entry], None]) -> None:
        """``write`` for each of many entries. It may make only changes that can be undone.

        Meanwhile the earlier changes are kept encoded. As objects they would lie scattered among
        what the entries keep, and Python could never give their memory back to the system.
        """
        undo, effects, replaced = self._undo, self.frame.effects, self.provenance.replaced
        if undo is None or not self.frame.action or len(entries) <= _ENTRIES_HELD_DECODED:
            for entry in entries:
                write(entry)
            return
        encoded, start = [], len(undo)
        try:
            for some in slices(entries, _ENTRIES_HELD_DECODED):
                for entry in some:
                    write(entry)
                encoded.append(msgpack.encode(undo[start:]))
                del undo[start:], effects[start:], replaced[start:]
        finally:
            steps = [step for piece in encoded for step in decode_undo(piece)]
            undo[start:start] = steps
            effects[start:start] = [step[0] for step in steps]
            replaced[start:start] = [step[1] for step in steps]

    def take_undo(self) -> list[_Undo] | None:
        """Leave the undoing of what is written so far to the caller. None if it cannot be done."""
        steps = self._undo
        self._undo = None if steps is None else []
        return steps

    def structural_atom(self, attribute: str, value: str, previous: Atom | None) -> Atom:
        atom = Atom(attribute, None, value, None, False, 1, self.at_us, self.origin)
        if previous:
            atom.version, atom.revocation = previous.version + 1, previous.revocation
        return atom

    def value_atom(
        self,
        definition: AttributeDef,
        key: str | None,
        value: str | None,
        meta: Meta | None,
        previous: Atom | None,
        *,
        own: bool = False,
    ) -> Atom:
        """A value, or its absence, for a slot of an object that already exists.

        ``own`` says that it is the account's own choice, as a password that is not being reset.
        """
        # The stamp rises past whatever this node has seen, so a write made after a sync wins
        # even against a peer whose clock runs fast.
        if previous:
            revocation, above = previous.revocation, previous.version
        else:
            revocation, above = self.store.state.floor(definition.id)
        atom = self.first_atom(definition, key, value, meta, above)
        atom.revocation = revocation
        if rule := definition.policy.revoked_by:
            if is_revocation(rule, atom, previous, own):
                self.make_revocation(atom)
            elif meta:
                atom.restricts = shortens_expiry(self.store, atom, previous)
        return atom

    def first_atom(
        self,
        definition: AttributeDef,
        key: str | None,
        value: str | None,
        meta: Meta | None,
        above: int = 0,
    ) -> Atom:
        version = tick(above, self.at_us) if definition.policy.latest_wins else above + 1
        reference = definition.is_reference
        return Atom(definition.id, key, value, meta, reference, version, self.at_us, self.origin)

    def absence(self, held: Atom) -> Atom:
        """In place of a value that is tidied away, whose definition may be gone."""
        atom = Atom(
            held.attribute, held.key, None, None, held.is_reference, 0, self.at_us, self.origin
        )
        atom.version, atom.revocation = held.version + 1, held.revocation
        return atom

    def make_revocation(self, atom: Atom) -> None:
        """Mark an atom that has yet to be written as one that takes access away."""
        atom.restricts = True
        if revocations_win(self.store):
            seen = self.store.state.last_revocation(atom.attribute)
            atom.revocation = tick(max(atom.revocation, seen), self.at_us)

    def write(self, entry: Entry, atoms: Sequence[Atom]) -> None:
        if self.limits and entry.id == self.limits.principal:
            check_room_on_own_entry(self.limits, entry, atoms)
        self.write_change(
            Change(entry.id, entry.class_id, entry.system, entry.created_us, [*atoms])
        )

    def write_change(self, change: Change) -> None:
        """Take atoms, local or replicated, one for each slot. They are neither checked nor merged.

        Each gets its local USN here, and with it a certificate unless it has one.
        """
        if len(change.atoms) == 1 or _is_one_part(change.atoms):
            self._take(change)
        else:
            for part in _parts(change.atoms):
                self._take(
                    Change(change.id, change.class_id, change.system, change.created_us, part)
                )

    def write_birth(self, change: Change, parent: Entry, name: str) -> None:
        """``write_change`` for what ``Store.apply_birth`` takes, as most new objects are."""
        usn = self.store.state.usn + 1
        for atom in change.atoms:
            atom.local_usn = atom.cert_usn = usn
        change.atoms[0].held_from_us = self.frame.running_us
        self.store.apply_birth(change, parent, name, change.created_us)
        self._note_birth(change)

    def write_pulled_object(self, record: Change | Birth) -> None:
        """``write_change`` for a peer's record of an object that the store lacks."""
        store = self.store
        if (
            isinstance(record, Birth)
            and record.class_id not in store.schema_classes
            and is_packable(record)
        ):
            store.apply_pulled_birth(record, self.at_us, self.frame.running_us)
            self._note_birth(record)
        else:
            self.write_change(as_change(record))

    def record_and_refuse(self, record: Callable[[], None], refusal: Exception) -> NoReturn:
        """Refuse to take away what is already gone here, but keep what ``record`` writes.

        That changes nothing that shows, and beats a write that another node has yet to send.
        After other writes it is left out, since those must fail with the rest.
        """
        if not self.frame.effects:
            record()
            self._undo = None
        raise refusal

    def apply(self, effect: Effect) -> None:
        """Make an effect other than a change."""
        self._undo = None
        self.store.apply(effect, self.at_us)
        self.frame.effects.append(effect)

    def journal(self, kind: str, detail: str, *objects: str) -> None:
        """``objects`` are all whose names or values the detail holds, so that a shred erases it."""
        self._journal.append(JournalEntry(self.at_us, kind, detail, tuple(dict.fromkeys(objects))))

    def alarm(self, kind: str, detail: str, *objects: str) -> None:
        """A journal entry that someone should look at."""
        self.journal(kind, detail, *objects)
        self._journal[-1].alarm = True

    def note_lost(self, guid: str, loser: Atom, winner: Atom | None) -> None:
        """Say which write the last journal entry is about, so that it can be reinstated."""
        self._journal[-1].lost = LostWrite(guid, loser, winner)

    def take_repairs(self) -> list[tuple[Repair, Entry]]:
        """Those noticed so far, which this transaction will then leave out of the journal."""
        noticed, self.store.tree.noticed = self.store.tree.noticed, []
        return noticed or []

    def _take(self, change: Change) -> None:
        store, frame, now_us = self.store, self.frame, self.at_us
        usn = store.state.usn + 1
        for atom in change.atoms:
            atom.local_usn = usn
            if not atom.cert_usn:
                atom.cert_usn = usn
            if atom.at_us != now_us or atom.delay_s:
                atom.note_arrival(now_us)
            if atom.value is None or atom.attribute in _AGEING:
                atom.held_from_us = frame.running_us
                if atom.attribute == LATCH and atom.value is not None:
                    self._undo = None
            elif atom.held_from_us:
                atom.held_from_us = 0
        entry = store.entries.get(change.id)
        usn_changed, arrived_us = (entry.usn_changed, entry.arrived_us) if entry else (0, 0)
        displaced = store.apply_change(change, now_us)
        before = store.recertify(change) if type(change) is Revival else None
        frame.effects.append(change)
        if frame.action:
            self.provenance.replaced.append(displaced)
            if entry and change.atoms[0].attribute == EXISTENCE:
                self._note_groups(entry)
        if self._undo is not None:
            self._undo.append((change, displaced, usn_changed, arrived_us, before))

    def _note_birth(self, change: Change | Birth) -> None:
        frame = self.frame
        frame.effects.append(change)
        if frame.action:
            self.provenance.replaced.append([])
        if self._undo is not None:
            self._undo.append((change, [], 0, 0, None))

    def _note_groups(self, entry: Entry) -> None:
        member, holders = self.store.ids["member"], self.store.back_references.holders(entry.id)
        if groups := sorted(holder.id for holder, attribute in holders if attribute == member):
            self.provenance.groups[entry.id] = groups

    def journal_repairs(self, noticed: Iterable[tuple[Repair, Entry]]) -> None:
        """Leaves out those that have ended since."""
        tree = self.store.tree
        for repair, entry in dict.fromkeys(noticed):
            conflicted = repair is Repair.CONFLICTED and entry.id in tree.conflicted
            if conflicted or tree.displaced.get(entry.id) is repair:
                self.journal(repair.value, f"{entry.name!r} {_REPAIR_TEXTS[repair]}", entry.id)


def _is_one_part(atoms: Sequence[Atom]) -> bool:
    """A quick test, which passes a few short values."""
    for atom in atoms:
        if atom.meta or len(atom.value or atom.key or "") > SHORT_CHARS:
            return False
    return 0 < len(atoms) <= MAX_CHANGE_ATOMS


def _parts(atoms: Sequence[Atom]) -> Iterator[list[Atom]]:
    part: list[Atom] = []
    size = 0
    for atom in atoms:
        if len(part) == MAX_CHANGE_ATOMS or size > MAX_CHANGE_BYTES:
            yield part
            part, size = [], 0
        part.append(atom)
        if atom.meta or len(atom.value or atom.key or "") > SHORT_CHARS:
            size += content_bytes(atom)
    if part:
        yield part
