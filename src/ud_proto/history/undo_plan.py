"""What it takes to undo some writes, and what must be left because it has been changed since."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Final, NamedTuple

from attrs import Factory, define
from msgspec.structs import replace

from ud_proto.access.account_status import has_second_factor, is_disabled, same_password
from ud_proto.access.former_groups import former_groups
from ud_proto.access.import_marks import may_mark
from ud_proto.access.rights import Rights
from ud_proto.history import keys
from ud_proto.history.archive import History, Selection
from ud_proto.history.erasure import withheld
from ud_proto.history.events import Edit, Written
from ud_proto.history.finding import writes
from ud_proto.history.policy_losses import policy_loss_test
from ud_proto.history.recording import Omissions
from ud_proto.merge import EXISTENCE, PLACEMENT, Atom, Slot
from ud_proto.schema.builtin import RevokedBy
from ud_proto.schema.levels import Level
from ud_proto.schema.sign_in import PASSKEY, TOTP
from ud_proto.schema.standard import (
    DISABLED,
    DISABLED_BY_IMPORT,
    IMPORTED_PASSWORD,
    LOCAL_MEMBER,
    PASSWORD,
)
from ud_proto.steps import PAUSE, Steps, slices
from ud_proto.store.entry import Entry, Stage
from ud_proto.store.store import Store

UNDO: Final = "undo"

CHANGED: Final = "it has been changed since"
IN_USE: Final = "it holds an object, or is named by one, that is not part of this"
ERASED: Final = "it has been erased"
DELETED: Final = "the object has been deleted since"
WEAKER_POLICY: Final = "the account keeps its password and loses a sign-in policy"
_CREDENTIAL: Final = "no password or key is brought back"
_SECRET: Final = "the history holds no secret: set or revoke it yourself"
_NO_FACTOR: Final = (
    "no second factor is brought back, so the password alone now signs in: "
    "disable the account, or give it a new one"
)
_MARK: Final = "only a writer of the place that the source is imported into can set it"
_NO_VALUES: Final = "the history does not hold its earlier value"
_TARGET_GONE: Final = "the object that it named has been deleted"

_OBJECTS_PER_SLICE: Final = 200
_EDITS_PER_SLICE: Final = 2_000


class Left(NamedTuple):
    atom: Atom
    reason: str


@define
class Reversal:
    """Of one object. Each edit's ``new`` is the content to write, and ``old`` is what is there."""

    object: str
    edits: list[Edit] = Factory(list)
    left: list[Left] = Factory(list)
    class_id: str | None = None  # if set, the object is to be created, by its placement's edit
    usn: int | None = None  # if set, the plan holds only while this is the object's last change
    clears_receipt: bool = False  # with the password, so that a sync may give that again
    precaution: Edit | None = None  # the disable among its edits that undoes nothing
    former_groups: Sequence[str] = ()  # whose rules must bind the account before it is opened
    held_shut_by: Atom | None = None  # the disable that its restore wrote, until they do

    @property
    def existence(self) -> str | None:
        return next((e.new.value for e in self.edits if e.new.attribute == EXISTENCE), None)

    def give_up(self, edits: Sequence[Edit], reason: str) -> None:
        given_up = {*map(id, edits)}
        self.left += [Left(edit.new, reason) for edit in edits]
        self.edits = [edit for edit in self.edits if id(edit) not in given_up]

    def disable_instead(self, switch: Edit) -> None:
        """For ``WEAKER_POLICY``, in place of this edit of ``DISABLED``."""
        self.precaution = Edit(replace(switch.new, value="true"), switch.old)
        self.edits = [*(edit for edit in self.edits if edit is not switch), self.precaution]


def disabled_as_it_is(store: Store, entry: Entry) -> Edit:
    """An edit that writes what ``DISABLED`` now holds."""
    attribute = store.ids[DISABLED]
    held = entry.atom(attribute)
    return Edit(held or replace(entry.structural(EXISTENCE), attribute=attribute, value=None), held)


def same_content(one: Atom | None, other: Atom | None) -> bool:
    """An absence is the same as no atom."""
    return _content(one) == _content(other)


