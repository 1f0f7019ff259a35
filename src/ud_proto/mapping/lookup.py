"""Finding the entry that a DN means. What the caller cannot read is not found."""

from operator import itemgetter

from ud_proto.errors import InvalidName, NameInUse
from ud_proto.mapping.results import LdapError, Result
from ud_proto.mapping.standard_attributes import usual_spelling
from ud_proto.naming import Rdn, parse_dn
from ud_proto.naming.ldap_dns import spell_dn
from ud_proto.schema.ldap_attributes import usual_type
from ud_proto.schema.matching import pair_key, rdn_key
from ud_proto.search.addresses import PLAIN_LEAF
from ud_proto.search.exact_rdns import MAX_RDN_CHARS, names_for
from ud_proto.search.read_view import ReadView
from ud_proto.store.entry import Entry


def read_dn(dn: str) -> list[Rdn]:
    """A standard type that is given by its OID gets its name, which an entry can keep."""
    try:
        return [
            rdn._replace(type=usual_spelling(rdn.type)) if rdn.type[0].isdigit() else rdn
            for rdn in parse_dn(dn)
        ]
    except InvalidName as error:
        raise LdapError(Result.INVALID_DN_SYNTAX, str(error)) from None


def name_for(view: ReadView, parent_id: str, rdn: Rdn, mover: Entry | None = None) -> str:
    """The native name of an entry that is to have this RDN."""
    _check_rdn(rdn)
    # Where the RDN is taken, the write refuses its name, after it has checked the caller's rights.
    holder = view.addresses.claims.holder(parent_id, rdn)
    if holder is not None and holder is not mover:
        return view.store.tree.name(holder)
    return view.addresses.claims.free_name(parent_id, rdn, mover) or next(names_for(rdn))


def _check_rdn(rdn: Rdn) -> None:
    pairs = rdn_key(rdn)
    is_empty = not all(map(itemgetter(1), pairs))
    if is_empty or len(set(pairs)) < len(pairs) or len(spell_dn([rdn])) > MAX_RDN_CHARS:
        raise LdapError(
            Result.INVALID_DN_SYNTAX,
            f"an RDN has no empty or repeated value, and at most {MAX_RDN_CHARS} characters",
        )


def check_type_kept(given: str, shown: str) -> None:
    """Or the entry would not be found at the DN that it was given."""
    if given != shown and usual_type(given) != usual_type(shown):
        raise LdapError(
            Result.NAMING_VIOLATION, f"this entry cannot be named by {given[:100]}: use {shown}"
        )


def entry_at(view: ReadView, dn: str) -> Entry:
    """An entry that exists for the caller."""
    entry = _found(view, dn)
    if entry is None or not view.shows(entry):
        raise _no_such_entry(view, read_dn(dn))
    return entry


def _found(view: ReadView, dn: str) -> Entry | None:
    try:
        return view.addresses.find(dn)
    except InvalidName:
        return None


def place_of_new(view: ReadView, dn: str) -> tuple[Entry, Rdn, str]:
    """The parent, the RDN and the native name of an entry that is to have this DN."""
    if leaf := PLAIN_LEAF.match(dn):
        # Nearly always the parent is remembered by its DN, and no sibling has a like name.
        addresses, rdn = view.addresses, Rdn(leaf[1], leaf[2])
        parent = _found(view, dn[leaf.end() :])
        if parent and view.shows(parent) and addresses.claims.is_vacant(parent.id, rdn):
            if leaf.end() > MAX_RDN_CHARS or not pair_key(rdn.type, rdn.value)[1]:
                _check_rdn(rdn)
            return parent, rdn, rdn.value
    rdns = read_dn(dn)
    parent = parent_of_new(view, rdns)
    return parent, rdns[0], name_for(view, parent.id, rdns[0])


def parent_of_new(view: ReadView, rdns: list[Rdn]) -> Entry:
    """An entry that is hidden at the DN itself changes nothing in the answer."""
    nearest, beyond = view.addresses.nearest(rdns)
    if nearest is not None and not beyond:
        if view.shows(nearest):
            raise NameInUse("an entry already has this DN")
        nearest, beyond = view.addresses.nearest(rdns[1:])[0], 1
    if nearest is None or beyond > 1 or not view.shows(nearest):
        raise _no_such_entry(view, rdns)
    return nearest


def _no_such_entry(view: ReadView, rdns: list[Rdn]) -> LdapError:
    """Its matched DN is the nearest entry on the way that the caller can read."""
    nearest, beyond = view.addresses.nearest(rdns)
    lineage = view.store.tree.lineage(nearest) if nearest else ()
    matched = next(filter(view.can_read, lineage), None)
    reason = (
        "no entry has this DN, or the bound account has no grant to read it"
        if nearest
        else f"this directory's entries are under {view.addresses.suffix_text}"
    )
    similar = (
        view.store.tree.child(nearest.id, rdns[beyond - 1].value) if nearest and beyond else None
    )
    if similar and view.can_read(similar):
        reason = f"a DN must match in every part: there is only {view.addresses.dn(similar)}"
    return LdapError(Result.NO_SUCH_OBJECT, reason, view.addresses.dn(matched) if matched else "")
