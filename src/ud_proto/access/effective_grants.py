"""What principals hold through nested groups, and until when."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Final, NamedTuple

from ud_proto.merge import Atom
from ud_proto.schema.levels import Level
from ud_proto.schema.policies import GRANT_LEVELS
from ud_proto.schema.standard import OPENED_TO
from ud_proto.store.entry import Entry, Stage
from ud_proto.store.store import Store
from ud_proto.syntax import parse_timestamp

FOREVER_US: Final = 1 << 62

_expiry_us = lru_cache(maxsize=4096)(parse_timestamp)


class Grant(NamedTuple):
    container: Entry
    level: Level
    until_us: int
    grantee: str


class EffectiveGrants(NamedTuple):
    # The principals themselves and their groups, each with the end of its longest-lived chain.
    memberships: dict[str, int]
    reached_from: dict[str, str]  # each group's member on that chain
    grants: list[Grant]
    openings: dict[str, int]  # the hidden attributes that are opened to them, each until when


def lasts_until(store: Store, atom: Atom) -> int:
    expiry = atom.meta and atom.meta.get(store.ids["expiry"])
    return _expiry_us(expiry[0]) if expiry else FOREVER_US


def effective_grants(store: Store, principals: Iterable[str], now_us: int) -> EffectiveGrants:
    """All that any of them holds. A grant on a tombstone is good only for reading."""
    ids = store.ids
    member, group, opened_to = ids["member"], ids["group"], ids[OPENED_TO]
    levels = {ids[name]: level for name, level in GRANT_LEVELS.items()}
    memberships = dict.fromkeys(principals, FOREVER_US)
    reached_from: dict[str, str] = {}
    grants: dict[tuple[str, str, str], Grant] = {}
    openings: dict[str, int] = {}
    queue = list(memberships)
    for guid in queue:
        for holder, attribute in store.back_references.holders(guid):
            if attribute != member and attribute not in levels and attribute != opened_to:
                continue
            until_us = min(
                memberships[guid], lasts_until(store, holder.references(attribute)[guid])
            )
            if until_us <= now_us:
                continue
            alive = holder.stage is Stage.ALIVE
            if attribute == opened_to:
                if holder.id in store.schema.attributes:  # on anything else it means nothing
                    openings[holder.id] = max(until_us, openings.get(holder.id, 0))
            elif attribute != member:
                level = levels[attribute] if alive else Level.READ
                grants[holder.id, attribute, guid] = Grant(holder, level, until_us, guid)
            elif alive and holder.class_id == group and until_us > memberships.get(holder.id, 0):
                memberships[holder.id], reached_from[holder.id] = until_us, guid
                queue.append(holder.id)
    return EffectiveGrants(memberships, reached_from, list(grants.values()), openings)
