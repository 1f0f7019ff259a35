"""Keeping a parent that a file only implies from being a group, user or computer of that name.

Whoever may write such an object could reset the passwords of all who were put under it, and
departments are often named like groups.
"""

from collections.abc import Iterable, Iterator
from itertools import count

from ud_client.transfer.lookups import Lookups
from ud_client.transfer.relocation import with_label
from ud_client.transfer.report import Findings
from ud_client.transfer.rows import Row
from ud_client.transfer.snapshot import is_within
from ud_client.transfer.tree import Entry, rdn_key
from ud_proto.api.payloads import SearchHit
from ud_proto.naming import Rdn, fold
from ud_proto.naming.ldap_dns import UNTYPED
from ud_proto.schema.ldap_classes import UNIT
from ud_proto.search.exact_rdns import names_for

_NO_CONTAINERS = ("group", "user", "computer")


def is_implied(entry: Entry) -> bool:
    return bool(entry.children) and not (entry.record or entry.changes or entry.deleted_at)


def keep_substitute(entry: Entry, found: SearchHit | None, lookups: Lookups) -> None:
    """Go on with the OU of an earlier run, even if its plain name has become free.

    ``found`` has that name. The OU for a DN needs none of this, as it keeps its exact RDN.
    """
    if entry.rdn.type == UNTYPED and (found is None or _is_mistaken(entry, found, lookups)):
        name = _substitute(entry, lookups)
        if lookups.child(entry.parent_held(), name):
            entry.name = name


def separate_parents(implied: Iterable[Entry], lookups: Lookups, findings: Findings) -> None:
    """After matching, so that those whom an earlier run put under such an object are found."""
    for entry in implied:
        if (found := entry.held) and not entry.record and _is_mistaken(entry, found, lookups):
            entry.name = _substitute(entry, lookups)
            _make_new(entry)
            reason = f"becomes the OU {entry.path()}, since {found.path} is a {found.class_}"
            findings.renamed.append(entry.finding(reason))


def note_given_parent(entry: Entry, findings: Findings) -> None:
    """A row may have a department's name by chance, as a shared account has."""
    record = entry.record
    if entry.class_ in _NO_CONTAINERS and isinstance(record, Row) and not record.is_exported:
        reason = f"is a {entry.class_} with rows under it, so rights on it also cover those"
        findings.notes.append(entry.finding(reason))


def _is_mistaken(entry: Entry, found: SearchHit, lookups: Lookups) -> bool:
    if found.class_ not in _NO_CONTAINERS:
        return False
    if entry.rdn.type != UNTYPED:
        return not lookups.may_have(found, entry.rdn)
    # Our export of some objects has their true paths, and may lack their parents.
    return not any(
        isinstance(one.record, Row)
        and one.record.is_exported
        and one.held
        and is_within(one.held.path, found.path)
        for one in _below(entry)
    )


def _below(entry: Entry) -> Iterator[Entry]:
    for child in (entry.children or {}).values():
        yield child
        yield from _below(child)


def _substitute(entry: Entry, lookups: Lookups) -> str:
    """The first that the file does not use, and that is free or, for a path, an OU's."""
    assert entry.parent and entry.parent.children
    is_path, siblings = entry.rdn.type == UNTYPED, entry.parent.children
    for name in _names(entry):
        held = lookups.child(entry.parent.held, name)
        is_usable = held is None or (is_path and held.class_ == UNIT)
        if is_usable and not _is_used(name, entry, siblings):
            return name
    raise AssertionError("the names have no end")


def _is_used(name: str, entry: Entry, siblings: dict[str, Entry]) -> bool:
    if entry.rdn.type == UNTYPED:
        return rdn_key(Rdn(UNTYPED, name)) in siblings
    return any(fold(one.name) == fold(name) for one in siblings.values())


def _names(entry: Entry) -> Iterator[str]:
    yield from [with_label(entry.name, "ou")] if entry.rdn.type == UNTYPED else names_for(entry.rdn)
    yield from (with_label(entry.name, f"{number} ou") for number in count(2))


def _make_new(entry: Entry) -> None:
    """So too the OUs that are implied below it, or they would keep their people where they are."""
    entry.held, entry.guid, entry.class_ = None, None, UNIT
    for child in (entry.children or {}).values():
        if is_implied(child):
            _make_new(child)