def plan_undo(
    history: History, store: Store, events: Sequence[Written], viewer: Rights | None = None
) -> Steps[list[Reversal]]:
    """``events`` are the writes to take back, oldest first.

    No value that is hidden from ``viewer`` spares an object, since that would tell of the value.
    """
    by_object: dict[str, list[Written]] = defaultdict(list)
    chosen: set[tuple[int, str]] = set()
    for some in slices(events, _EDITS_PER_SLICE):
        for event in some:
            by_object[event.object].append(event)
            chosen.add(event.written)
        yield PAUSE
    plan: dict[str, Reversal] = {}
    for guids in slices([*by_object], _OBJECTS_PER_SLICE):
        since_us = min(by_object[guid][0].at_us for guid in guids)
        later = yield from writes(history, Selection([*map(keys.changes_to, guids)], since_us))
        planner = Planner(store, {e.written for e in later if e.author.action == UNDO}, viewer)
        for guid in guids:
            plan[guid] = yield from planner.reverse(guid, by_object[guid])
    yield from _spare_what_others_use(store, plan, chosen, viewer)
    planner = Planner(store, set(), viewer)
    loses_a_policy = policy_loss_test(store, lambda guid: plan[guid].edits if guid in plan else ())
    for reversals in slices([*plan.values()], _OBJECTS_PER_SLICE * 2):
        for reversal in reversals:
            planner.close_account(reversal, by_object[reversal.object], loses_a_policy)
            note_former_groups(store, reversal, events[0].at_us)
            leave_dangling(store, reversal, plan)
        yield PAUSE
    return [reversal for reversal in plan.values() if reversal.edits or reversal.left]


