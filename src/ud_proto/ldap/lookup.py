"""Finding the entry that a DN means. What the caller cannot read is not found."""

from ud_proto.directory.entry import Entry
from ud_proto.errors import InvalidName, NameInUse
from ud_proto.ldap.results import Refusal, Result
from ud_proto.naming import Rdn, parse_dn
from ud_proto.search.scene import Scene


def read_dn(dn: str) -> list[Rdn]:
    try:
        return parse_dn(dn)
    except InvalidName as error:
        raise Refusal(Result.INVALID_DN_SYNTAX, str(error)) from None


def entry_at(scene: Scene, dn: str) -> Entry:
    """An entry that exists for the caller."""
    try:
        entry = scene.addresses.find(dn)
    except InvalidName:
        entry = None
    if entry is None or not scene.shows(entry):
        raise _no_such_entry(scene, read_dn(dn))
    return entry


def parent_of_new(scene: Scene, rdns: list[Rdn]) -> Entry:
    """An entry that is hidden at the DN itself changes nothing in the answer."""
    nearest, beyond = scene.addresses.nearest(rdns)
    if nearest is not None and not beyond:
        if scene.shows(nearest):
            raise NameInUse("an entry already has this DN")
        nearest, beyond = scene.addresses.nearest(rdns[1:])[0], 1
    if nearest is None or beyond > 1 or not scene.shows(nearest):
        raise _no_such_entry(scene, rdns)
    return nearest


def _no_such_entry(scene: Scene, rdns: list[Rdn]) -> Refusal:
    """Its matched DN is the nearest entry on the way that the caller can read."""
    nearest, _ = scene.addresses.nearest(rdns)
    lineage = scene.store.tree.lineage(nearest) if nearest else ()
    matched = next(filter(scene.can_read, lineage), None)
    reason = (
        "no entry has this DN, or the bound account has no grant to read it"
        if nearest
        else f"this directory's entries are under {scene.addresses.suffix_text}"
    )
    return Refusal(Result.NO_SUCH_OBJECT, reason, scene.addresses.dn(matched) if matched else "")
