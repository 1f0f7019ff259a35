"""The directory as an import or an export finds it."""

from functools import cached_property

from ud_proto.api.payloads import SchemaSummary, SearchHit
from ud_proto.mapping.shape import rdn_of, suffix_text
from ud_proto.naming import Rdn, fold
from ud_proto.naming.ldap_dns import UNTYPED
from ud_proto.schema.matching import rdn_key
from ud_proto.schema.standard import EXACT_RDN
from ud_proto.search.exact_rdns import exact_rdn, is_plain, names_for


class Snapshot:
    def __init__(
        self, schema: SchemaSummary, objects: list[SearchHit], tombstones: set[str]
    ) -> None:
        self.schema = schema
        self.tombstones = tombstones
        self.objects = {found.id: found for found in objects}

    def at(self, path: str) -> SearchHit | None:
        return self._by_path.get(fold(path))

    def rdn(self, found: SearchHit) -> Rdn:
        return rdn_of(found.attributes, name_of(found), self._prefixes.get(found.class_))

    def may_have(self, found: SearchHit, rdn: Rdn) -> bool:
        """Of an object with a name for this RDN. A path gives no type, and so fits any."""
        return rdn.type == UNTYPED or not is_plain(rdn) or rdn_key(rdn) == rdn_key(self.rdn(found))

    def claimants(self, parent: SearchHit | None, rdn: Rdn) -> list[SearchHit]:
        """The children that claim this RDN. Only the server knows which of several holds it."""
        if not self.has_exact_rdns:
            return []
        names = names_for(rdn)
        found = filter(None, (self.child(parent, name) for name in names))
        return [one for one in found if rdn_key(self.rdn(one)) == rdn_key(rdn)]

    def child(self, parent: SearchHit | None, name: str) -> SearchHit | None:
        return parent and self.at(join_path(parent.path, name))

    @property
    def suffix(self) -> str:
        """What LDAP appends to every DN. Empty where the caller may not read it."""
        configuration = self.at("/Configuration")
        return suffix_text(configuration.attributes) if configuration else ""

    @cached_property
    def _prefixes(self) -> dict[str, str | None]:
        return {found.name: found.dn_prefix for found in self.schema.classes}

    @cached_property
    def has_exact_rdns(self) -> bool:
        return any(EXACT_RDN in found.attributes for found in self.objects.values())

    @cached_property
    def _by_path(self) -> dict[str, SearchHit]:
        return {fold(found.path): found for found in self.objects.values()}


def join_path(parent: str, name: str) -> str:
    return f"/{name}" if parent == "/" else f"{parent}/{name}"


def name_of(found: SearchHit) -> str:
    return found.path.rpartition("/")[2]


def parent_path(path: str) -> str:
    return path.rpartition("/")[0] or "/"


def is_within(path: str, top: str) -> bool:
    return top in ("/", path) or path.startswith(top + "/")


def exact_rdn_of(found: SearchHit) -> Rdn | None:
    stored = found.attributes.get(EXACT_RDN)
    return exact_rdn(stored[0], name_of(found)) if stored else None
