"""Keeping a sync from giving groups and grants to a user whom an admin disabled or offboarded.

Groups under a sign-in policy are the exception. The user can be enabled and given a password at any
time, and would be free of that policy until the next sync.
"""

from collections.abc import Sequence
from functools import cache

from attrs import evolve

from ud_client.transfer.links import Link, Links, link_to
from ud_client.transfer.planned_policies import PlannedPolicies
from ud_client.transfer.report import Finding, Findings
from ud_client.transfer.writes import Edit, Write
from ud_proto.schema.policies import GRANT_LEVELS
from ud_proto.schema.standard import DISABLED, DISABLED_BY_IMPORT


def without_gains(
    edits: list[Edit], others: Sequence[Write], links: Links, findings: Findings
) -> list[Edit]:
    """``edits`` are a plan's edits of references, and ``others`` the rest of its writes."""

    def is_disabled_here(link: Link) -> bool:
        held = links.snapshot.get(link) if isinstance(link, str) else None
        values = held.attributes if held else {}
        return values.get(DISABLED) == ["true"] and DISABLED_BY_IMPORT not in values

    policies = cache(lambda: PlannedPolicies([*others, *edits], links.snapshot))
    kept: list[Edit] = []
    for edit in edits:
        name, held = edit.attribute, edit.entry.held
        gives_access = name == "member" or name in GRANT_LEVELS
        if users := {*filter(is_disabled_here, edit.add)} if gives_access else set():
            # To add a value again only sets when it ends.
            users.difference_update(held.attributes.get(name, ()) if held else ())
            path = links.path_of(edit.entry)
            if name == "member" and policies().binds(link_to(edit.entry)):
                reason = f"but joins {path}, so that its sign-in policy binds it if it is enabled"
            else:
                reason = f"so it is not made {name} of {path} until it is enabled"
                edit = evolve(edit, add=[one for one in edit.add if one not in users])
            for user in sorted(map(links.path_of, users)):
                findings.notes.append(Finding(0, user, f"was disabled here, {reason}"))
        if edit.add or edit.remove:
            kept.append(edit)
    return kept
