"""Which writes take access away. Such a write is called a revocation.

It raises the leading field of its stamp, which every other write copies. So it beats each
concurrent write to its atom, unless that one follows a later revocation.
"""

from ud_proto.access.effective_grants import FOREVER_US
from ud_proto.access.principals import login_of
from ud_proto.merge import EXISTENCE, Atom
from ud_proto.schema.builtin import RevokedBy
from ud_proto.store.entry import Entry
from ud_proto.store.hardening import may_be_erased_value
from ud_proto.store.store import Store
from ud_proto.syntax import parse_timestamp


def revocations_win(store: Store) -> bool:
    """False in a bare domain, whose stamps are the specification's alone."""
    return not store.is_bare


def is_revocation(rule: RevokedBy | None, atom: Atom, previous: Atom | None, own: bool) -> bool:
    """``own`` says that an account is writing to itself. A repeat of a revocation is one too."""
    match rule:
        case RevokedBy.REMOVAL:
            return atom.value is None
        case RevokedBy.TRUE:
            return atom.value == "true"
        case RevokedBy.FALSE:
            return atom.value == "false"
        case RevokedBy.EARLIER_TIME:
            replaced_us = _time_us(previous.value if previous else None)
            return atom.value is not None and _time_us(atom.value) <= max(replaced_us, atom.at_us)
        case RevokedBy.LATER_TIME:
            replaced_us = _start_us(previous.value if previous else None)
            return _start_us(atom.value) >= max(replaced_us, atom.at_us)
        case RevokedBy.SOMEONE_ELSE:
            return not own
    return False


def shortens_expiry(store: Store, atom: Atom, previous: Atom | None) -> bool:
    """No revocation, since it must not bring back a value that was removed meanwhile."""
    return _expiry_us(store, atom) < (_expiry_us(store, previous) if previous else FOREVER_US)


def can_act(store: Store, entry: Entry) -> bool:
    """Whether it is a user, a group or a machine, so that its deletion is a revocation."""
    ids = store.ids
    classes = ids["user"], ids["group"], ids["computer"]
    return entry.class_id in classes or login_of(store, entry) is not None


def is_revocable(store: Store, atom: Atom) -> bool:
    """Whether it is a value that a revocation could replace, such as a grant."""
    definition = store.schema.attributes.get(atom.attribute)
    return atom.value is not None and bool(definition and definition.policy.revoked_by)


def loss_gives_access(store: Store, entry: Entry, loser: Atom, winner: Atom) -> bool:
    """Whether a write that limited access has lost to one that does not limit it as much.

    Release 0.1.0 marked no write, but most revocations can be told by their values.
    """
    if loser.attribute == EXISTENCE:
        revoked = loser.restricts or (loser.value != "alive" and can_act(store, entry))
        return revoked and winner.value == "alive"
    definition = store.schema.attributes.get(loser.attribute)
    rule = definition.policy.revoked_by if definition else None
    if winner.value is None and rule in (RevokedBy.REMOVAL, RevokedBy.SOMEONE_ELSE):
        # A restore can bring the value back, and the loser may be all that is left of a reset.
        return may_be_erased_value(winner) and (loser.restricts or loser.value is None)
    if rule is RevokedBy.EARLIER_TIME:
        return (loser.restricts or not loser.revocation) and _time_us(winner.value) > _time_us(
            loser.value
        )
    if rule is RevokedBy.LATER_TIME:
        return loser.restricts and _start_us(winner.value) < _start_us(loser.value)
    if rule is RevokedBy.REMOVAL and loser.value is not None:
        return loser.restricts and _expiry_us(store, winner) > _expiry_us(store, loser)
    return loser.restricts or is_revocation(rule, loser, None, own=loser.value is not None)


def _time_us(text: str | None) -> int:
    return FOREVER_US if text is None else parse_timestamp(text)


def _start_us(text: str | None) -> int:
    return 0 if text is None else parse_timestamp(text)


def _expiry_us(store: Store, atom: Atom) -> int:
    return min(map(_time_us, (atom.meta or {}).get(store.ids["expiry"], ())), default=FOREVER_US)