class Planner:
    """``undos`` are the writes that were themselves undos."""

    def __init__(
        self, store: Store, undos: set[tuple[int, str]], viewer: Rights | None = None
    ) -> None:
        self._viewer = viewer
        self._store = store
        self._undos = undos
        self._omissions = Omissions.of(store)

    def reverse(self, guid: str, events: list[Written]) -> Steps[Reversal]:
        slots: dict[Slot, list[Edit]] = defaultdict(list)
        secret = self._omissions.secret
        for count, edit in enumerate((edit for event in events for edit in event.edits), 1):
            new = edit.new  # a set of secrets is left alone as a whole
            slots[new.attribute, None if new.attribute in secret else new.key].append(edit)
            if count % _EDITS_PER_SLICE == 0:
                yield PAUSE
        reversal, entry = Reversal(guid), self._store.entries.get(guid)
        created = any(event.creates for event in events)
        if entry is None or entry.stage in (Stage.SHREDDED, Stage.INCOMPLETE):
            if not created:
                reversal.left.append(Left(events[0].edits[0].new, ERASED))
        elif created:
            self._reverse_creation(reversal, entry, slots, {event.written for event in events})
        else:
            self._take_first_password(reversal, entry, slots)
            for count, edits in enumerate(slots.values(), 1):
                self.reverse_slot(reversal, entry, edits)
                if count % _EDITS_PER_SLICE == 0:
                    yield PAUSE
            if entry.stage is Stage.DELETED and reversal.existence != "alive":
                reversal.give_up(reversal.edits, DELETED)
        return reversal

    def reverse_slot(self, reversal: Reversal, entry: Entry, edits: list[Edit]) -> None:
        last = edits[-1].new
        if last.attribute in self._omissions.secret:
            reversal.left.append(
                Left(last, _NO_FACTOR if self._was_last_factor(entry, last) else _SECRET)
            )
            return
        if any(edit.withheld for edit in edits):
            reversal.left.append(Left(last, _NO_VALUES))
            return
        held = entry.atom(*last.slot)
        if (edit := self._still_standing(held, edits)) is None:
            if not same_content(held, edits[0].old):
                reversal.left.append(Left(last, CHANGED))
            return
        by_stamp = {edit.new.stamp: edit for edit in edits}
        while edit.old and edit.old.stamp in by_stamp:
            edit = by_stamp.pop(edit.old.stamp)
        wanted = edit.old or replace(edit.new, value=None, meta=None)
        if not same_content(held, wanted):
            self.put_back(reversal, wanted, held)

    def put_back(
        self, reversal: Reversal, wanted: Atom, held: Atom | None, withheld: bool = False
    ) -> None:
        if withheld:
            reversal.left.append(Left(wanted, _NO_VALUES))
        elif wanted.value is not None and self._is_key(wanted):
            reversal.left.append(Left(wanted, _CREDENTIAL))
        elif self._is_anothers_mark(wanted):
            reversal.left.append(Left(wanted, _MARK))
        else:
            reversal.edits.append(Edit(wanted, held))

    def close_account(
        self, reversal: Reversal, events: list[Written], loses_a_policy: Callable[[Entry], bool]
    ) -> None:
        """One that could not sign in before the events must not do so more easily afterwards.

        That includes one that is deleted again, since anyone may then restore it. Such a one is
        never enabled: its next restore could not tell which groups it had lost before this one.
        """
        store, ids = self._store, self._store.ids
        entry, existence = store.entries.get(reversal.object), reversal.existence
        if entry is None or not (entry.stage is Stage.ALIVE or existence == "alive"):
            return
        if existence != "deleted" and not self._has_new_password(reversal, entry, events):
            return
        planned = {edit.new.attribute: edit for edit in reversal.edits}
        switch = planned.get(ids[DISABLED])
        if (
            not entry.value(ids[PASSWORD])
            or ids[PASSWORD] in planned
            or (switch.new.value if switch else entry.value(ids[DISABLED])) == "true"
        ):
            return
        if is_disabled(store, entry):
            if switch and (existence == "deleted" or loses_a_policy(entry)):
                reversal.give_up([switch], WEAKER_POLICY)
        elif loses_a_policy(entry):
            reversal.disable_instead(switch or disabled_as_it_is(store, entry))

    def _has_new_password(self, reversal: Reversal, entry: Entry, events: list[Written]) -> bool:
        """If the events created the account, and yet it stays, this plans for its password too."""
        if not reversal.left:
            return False
        slots: dict[Slot, list[Edit]] = defaultdict(list)
        for edit in (edit for event in events for edit in event.edits):
            slots[edit.new.attribute, None].append(edit)
        password = self._store.ids[PASSWORD], None
        if not any(event.creates for event in events):
            return password in slots and _content(slots[password][0].old) is None
        self._take_first_password(reversal, entry, slots)
        if password in slots:
            self.reverse_slot(reversal, entry, slots[password])
        return True

    def _take_first_password(
        self, reversal: Reversal, entry: Entry, slots: dict[Slot, list[Edit]]
    ) -> None:
        """Removes one that an import gave to an account that had none, and its ``slots`` too."""
        ids, viewer = self._store.ids, self._viewer
        password, receipt = (ids[PASSWORD], None), (ids[IMPORTED_PASSWORD], None)
        if password not in slots or receipt not in slots:
            return
        if viewer and not (viewer.is_root_admin and viewer.principal != entry.id):
            return  # or the whole undo would be refused
        before, held = slots[password][0].old, entry.atom(*password)
        had_none = before is None or before.value is None
        imports = {edit.new.written for edit in slots[receipt]}
        given = (edit.new for edit in slots[password] if edit.new.written in imports)
        if had_none and held and held.value and any(same_password(one, held) for one in given):
            reversal.edits.append(withheld(Edit(replace(held, value=None), held)))
            # A removal by hand came with no receipt, and must hold against a sync as it did.
            earlier = slots[receipt][0].old
            reversal.clears_receipt = not before or before.written == (earlier and earlier.written)
            del slots[password], slots[receipt]

    def _still_standing(self, held: Atom | None, edits: list[Edit]) -> Edit | None:
        """The edit whose result is in the slot.

        Whoever wrote the same again, as by a second disable, meant it. An undo only put it back.
        """
        found = [edit for edit in edits if held and edit.new.stamp == held.stamp]
        if not found and (held is None or held.written in self._undos):
            found = [edit for edit in edits if same_content(held, edit.new)]
        return found[-1] if found else None

    def _reverse_creation(
        self,
        reversal: Reversal,
        entry: Entry,
        slots: dict[Slot, list[Edit]],
        chosen: set[tuple[int, str]],
    ) -> None:
        if entry.stage is not Stage.ALIVE:
            return
        existence = entry.structural(EXISTENCE)
        for atom in entry.atoms():
            if atom.written in chosen or atom.attribute in self._omissions.unaudited:
                continue
            if _is_hidden(self._viewer, entry, atom):
                continue
            if atom.value is None and atom.attribute == self._store.ids[DISABLED_BY_IMPORT]:
                continue  # which a disable by hand leaves behind, even once it is undone
            if atom.written in self._undos and is_disable(self._store, atom):
                continue  # as by this very undo, if it was interrupted
            made = slots[atom.slot][-1].new if atom.slot in slots else None
            if atom.attribute == self._store.ids[PASSWORD] and same_password(made, atom):
                continue  # a sign-in has only strengthened its hash
            if atom.written not in self._undos or not same_content(atom, made):
                reversal.left.append(Left(existence, CHANGED))
                return
        reversal.edits.append(Edit(replace(existence, value="deleted"), existence))
        reversal.usn = entry.usn_changed

    def _was_last_factor(self, entry: Entry, atom: Atom) -> bool:
        """Not for a mere reader, who cannot learn how an account signs in."""
        store, viewer = self._store, self._viewer
        return (
            atom.attribute in (store.ids[TOTP], store.ids[PASSKEY])
            and (viewer is None or viewer.holds(Level.RESET, entry))
            and not has_second_factor(store, entry)
        )

    def _is_anothers_mark(self, atom: Atom) -> bool:
        """A disable by hand clears it, with fewer rights than it takes to set it."""
        if atom.attribute != self._store.ids[DISABLED_BY_IMPORT]:
            return False
        return bool(self._viewer and atom.value and not may_mark(self._viewer, atom.value))

    def _is_key(self, atom: Atom) -> bool:
        definition = self._store.schema.attributes.get(atom.attribute)
        # A local member comes back as other members do.
        if definition is None or atom.is_reference or definition.name == LOCAL_MEMBER:
            return False
        return definition.policy.revoked_by is RevokedBy.REMOVAL


