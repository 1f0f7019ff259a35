"""Searches that an account may make from a base that it cannot read.

Applications bind as a user and then look for it, and its groups, from the suffix. A listing from
there must still fail: a sync would take a short answer for the whole, and deactivate the rest.
"""

from typing import Final

from ud_proto.errors import InvalidName
from ud_proto.mapping.membership import MIRRORS
from ud_proto.schema.ldap_attributes import usual_type
from ud_proto.schema.matching import CASELESS
from ud_proto.schema.standard import LOGIN
from ud_proto.search.filters import And, Equal, Extensible, Filter, Or
from ud_proto.search.groups import effective_groups
from ud_proto.search.read_view import ReadView
from ud_proto.store.entry import Entry

_MEMBERS: Final = frozenset(map(str.lower, ("member", *MIRRORS)))
_IDENTIFIERS: Final = _MEMBERS | {
    *("uid", "cn", "mail", "uidnumber", "gidnumber", "samaccountname", "userprincipalname"),
    *("entryuuid", "objectguid", "entrydn", "distinguishedname"),
}


def base_above_caller(view: ReadView, dn: str, caller: Entry) -> Entry | None:
    """The entry at a DN, if the caller or one of its groups lies under it. It knows those DNs."""
    try:
        base = view.addresses.find(dn)
    except InvalidName:
        return None
    known = (caller, *effective_groups(view.store, caller.id, view.now_us).values())
    return base if base and any(base in view.store.tree.lineage(one) for one in known) else None


def lookup_terms(filter_: Filter) -> list[Equal | Extensible]:
    """Assertions on what identifies an entry, of which each match meets one. None for a listing."""
    if isinstance(filter_, Equal | Extensible):
        is_equality = isinstance(filter_, Equal) or usual_type(filter_.attribute) in _MEMBERS
        return [filter_] if is_equality and usual_type(filter_.attribute) in _IDENTIFIERS else []
    if isinstance(filter_, And | Or):
        parts = [lookup_terms(term) for term in filter_.terms]
        if isinstance(filter_, And) or all(parts):
            return [term for part in parts for term in part]
    return []


def asks_for_own_groups(view: ReadView, terms: list[Equal | Extensible], caller: Entry) -> bool:
    """If so, an empty answer is the whole truth."""
    logins = [CASELESS.key(login) for login in caller.values(view.ids[LOGIN])]
    for term in terms:
        if usual_type(term.attribute) in _MEMBERS:
            try:
                if CASELESS.key(term.value) in logins or view.referent(term.value) is caller:
                    return True
            except InvalidName:
                continue
    return False
