"""The order of members, other references and deletes, where they take several batches.

What a group gains, its members gain. So whatever takes away goes first, or a run that stops could
give a grant to someone who is to leave the group. But to leave a group under a sign-in policy also
frees someone of it. So all such changes that reach one account are made in one batch.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain

from attrs import Factory, define, evolve

from ud_client.transfer.admissions import Admissions
from ud_client.transfer.catalogue import Catalogue
from ud_client.transfer.links import Link, Links, link_to
from ud_client.transfer.report import Finding, Findings
from ud_client.transfer.snapshot import parent_path
from ud_client.transfer.writes import BATCH_WEIGHT, Edit, Stage, Write
from ud_proto.api.payloads import MAX_BATCH_OPERATIONS
from ud_proto.schema.builtin import RevokedBy

# About 5 MB, which is within what ``sending`` puts in one request.
_MAX_TIED_VALUES = 100_000
_TOO_MANY = (
    "is among more changes to groups under a sign-in policy than one batch holds: "
    "if the run stops among them, it or its members may lack a policy until the next"
)


@define
class _Share:
    """The members that are taken from each of several edits, by the edit's position."""

    members: dict[int, list[Link]] = Factory(dict)

    def take(self, changes: Iterable[tuple[int, Link]]) -> None:
        for position, member in changes:
            self.members.setdefault(position, []).append(member)

    def of(self, edits: Sequence[Edit]) -> list[Write]:
        """Each of the ``edits`` only adds or only removes."""
        return [
            evolve(edits[at], add=some) if edits[at].add else evolve(edits[at], remove=some)
            for at, some in sorted(self.members.items())
        ]


def link_stages(
    admissions: Admissions,
    others: Sequence[Write],
    deletes: Sequence[Write],
    catalogue: Catalogue,
    links: Links,
    findings: Findings,
) -> list[Stage]:
    """``others`` may go in any of the batches. ``deletes`` have children before their parents."""

    def revokes(edit: Edit) -> bool:
        policy = catalogue.definitions[edit.attribute].policy
        return bool(edit.remove) and policy.revoked_by is RevokedBy.REMOVAL

    edits = admissions.links
    whole = [*edits, *others, *deletes]
    if sum(one.weight() for one in whole) < BATCH_WEIGHT:
        return [Stage(whole, independent=False)]
    removing = [evolve(one, add=()) for one in edits if revokes(one)]
    adding = [
        evolve(one, remove=()) if revokes(one) else one
        for one in edits
        if one.add or not revokes(one)
    ]
    leaves, removing = _part(removing, admissions.was_bound)
    joins, adding = _part(adding, admissions.is_bound)
    early, late = _part_deletes(deletes, admissions.was_bound)
    tied, newcomers = _by_account([*leaves, *joins], late, admissions, links, findings)
    return [
        Stage(removing, independent=True),
        Stage([*early, *tied], independent=False),
        Stage([*newcomers, *adding, *others], independent=True),
    ]


def _part(edits: list[Edit], is_bound: Callable[[Link], bool]) -> tuple[list[Edit], list[Edit]]:
    """Those of the members of a group under a policy, and the rest."""
    bound: list[Edit] = []
    rest: list[Edit] = []
    for edit in edits:
        is_of_policy = edit.attribute == "member" and is_bound(link_to(edit.entry))
        (bound if is_of_policy else rest).append(edit)
    return bound, rest


def _part_deletes(
    deletes: Sequence[Write], was_bound: Callable[[Link], bool]
) -> tuple[list[Write], list[Write]]:
    """The rest, and those of groups under a policy and of what holds them."""
    early: list[Write] = []
    late: list[Write] = []
    holding: set[str] = set()
    for write in deletes:
        held = write.entry.held
        assert held
        if held.path in holding or (held.class_ == "group" and was_bound(held.id)):
            late.append(write)
            holding.add(parent_path(held.path))
        else:
            early.append(write)
    return early, late


def _by_account(
    edits: list[Edit],
    deletes: list[Write],
    admissions: Admissions,
    links: Links,
    findings: Findings,
) -> tuple[list[Write], list[Write]]:
    """The same changes, tied into batches, and apart from those, the joins of new users. They can
    wait, as their passwords do.

    A group that joins, leaves or is deleted takes its members along, so all of those changes share
    one batch with their members' own. It goes last, for the members of a dynamic group.
    """
    changes: dict[Link, list[tuple[int, Link]]] = {}
    newcomers, nested = _Share(), _Share()
    for position, edit in enumerate(edits):
        for member in edit.add or edit.remove:
            if member in admissions.new_users:
                newcomers.take([(position, member)])
            else:
                changes.setdefault(member, []).append((position, member))
    held = {one: links.snapshot.get(one) if isinstance(one, str) else None for one in changes}
    groups = {link for link, one in held.items() if one is None or one.class_ == "group"}
    groups.update(link_to(one.entry) for one in deletes)
    shares, size = [_Share()], 0
    for member, its in changes.items():
        if groups and not groups.isdisjoint(admissions.above(member, by_plan=True)):
            nested.take(its)
            continue
        if size and len(shares[-1].members) + (size + len(its)) // 5 + len(its) >= BATCH_WEIGHT:
            shares.append(_Share())
            size = 0
        shares[-1].take(its)
        size += len(its)
    tied: list[Write] = []
    for share in (*shares, nested):
        writes = [*share.of(edits), *(deletes if share is nested else ())]
        members = [*chain.from_iterable(share.members.values())]
        if len(writes) <= MAX_BATCH_OPERATIONS and len(members) <= _MAX_TIED_VALUES:
            tied += [evolve(one, is_tied=at > 0) for at, one in enumerate(writes)]
            continue
        removals = [one for one in writes if not (isinstance(one, Edit) and one.add)]
        tied += [*removals, *(one for one in writes if isinstance(one, Edit) and one.add)]
        at_risk = [one for one in dict.fromkeys(members) if held[one]]
        at_risk += [link_to(one.entry) for one in writes if not isinstance(one, Edit)]
        findings.notes += (Finding(0, links.path_of(one), _TOO_MANY) for one in at_risk)
    return tied, newcomers.of(edits)
