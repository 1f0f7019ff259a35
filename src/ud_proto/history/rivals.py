"""Rivals: writes to one slot whose authors had not seen each other's, found from the events alone.

A merge reports the write that loses. But that report ends with its node if no peer has copied it,
an embedded node's reaches no history, and none is made where both wrote the same.
"""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from itertools import takewhile
from operator import methodcaller
from typing import Final, NamedTuple

from ud_proto.history import keys
from ud_proto.history.archive import History, Selection, read_all
from ud_proto.history.events import Edit, Event, Noted, Written, topic_of
from ud_proto.history.recording import Omissions
from ud_proto.history.undo_plan import same_content
from ud_proto.merge import Atom, Slot, knows_write
from ud_proto.steps import Steps, slices
from ud_proto.store.effects import INCREMENTING, LostIncrement, LostWrite, Overruled
from ud_proto.store.journal import UNSENT
from ud_proto.store.knobs import Windows, windows
from ud_proto.store.store import Store

_KEYS_PER_READ: Final = 1_000


class RivalRules(NamedTuple):
    """What the search needs to know of the domain."""

    windows: Windows
    # By GUID, whether each secret attribute takes one value. Their values are all empty here, and
    # any other value that is withheld is left out.
    secrets: Mapping[str, bool]
    forked: Container[str] = ()  # the invocations in which one USN can name two writes

    @classmethod
    def of(cls, store: Store) -> "RivalRules":
        definitions = filter(None, map(store.schema.attributes.get, Omissions.of(store).secret))
        secrets = {one.id: one.single_valued for one in definitions}
        return cls(windows(store), secrets, frozenset(store.state.forked))


def places_of_rivals(events: Iterable[Event]) -> dict[int, int]:
    """Where any rival of these events is filed: by key, the time after which to look."""
    places: dict[int, int] = {}
    for event in events:
        if type(event) is Written and not event.creates:
            for edit in event.edits:
                # One member's events are far fewer than its group's.
                member = edit.new.is_reference and edit.new.key
                key = keys.mentions_of(member) if member else keys.changes_to(event.object)
                after_us = edit.old.at_us if edit.old else event.created_us
                places[key] = min(after_us, places.get(key, after_us))
    return places


def passed_over(events: Iterable[Event], rules: RivalRules) -> Iterator[LostWrite]:
    """Each write that none replaced, with the first that beat it without having seen it."""
    return (lost for lost, _ in _rivalries(events, rules))


def unreported(
    events: Iterable[Event], rules: RivalRules, note_of: Callable[[int], Noted | None]
) -> list[LostWrite] | None:
    """The writes that were lost to something else, with no report. None if no write has a rival.

    ``note_of`` gives the journal's entry for a topic.
    """
    rivalries, found = [*_rivalries(events, rules)], []
    for lost, edits in rivalries:
        loser, note = lost.loser, note_of(topic_of(lost))
        if note is None and (
            _may_differ(loser, lost.winner, rules) or isinstance(lost, LostIncrement)
        ):
            found.append(lost)
            continue
        unaware = _unaware_of(loser, edits, rules) if loser.restricts else []
        if note is not None:
            # Until a fork is found, a merge takes a writer to have heard of both its branches.
            if loser.origin in rules.forked and not note.alarm and unaware[1:]:
                found.append(Overruled(lost.object, loser, unaware[-1]))
        elif overruling := next((one for one in unaware if _may_differ(loser, one, rules)), None):
            # A merge names the equal write, which by then stood for both.
            equals = unaware[: unaware.index(overruling)]
            if not any(note_of(topic_of(LostWrite(lost.object, e, overruling))) for e in equals):
                found.append(LostWrite(lost.object, loser, overruling))
    return found if rivalries else None


