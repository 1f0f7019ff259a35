"""The order of members and other references, where they take several batches.

What a group gains, its members gain. So removals go first, or a run that stops could give a grant
to someone who is to leave the group. But whoever leaves one sign-in policy for another joins first.
"""

from collections.abc import Callable, Sequence

from attrs import evolve

from ud_client.transfer.admissions import Admissions
from ud_client.transfer.catalogue import Catalogue
from ud_client.transfer.links import Link, link_to
from ud_client.transfer.writes import BATCH_WEIGHT, Edit, Stage, Write
from ud_proto.schema.builtin import RevokedBy


def link_stages(
    admissions: Admissions, others: Sequence[Write], catalogue: Catalogue
) -> list[Stage]:
    """``others`` may go in any of the batches."""

    def revokes(edit: Edit) -> bool:
        policy = catalogue.definitions[edit.attribute].policy
        return bool(edit.remove) and policy.revoked_by is RevokedBy.REMOVAL

    links = admissions.links
    whole = [*links, *others]
    if not any(map(revokes, links)) or sum(one.weight() for one in whole) < BATCH_WEIGHT:
        return [Stage(whole, independent=True)]
    removing = [evolve(one, add=()) for one in links if revokes(one)]
    adding = [
        evolve(one, remove=()) if revokes(one) else one
        for one in links
        if one.add or not revokes(one)
    ]
    leaves, removing = _part(removing, admissions.was_bound)
    joins, adding = _part(adding, admissions.is_bound) if leaves else ([], adding)
    return [
        Stage(removing, independent=True),
        Stage([*joins, *leaves], independent=not joins),  # in one batch, if they fit
        Stage([*adding, *others], independent=True),
    ]


def _part(edits: list[Edit], is_bound: Callable[[Link], bool]) -> tuple[list[Edit], list[Edit]]:
    """Those of the members of a group under a policy, and the rest."""
    bound: list[Edit] = []
    rest: list[Edit] = []
    for edit in edits:
        is_of_policy = edit.attribute == "member" and is_bound(link_to(edit.entry))
        (bound if is_of_policy else rest).append(edit)
    return bound, rest