def is_disable(store: Store, atom: Atom) -> bool:
    return atom.attribute == store.ids[DISABLED] and atom.value == "true"


def note_former_groups(store: Store, reversal: Reversal, since_us: int) -> None:
    """Of an account that it restores or enables. ``since_us`` is the time that it goes back to."""
    switch = next((e.new for e in reversal.edits if e.new.attribute == store.ids[DISABLED]), None)
    opens = switch.value != "true" if switch else reversal.existence == "alive"
    entry = store.entries.get(reversal.object)
    if opens and entry and entry.value(store.ids[PASSWORD]):
        reversal.former_groups = former_groups(store, entry, since_us)


def _is_hidden(viewer: Rights | None, entry: Entry, atom: Atom) -> bool:
    return viewer is not None and not viewer.can_see(atom.attribute, entry)


def _content(atom: Atom | None) -> object:
    return (atom.value, atom.meta) if atom and atom.value is not None else None


def _spare_what_others_use(
    store: Store, plan: dict[str, Reversal], chosen: set[tuple[int, str]], viewer: Rights | None
) -> Steps[None]:
    """An object stays if someone has since put another under it, or made one refer to it."""
    doomed: set[str] = set()
    moving: set[str] = set()
    # Beside those of the chosen writes, these can be references that an undo has put back.
    removed: set[tuple[str, Slot]] = set()
    for some in slices([*plan.values()], _EDITS_PER_SLICE):
        doomed.update(one.object for one in some if one.existence == "deleted")
        moving.update(one.object for one in some for e in one.edits if e.new.attribute == PLACEMENT)
        yield PAUSE
    wanted = ((one.object, edit.new) for one in plan.values() for edit in one.edits)
    for count, (guid, new) in enumerate(wanted, 1):
        if new.key in doomed and new.value is None:
            removed.add((guid, new.slot))
        if count % (_EDITS_PER_SLICE * 10) == 0:
            yield PAUSE
    spared: list[str] = []
    for guids in slices([*doomed], _OBJECTS_PER_SLICE * 10):
        for entry in filter(None, map(store.alive, guids)):
            children = store.tree.children_by_name(entry.id).values()
            if any(c.id not in doomed and c.id not in moving for c in children) or any(
                holder.stage is Stage.ALIVE
                and holder.id not in doomed
                and atom.value is not None
                and atom.written not in chosen
                and (holder.id, atom.slot) not in removed
                and not _is_hidden(viewer, holder, atom)
                and atom.at_us > entry.structural(EXISTENCE).at_us
                for holder, atom in store.back_references.atoms_naming(entry.id)
            ):
                spared.append(entry.id)
        yield PAUSE
    for guid in spared:
        if guid in doomed:
            doomed.remove(guid)
            reversal = plan[guid]
            reversal.give_up([e for e in reversal.edits if e.new.attribute == EXISTENCE], IN_USE)
            if (kept := store.alive(guid)) and kept.parent and guid not in moving:
                spared.append(kept.parent)


def leave_dangling(store: Store, reversal: Reversal, plan: dict[str, Reversal]) -> None:
    def is_gone(guid: str) -> bool:
        return store.alive(guid) is None and not (guid in plan and plan[guid].existence == "alive")

    dangling = [
        edit
        for edit in reversal.edits
        if edit.new.is_reference
        and (target := edit.new.value) is not None
        and not (edit.old and edit.old.value == target)
        and is_gone(target)
    ]
    if dangling:
        reversal.give_up(dangling, _TARGET_GONE)