def _rivalries(
    events: Iterable[Event], rules: RivalRules
) -> Iterator[tuple[LostWrite, list[Edit]]]:
    """What ``passed_over`` gives, each with all the edits of its slot, the greatest first."""
    slots: dict[tuple[str, Slot], list[Edit]] = defaultdict(list)
    increments: set[tuple[int, str]] = set()
    deleted: set[str] = set()
    for event in events:
        if type(event) is Written:
            if event.author.action == INCREMENTING:
                increments.add(event.written)
            if (existence := event.existence) and existence.new.value != "alive":
                deleted.add(event.object)
            for edit in event.edits:
                # An erasure takes the keys of a set, and nothing then tells its values apart.
                is_single = rules.secrets.get(edit.new.attribute)
                if not edit.withheld or is_single == (edit.new.key is None):
                    slots[event.object, edit.new.slot].append(edit)
    for (guid, _), edits in slots.items():
        replaced = {edit.old.stamp for edit in edits if edit.old}
        greater: list[Edit] = []
        edits.sort(key=lambda edit: edit.new.stamp, reverse=True)
        for edit in edits:
            while greater and _may_follow(greater[-1], edit.new, rules.windows, guid in deleted):
                greater.pop()
            if greater and edit.new.stamp not in replaced:
                is_increment = edit.new.written in increments and _is_number(edit.new)
                kind = LostIncrement if is_increment else LostWrite
                yield kind(guid, edit.new, greater[-1].new), edits
            greater.append(edit)


def _may_differ(loser: Atom, winner: Atom | None, rules: RivalRules) -> bool:
    is_secret = loser.attribute in rules.secrets and loser.value is not None
    return is_secret or not same_content(loser, winner)


def _unaware_of(loser: Atom, edits: list[Edit], rules: RivalRules) -> list[Atom]:
    """The writes above one that limited access, in order, until one that had heard of it."""
    twins = [e for e in edits if (e.new.origin, e.new.cert_usn) == (loser.origin, loser.cert_usn)]

    def is_unaware(edit: Edit) -> bool:
        heard = dict(edit.old.absorbed or ()) if edit.old else {}
        if loser.origin in rules.forked:
            # A later USN may be of the other branch, and so may this one if both used it here.
            return heard.get(loser.origin) != loser.cert_usn or len(twins) > 1
        return not knows_write(heard, loser)

    above = (edit for edit in reversed(edits) if edit.new.stamp > loser.stamp)
    return [edit.new for edit in takewhile(is_unaware, above)]


def standing_at(
    history: History, store: Store, later: Iterable[Written], at_us: int
) -> Steps[list[LostWrite]]:
    """The writes made by then which one of the ``later`` ones has since passed over."""
    found, rules = [], RivalRules(windows(store), {})
    for some in slices([*places_of_rivals(later)], _KEYS_PER_READ):
        for key, after_us in (yield from history.read(methodcaller("contested", some))).items():
            events = yield from read_all(history, Selection([key], after_us + 1))
            for lost in passed_over(events, rules):
                if lost.winner and lost.loser.at_us <= at_us < lost.winner.at_us:
                    note = yield from history.read(methodcaller("note", topic_of(lost)))
                    found += [] if note and note.kind == UNSENT else [lost]
    return found


def _is_number(atom: Atom) -> bool:
    """The write that holds an increment may change other attributes too."""
    return (atom.value or "").removeprefix("-").isdigit()


def _may_follow(edit: Edit, atom: Atom, ages: Windows, was_deleted: bool) -> bool:
    """A write to an empty slot starts above the versions that its node has forgotten.

    So does any later one whose version is a time, but forgetting takes a long while. A value is
    forgotten only when its object hardens, or when the object that it refers to is purged. Nobody
    can then add that object to the set again.
    """
    if edit.old:
        return edit.old.stamp >= atom.stamp
    if atom.value is not None and was_deleted:
        kept_us = ages.restore_us
    elif atom.value is None or (atom.is_reference and atom.value != edit.new.value):
        kept_us = ages.purge_us
    else:
        return False
    return edit.new.version > atom.version and edit.new.at_us - atom.at_us >= kept_us
