"""The words of a refusal under the no-climbing rules: what is wrong, and whom to ask.

They name nothing that the caller could not read for itself.
"""

from collections.abc import Sequence
from typing import Final

from ud_proto.access.effective_grants import EffectiveGrants, Grant, lasts_until
from ud_proto.access.rights import Rights
from ud_proto.errors import Forbidden
from ud_proto.schema.levels import ROLE_NAMES, Level
from ud_proto.schema.policies import GRANT_ATTRIBUTES
from ud_proto.store.entry import Entry

_MOST_NAMED: Final = 3


def whom_to_ask(rights: Rights) -> str:
    """Names admins only to a caller that can read the root, where they are listed."""
    if rights.root_level is Level.ADMIN:
        return "Sign in, or use a key with the admin scope."
    store, paths = rights.store, []
    if rights.reads_all:
        root = store.entries[store.state.domain_id]
        for atom in root.references(store.ids[GRANT_ATTRIBUTES[Level.ADMIN]]).values():
            if (admin := store.alive(atom.value or "")) and lasts_until(store, atom) > rights.at_us:
                paths.append(store.tree.path(admin))
    named = f": {', '.join(sorted(paths)[:_MOST_NAMED])}" if paths else ""
    return f"Ask an admin of the whole directory{named}."


def climbing(rights: Rights, wrong: str) -> Forbidden:
    return Forbidden(f"{wrong}. {whom_to_ask(rights)}")


def outranked(rights: Rights, held: EffectiveGrants, lacking: Sequence[Grant]) -> Forbidden:
    """For a change to the principals that hold ``held``, of which the caller lacks these."""
    tree = rights.store.tree
    for grant in lacking:
        chain = _chain(rights, held, grant.grantee)
        if all(map(rights.can_read, (grant.container, *chain))):
            yours = "yours ends sooner" if rights.holds(grant.level, grant.container) else None
            return climbing(
                rights,
                f"{tree.path(chain[-1])} has the {ROLE_NAMES[grant.level]} right on "
                f"{tree.path(grant.container)} and {yours or 'you do not'}, so you cannot make "
                "this change to it",
            )
    return climbing(
        rights, "this change affects a user or a group that has rights which you do not have"
    )


def _chain(rights: Rights, held: EffectiveGrants, guid: str) -> list[Entry]:
    """From a grantee down through its groups to the principal that it was reached from."""
    chain = [guid]
    while chain[-1] in held.reached_from:
        chain.append(held.reached_from[chain[-1]])
    return [rights.store.entries[step] for step in chain]
