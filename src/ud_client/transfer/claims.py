"""Logins, handles and POSIX ids: each may have one holder once the import is done."""

from ud_client.transfer.catalogue import Catalogue
from ud_client.transfer.desired_state import DesiredEntry
from ud_client.transfer.links import Link, link_to
from ud_client.transfer.report import Findings
from ud_client.transfer.snapshot import Snapshot
from ud_client.transfer.tree import Entry
from ud_proto.errors import SyntaxViolation
from ud_proto.naming import fold
from ud_proto.schema.policies import POLICIES, UNIQUE
from ud_proto.schema.shared_names import short_name


def check_claims(
    desired: list[DesiredEntry],
    catalogue: Catalogue,
    snapshot: Snapshot,
    update: bool,
    findings: Findings,
) -> dict[str, Link]:
    """Returns the holder of each folded login."""
    _check_values(desired, findings)
    claiming = [
        one for one in desired if one.entry.deleted_at or not one.values.keys().isdisjoint(UNIQUE)
    ]
    holders = {name: _holders(name, claiming, snapshot, update, findings) for name in UNIQUE}
    return {
        login: link_to(holder) if isinstance(holder, Entry) else holder
        for login, holder in holders[catalogue.wire_name("uid")].items()
    }


def _check_values(desired: list[DesiredEntry], findings: Findings) -> None:
    """The checks of other built-ins, such as SSH keys, which would stop an import halfway."""
    checks = {name: p.check for name, p in POLICIES.items() if p.check and not p.unique}
    for one in desired:
        held = one.entry.held.attributes if one.entry.held else {}
        for name in sorted(one.values.keys() & checks.keys()):
            for value in set(one.values[name]).difference(held.get(name, ())):
                try:
                    checks[name](value)
                except SyntaxViolation as error:
                    findings.problems.append(one.entry.finding(str(error), short_name(name)))


def _holders(
    name: str, desired: list[DesiredEntry], snapshot: Snapshot, update: bool, findings: Findings
) -> dict[str, Entry | str]:
    holders: dict[str, Entry | str] = {
        fold(value): held.id
        for held in snapshot.objects.values()
        for value in held.attributes.get(name, ())
        if POLICIES[name].claims(held.class_)
    }
    concerned = [one for one in desired if name in one.values or one.entry.deleted_at]
    # In the order of the writes, since a file may free a value and then use it.
    for one in sorted(concerned, key=lambda one: one.entry.deleted_at or one.entry.last_line()):
        entry = one.entry
        if not POLICIES[name].claims(entry.class_):
            continue
        if entry.held and name in entry.held.attributes:
            if not (update or entry.deleted_at or name in one.replaced):
                continue
            holders.pop(fold(entry.held.attributes[name][0]), None)
        for value in () if entry.deleted_at else one.values[name]:
            holder = holders.setdefault(fold(value), entry)
            if problem := _problem(name, value, None if holder is entry else holder, snapshot):
                findings.problems.append(entry.finding(problem, short_name(name)))
    return holders


def _problem(name: str, value: str, rival: Entry | str | None, snapshot: Snapshot) -> str | None:
    if rival is not None:
        where = (
            f"line {rival.finding('').line}"
            if isinstance(rival, Entry)
            else snapshot.objects[rival].path
        )
        return f"{where} has the {short_name(name)} {value!r} already"
    try:
        if check := POLICIES[name].check:
            check(value)
    except SyntaxViolation as error:
        return str(error)
    return None
