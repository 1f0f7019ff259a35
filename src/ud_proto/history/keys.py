"""The keys under which an archive files each write, so that a question reads only its answer."""

from collections.abc import Sequence
from functools import lru_cache

from ud_proto.history.events import Attempted, Edit, Event, Noted, Written, fingerprint
from ud_proto.merge import PLACEMENT, Atom, split_placement
from ud_proto.naming import fold

_GUID_CHARS = 36


def changes_to(guid: str) -> int:
    return fingerprint("object", guid)


def mentions_of(guid: str) -> int:
    """References to an object, moves into and out of it, and the deaths of its members."""
    return fingerprint("named", guid)


def departures_from(parent: str, name: str) -> int:
    """The moves and renames by which an object gave up this name."""
    return fingerprint("name", parent, fold(name))


@lru_cache
def by_actor(account: str) -> int:
    return fingerprint("actor", account)


@lru_cache
def in_unit(unit: str) -> int:
    return fingerprint("unit", unit)


def sign_ins_of(account: str) -> int:
    return fingerprint("sign-in", account)


def about(guid: str) -> tuple[int, int, int]:
    """The keys of all the events that an object's erasure can change."""
    return changes_to(guid), mentions_of(guid), sign_ins_of(guid)


def named_by(atom: Atom) -> list[str]:
    """The objects that an atom may refer to, in its value or its metadata."""
    named = [target] if (target := atom.target) else []
    if atom.meta:
        named += [v for values in atom.meta.values() for v in values if len(v) == _GUID_CHARS]
    return named


def named_in(edit: Edit, creates: bool) -> Sequence[str]:
    """The other objects that an edit is about: those referred to, or both ends of a move."""
    new, old = edit.new, edit.old
    if new.is_reference or new.meta or (old and old.meta):
        return named_by(new) + (named_by(old) if old else [])
    if new.attribute == PLACEMENT and not creates:
        return [split_placement(atom)[0] or "" for atom in (new, old) if atom]
    return ()


def keys_of(event: Event) -> set[int]:
    if type(event) is Written:
        return _keys_of_write(event)
    if type(event) is Noted:
        return {*map(mentions_of, event.objects)}
    if type(event) is Attempted and event.attempts.account:
        return {sign_ins_of(event.attempts.account)}
    return set()


def _keys_of_write(event: Written) -> set[int]:
    keys = {changes_to(event.object), by_actor(event.author.account)}
    if event.author.unit:
        keys.add(in_unit(event.author.unit))
    named = [*event.groups]
    for edit in event.edits:
        new, old = edit.new, edit.old
        if new.attribute == PLACEMENT:
            named += named_in(edit, event.creates)
            if old:
                parent, name = split_placement(old)
                keys.add(departures_from(parent or "", name))
        elif new.is_reference or new.meta or (old and old.meta):  # few are, so few need the call
            named += named_in(edit, creates=False)
    if named:
        keys.update(map(mentions_of, {*named}))
    return keys
