"""Each entry's name, class and GUID here, as far as the file alone decides them."""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import cache
from operator import attrgetter

from ud_client.transfer.catalogue import Catalogue
from ud_client.transfer.foreign import GUID_TYPES, guid_text
from ud_client.transfer.report import Findings
from ud_client.transfer.snapshot import name_of
from ud_client.transfer.tree import Entry, Tree
from ud_proto.api.payloads import SearchHit
from ud_proto.mapping.ldif import LdifValue, Record
from ud_proto.mapping.standard_classes import class_for, with_superiors
from ud_proto.naming import MAX_TREE_DEPTH
from ud_proto.naming.preparation import caseless_key
from ud_proto.schema.ldap_classes import UNIT
from ud_proto.schema.ldap_definitions import LdapClass
from ud_proto.schema.standard import OTHER_ENTRY
from ud_proto.search.exact_rdns import is_plain, legal_name, names_for


class Placement:
    """``entries`` starts with the suffix and goes level by level, each in the file's order."""

    def __init__(
        self,
        catalogue: Catalogue,
        descriptions: Collection[str],
        is_ignored: Callable[[str], bool] | None,
        findings: Findings,
    ) -> None:
        """With ``--new-ids``, ``is_ignored`` tells which of the file's UUIDs count for nothing."""
        self.entries: list[Entry] = []
        self.ignored_guids: dict[Entry, str] = {}  # for --new-ids
        self._is_ignored, self._findings = is_ignored, findings
        spelled = {description.lower(): description for description in descriptions}
        self.class_type = spelled.get("objectclass", "")
        self._password_type = spelled.get("userpassword", "")
        self._guid_types = [spelled[kind] for kind in GUID_TYPES if kind in spelled]
        self._classes = [found.name for found in catalogue.schema.classes]
        self._sites = catalogue.ldap_classes
        self._class_of = cache(self._class_of_uncached)

    def place(self, tree: Tree, suffix: Entry, top: SearchHit) -> None:
        tree.top.held = None
        suffix.parent, suffix.name, suffix.held = None, name_of(top), top
        if suffix.record and self._guid(suffix, suffix.record) not in (None, top.id):
            self._findings.left_out.append(suffix.finding(f"its UUID: {top.path} keeps its own"))
        if suffix.deleted_at or suffix.former:
            self._findings.problems.append(
                suffix.finding("the suffix cannot be deleted or renamed")
            )
        level, depth = [suffix], top.path.rstrip("/").count("/")
        while level:
            if depth == MAX_TREE_DEPTH + 1:
                reason = f"the tree is at most {MAX_TREE_DEPTH} levels deep"
                self._findings.problems += [entry.finding(reason) for entry in level]
            self.entries += level
            parents, level, depth = level, [], depth + 1
            for entry in parents:
                if entry.children:
                    self._name_children(entry)
                    level += entry.children.values()
            # That is also their order in memory, which every later pass is much faster for.
            level.sort(key=attrgetter("line"))
        for entry in tree.displaced:
            entry.name = legal_name(entry.rdn.value)
            self.entries.append(entry)
        for entry in self.entries[1:]:
            self._classify(entry)

    def _name_children(self, parent: Entry) -> None:
        taken: set[str] = set()
        is_root = parent.held is not None and parent.held.path == "/"
        # Names that need no change are settled first, so that a rename never displaces one.
        awkward = []
        for child in (parent.children or {}).values():
            rdn = child.rdn
            key = caseless_key(rdn.value)
            reserved = is_root and key == "configuration" and child.record is not None
            if key in taken or reserved or not is_plain(rdn):
                awkward.append(child)
            else:
                child.name = rdn.value
                taken.add(key)
        if is_root:
            taken.add("configuration")
        for child in awkward:
            if child.namesake_of:  # whether it needs another name depends on where both end up
                child.name = child.namesake_of.name
                continue
            names = [*names_for(child.rdn)]
            child.name = next((one for one in names if caseless_key(one) not in taken), names[-1])
            taken.add(caseless_key(child.name))

    def _classify(self, entry: Entry) -> None:
        record = entry.record
        if record is None:
            entry.class_ = UNIT
            return
        if self._sites and (given := record.attributes.get(self.class_type)):
            record.attributes[self.class_type] = [*with_superiors(map(str, given), self._sites)]
        classes = tuple(record.attributes.get(self.class_type, ()))
        entry.class_ = self._class_of(classes, self._password_type in record.attributes)
        entry.guid = self._guid(entry, record) if self._guid_types else None

    def _guid(self, entry: Entry, record: Record) -> str | None:
        """Takes the attribute that gives it out of the record. LDAP shows it under each name."""
        if self._is_ignored:
            given = (
                value for kind in self._guid_types for value in record.attributes.get(kind, ())
            )
            with suppress(ValueError):
                if not self._is_ignored(guid := guid_text(next(given, ""))):
                    return self._take_guid(entry, record)
                self.ignored_guids[entry] = guid
            for kind in self._guid_types:
                if kind.lower() != GUID_TYPES[0] and (values := record.attributes.pop(kind, None)):
                    self._findings.omitted[kind, "not used as the object's GUID"] += len(values)
            return None
        return self._take_guid(entry, record)

    def _take_guid(self, entry: Entry, record: Record) -> str | None:
        for kind in self._guid_types:
            if values := record.attributes.pop(kind, None):
                try:
                    return guid_text(values[0])
                except ValueError:
                    self._findings.problems.append(entry.finding(f"{kind} is not a UUID", kind))
        return None

    def _class_of_uncached(self, classes: tuple[LdifValue, ...], has_password: bool) -> str:
        names = [name for name in classes if isinstance(name, str)]
        return class_of(names, self._classes, has_password, self._sites)


def class_of(
    names: list[str],
    wire_names: Collection[str],
    has_password: bool,
    sites: Mapping[str, LdapClass],
) -> str:
    """Where an LDAP add would be refused, this makes a guess."""
    if known := class_for(names, wire_names, sites, has_password):
        return known
    # Sites derive classes of their own, and a dump need not list the superiors.
    text = " ".join(names).lower()
    if has_password or "person" in text or "account" in text or not names:
        return "user"
    return "group" if "groupof" in text else OTHER_ENTRY
