"""A spreadsheet's groups column, as changes to those groups."""

from collections.abc import Iterator
from functools import cache, partial

from msgspec.structs import replace

from ud_client.transfer.desired_state import DesiredEntry
from ud_client.transfer.foreign import GROUPS_TYPE
from ud_client.transfer.links import Link, Links, link_to
from ud_client.transfer.options import Options
from ud_client.transfer.planned_policies import PlannedPolicies
from ud_client.transfer.report import Findings
from ud_client.transfer.rows import Row
from ud_client.transfer.source import Source
from ud_client.transfer.tree import Entry
from ud_client.transfer.writes import Edit, edits
from ud_proto.api.payloads import SearchHit
from ud_proto.naming import fold

# The names in each row's cell.
Cells = dict[Entry, list[str]]


def take_cells(entries: list[Entry]) -> Cells:
    """They leave the records, since they are no values of the rows' own."""
    return {
        entry: [*map(str, entry.record.attributes.pop(GROUPS_TYPE, ()))]
        for entry in entries
        if isinstance(entry.record, Row)
        and (GROUPS_TYPE in entry.record.attributes or GROUPS_TYPE in entry.record.blank)
    }


def possible_names(cells: Cells) -> set[str]:
    """Of all the groups that the cells may mean, folded."""
    names = {name for names in cells.values() for name in names}
    return {fold(one) for name in names for one in (name, *between_commas(name))}


def group_edits(
    cells: Cells,
    desired: list[DesiredEntry],
    unchanged: list[Entry],
    links: Links,
    source: Source,
    options: Options,
    findings: Findings,
) -> Iterator[Edit]:
    """A group whose members the file lists gets them in its ``links`` instead. ``unchanged`` are
    the users of a sync who are not among ``desired``.

    An update takes a row out of every group that its cell leaves out. A sync takes it out only of
    those that the source has ever named, so that groups which are kept by hand stay as they are.
    """
    if not (cells or (options.sync and source.groups)):
        return
    joining, unclear = _members_by_group(cells, links, source, options, findings)
    source.groups.update(joining)
    rows = {link_to(one.entry): one for one in desired if one.entry.record}
    speaking = {one.guid: one for one in cells if one.held and one.guid}
    if options.sync:
        speaking = {str(one.entry.guid): one.entry for one in rows.values() if one.entry.held}
        speaking |= {str(one.guid): one for one in unchanged}
        groups = [*source.groups]
    elif options.update:
        held_in = (group for guid in speaking for group in links.snapshot.holders("member", guid))
        groups = [*dict.fromkeys([*joining, *(group.id for group in held_in)])]
    else:
        groups, speaking, unclear = [*joining], {}, {}
    for group in sorted(groups, key=links.path_of):
        members = joining.get(group, {})
        row, held = rows.get(group), links.snapshot.get(group) if isinstance(group, str) else None
        if held and unclear and not links.is_deleted(group):
            members = members | _kept_under_policy(held, members, unclear, links, findings)
        if row and (held is None or "member" in row.links):
            if members:
                row.links["member"] = [*dict.fromkeys([*row.links.get("member", ()), *members])]
        elif held and held.class_ == "group" and not links.is_deleted(group):
            yield from _edits(held, members, speaking)


def _members_by_group(
    cells: Cells, links: Links, source: Source, options: Options, findings: Findings
) -> tuple[dict[Link, dict[Link, Entry]], dict[Link, Entry]]:
    """Also the rows whose cells have a name that means no one group."""
    joining: dict[Link, dict[Link, Entry]] = {}
    unclear: dict[Link, Entry] = {}
    find_group = cache(partial(links.find_group, named_before=source.groups))

    @cache
    def members(group: Link) -> set[str]:
        held = links.snapshot.get(group) if isinstance(group, str) else None
        return set(held.attributes.get("member", ()) if held else ())

    def meant_by_list(entry: Entry, name: str) -> list[Link]:
        """Unless each part is a group it may be one name, which gives and takes nothing."""
        parts = [*map(find_group, between_commas(name))]
        groups = [*filter(None, parts)]
        if parts and all(parts):
            for group in groups:
                if entry.guid not in members(group):
                    reason = f"joins {links.path_of(group)}, as {name!r} is read as several groups"
                    findings.notes.append(entry.finding(reason))
            return groups
        unclear[link_to(entry)] = entry
        at_stake = (one for one in groups if options.update or one in source.groups)
        kept = [one for one in at_stake if entry.guid in members(one)]
        stays = f", and it stays in {', '.join(map(links.path_of, kept))}" if kept else ""
        findings.left_out.append(entry.finding(f"group {name}: no one group is named so{stays}"))
        return kept

    for entry, names in cells.items():
        for name in () if entry.is_left_alone else names:
            if group := find_group(name):
                joining.setdefault(group, {})[link_to(entry)] = entry
            else:
                for group in meant_by_list(entry, name):
                    joining.setdefault(group, {})[link_to(entry)] = entry
    return joining, unclear


def _kept_under_policy(
    group: SearchHit,
    members: dict[Link, Entry],
    unclear: dict[Link, Entry],
    links: Links,
    findings: Findings,
) -> dict[Link, Entry]:
    """The name may be this group's old one, or mistyped, and to leave would lift its rules."""
    present = group.attributes.get("member", ())
    kept: dict[Link, Entry] = {
        one: unclear[one] for one in present if one in unclear and one not in members
    }
    if not (kept and PlannedPolicies((), links.snapshot).binds(group.id)):
        return {}
    reason = (
        f"stays in {group.path}, with its sign-in policy and its rights, "
        "until each name in its groups cell means one group"
    )
    findings.notes += (entry.finding(reason) for entry in kept.values())
    return kept


def between_commas(name: str) -> list[str]:
    """None of a DN, whose commas are its own."""
    is_list = "," in name and "=" not in name
    return [*filter(None, map(str.strip, name.split(",")))] if is_list else []


def _edits(
    group: SearchHit, members: dict[Link, Entry], speaking: dict[str, Entry]
) -> Iterator[Edit]:
    present = group.attributes.get("member", [])
    has = set(present)
    add = [member for member in members if member not in has]
    remove = [guid for guid in present if guid in speaking and guid not in members]
    if add or remove:
        # A refusal is blamed on the first of the rows.
        row = members[add[0]] if add else speaking[remove[0]]
        yield from edits(
            replace(row, guid=group.id, held=group), row.line, "member", add, remove, {}
        )
