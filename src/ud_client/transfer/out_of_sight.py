"""The objects and groups of a source that a delegate cannot see, and so cannot put right."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import product

from ud_client.calls import fetch
from ud_client.transfer.identity import Identity, Key
from ud_client.transfer.links import Links
from ud_client.transfer.memberships import Cells, between_commas
from ud_client.transfer.options import Options
from ud_client.transfer.report import Finding, Findings
from ud_client.transfer.source import Source
from ud_client.transfer.tree import Entry
from ud_proto.api.payloads.imports import UnseenGroup, UnseenReply, UnseenRequest
from ud_proto.errors import Forbidden, InvalidName
from ud_proto.naming import fold, parse_dn

_REMEDY = "someone who can see all of the source must run this import"


def check_out_of_sight(
    entries: list[Entry],
    cells: Cells,
    identity: Identity,
    source: Source,
    links: Links,
    options: Options,
    findings: Findings,
) -> None:
    """Takes the names of unseen groups out of ``cells``, or a namesake would get their members."""
    lookups = links.snapshot
    if not source.stored or lookups.at("/"):
        return
    rows = [one for one in entries[1:] if one.record and not one.is_left_alone]
    joiners = _joiners(rows, identity)
    if not (options.sync or cells or joiners):
        return
    names = {one for cell in cells.values() for one in cell}
    names |= {
        part
        for name in names
        if not links.find_group(name, source.groups)
        for part in between_commas(name)
    }
    asked = {
        one: _first_value(one)
        for one in names
        if links.find_group(one, source.groups) not in source.groups
    }
    request = UnseenRequest(str(entries[0].guid), source.name, sorted({*asked.values()}))
    for entry, key in joiners.items():
        for name in key.attributes:
            request.new_keys.setdefault(name, []).extend(key.given(entry))
    try:
        unseen = lookups.client.run(fetch(UnseenReply, "POST", "/api/import/unseen", request))
    except Forbidden as error:
        findings.note(f"what is out of your sight has not been checked: {error}")
        return
    findings.refusals += _second_accounts(joiners, unseen.taken_keys, source)
    # With ``keep`` the absent do not matter, but a row that seems new may be one of these.
    if (
        options.sync
        and unseen.objects
        and (options.absent != "keep" or not all(one.held for one in rows))
    ):
        reason = (
            f"{unseen.objects:,} of the enabled users and other objects of the source "
            f"{source.name} {'is' if unseen.objects == 1 else 'are'} out of your sight, "
            f"and may keep access that the file ends: {_REMEDY}, "
            "and move back whatever stays in the file"
        )
        findings.refusals.append(Finding(0, "", reason))
    meaning = {name: group for group in unseen.groups for name in group.names}
    meant = {name: meaning[one] for name, one in asked.items() if one in meaning}
    findings.refusals += _differences(rows, cells, meant, unseen.groups, source, options)


def _joiners(rows: list[Entry], identity: Identity) -> dict[Entry, Key]:
    """The users that are to be created, each with the first key that is its own."""
    joiners: dict[Entry, Key] = {}
    for entry in rows:
        for key in identity.keys if entry.class_ == "user" and not entry.held else ():
            if not identity.shared_values(key).issuperset(map(fold, key.given(entry))):
                joiners[entry] = key
                break
    return joiners


def _second_accounts(
    joiners: dict[Entry, Key], taken_keys: dict[str, list[str]], source: Source
) -> Iterator[Finding]:
    taken = {(name, value) for name, values in taken_keys.items() for value in values}
    for entry, key in joiners.items() if taken else ():
        if not taken.isdisjoint(product(key.attributes, key.given(entry))):
            yield entry.finding(
                f"has the {key.word} of someone from the source {source.name} who is out of your "
                "sight: drop the row, or have an admin move them back"
            )


def _differences(
    rows: list[Entry],
    cells: Cells,
    meant: dict[str, UnseenGroup],
    groups: list[UnseenGroup],
    source: Source,
    options: Options,
) -> Iterator[Finding]:
    held_in: dict[str | None, set[int]] = {}
    for group in groups:
        for guid in group.members:
            held_in.setdefault(guid, set()).add(id(group))
    for entry in rows if groups else ():
        named = _take_names(cells.get(entry, []), meant)
        present = held_in.get(entry.guid, set())
        for name in named:
            if id(meant[name]) not in present:
                yield entry.finding(f"is to join {name}, which is out of your sight: {_REMEDY}")
        leaves_others = options.sync or (options.update and entry in cells)
        if leaves_others and present.difference(id(meant[name]) for name in named):
            yield entry.finding(
                f"stays in a group that the source {source.name} has named and this row does not. "
                f"It is out of your sight: {_REMEDY}"
            )


def _take_names(cell: list[str], meant: dict[str, UnseenGroup]) -> list[str]:
    taken: list[str] = []
    kept: list[str] = []
    for name in cell:
        parts = [name] if name in meant else between_commas(name)
        found = [one for one in parts if one in meant]
        taken += found
        if rest := ", ".join(one for one in parts if one not in meant) if found else name:
            kept.append(rest)
    cell[:] = kept
    return taken


def _first_value(name: str) -> str:
    """A DN goes by the group's own name."""
    with suppress(InvalidName):
        if "=" in name and not name.startswith("/"):
            return parse_dn(name)[0].value
    return name
