"""Each entry's name, class and GUID here, and the object that it is already, if any."""

from collections.abc import Collection, Mapping
from functools import cache

from ud_client.transfer.catalogue import Catalogue
from ud_client.transfer.foreign import GUID_TYPES, guid_text
from ud_client.transfer.report import Finding, Findings, InvalidFile
from ud_client.transfer.snapshot import Snapshot, exact_rdn_of, is_within
from ud_client.transfer.tree import Entry, Tree, lineage
from ud_proto.api.payloads import SearchHit
from ud_proto.errors import InvalidName
from ud_proto.mapping.ldif import LdifValue, Record
from ud_proto.mapping.standard_classes import class_for, with_superiors
from ud_proto.naming import MAX_TREE_DEPTH, Rdn, check_name, fold
from ud_proto.naming.ldap_dns import UNTYPED
from ud_proto.naming.preparation import caseless_key
from ud_proto.schema.ids import DEFINITION_CLASSES
from ud_proto.schema.ldap_attributes import usual_type
from ud_proto.schema.ldap_classes import UNIT
from ud_proto.schema.ldap_definitions import LdapClass
from ud_proto.schema.standard import LOGIN, OTHER_ENTRY
from ud_proto.search.exact_rdns import is_plain, legal_name, names_for

_GEOGRAPHIC_TYPES = ("o", "c", "l", "st")


def find_suffix(tree: Tree, given: str | None, own_suffix: str) -> Entry:
    """The entry that stands for the root: the top of the naming context that the file is from."""
    if given is not None:
        try:
            suffix = tree.find(given)
        except InvalidName as error:
            raise InvalidFile(Finding(0, "--suffix", str(error))) from None
        if suffix is None:
            raise InvalidFile(Finding(0, "--suffix", f"no DN in the file ends with {given}"))
        for inner in lineage(suffix):
            siblings = (inner.parent and inner.parent.children) or {}
            for outsider in (inner.parent, *siblings.values()):
                if (
                    outsider
                    and outsider is not inner
                    and (outsider.record or outsider is not inner.parent)
                ):
                    raise InvalidFile(outsider.finding(f"this is outside the suffix {given}"))
        return suffix
    entry, own = tree.top, tree.find(own_suffix) if own_suffix else None
    while entry.record is None and entry is not own and len(entry.children or ()) == 1:
        (child,) = (entry.children or {}).values()
        kind = child.rdn.type.lower()
        if kind != "dc" and (kind not in _GEOGRAPHIC_TYPES or entry.rdn.type.lower() == "dc"):
            break
        entry = child
    return entry


class Placement:
    """``entries`` has parents before their children, and starts with the suffix."""

    def __init__(
        self,
        snapshot: Snapshot,
        catalogue: Catalogue,
        descriptions: Collection[str],
        tombstones: Collection[str] | None,
        findings: Findings,
    ) -> None:
        """``tombstones`` is None where the file's GUIDs are to be ignored."""
        self.entries: list[Entry] = []
        self.claimed: dict[str, Entry] = {}  # by GUID
        self._snapshot, self._tombstones, self._findings = snapshot, tombstones, findings
        spelled = {description.lower(): description for description in descriptions}
        self._class_type = spelled.get("objectclass", "")
        self._password_type = spelled.get("userpassword", "")
        self._guid_types = [spelled[kind] for kind in GUID_TYPES if kind in spelled]
        self._classes = [found.name for found in catalogue.schema.classes]
        self._sites = catalogue.ldap_classes
        self._class_of = cache(self._class_of_uncached)

    def place(self, tree: Tree, suffix: Entry, top: SearchHit) -> None:
        suffix.parent, suffix.name = None, top.path.rpartition("/")[2]
        self._adopt(suffix, top)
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
        for entry in tree.displaced:
            entry.name = legal_name(entry.rdn.value)
            self.entries.append(entry)
        for entry in self.entries[1:]:
            self._locate(entry)

    def _name_children(self, parent: Entry) -> None:
        taken: set[str] = set()
        is_root = parent.held is not None and parent.held.path == "/"
        # Names that need no change are settled first, so that a rename never displaces one.
        awkward = []
        for child in (parent.children or {}).values():
            key = caseless_key(child.rdn.value)
            reserved = is_root and key == "configuration" and child.record is not None
            if key in taken or reserved or not is_plain(child.rdn):
                awkward.append(child)
            else:
                child.name = child.rdn.value
                taken.add(key)
        if is_root:
            taken.add("configuration")
        for child in awkward:
            names = [*names_for(child.rdn)]
            child.name = next((one for one in names if caseless_key(one) not in taken), names[-1])
            taken.add(caseless_key(child.name))

    def _locate(self, entry: Entry) -> None:
        assert entry.parent
        record = entry.record
        if record:
            if self._sites and (given := record.attributes.get(self._class_type)):
                record.attributes[self._class_type] = [
                    *with_superiors(map(str, given), self._sites)
                ]
            classes = tuple(record.attributes.get(self._class_type, ()))
            entry.class_ = self._class_of(classes, self._password_type in record.attributes)
            entry.guid = self._guid(entry, record) if self._guid_types else None
        else:
            entry.class_ = UNIT
        self._avoid_other_rdns(entry)
        if (entry.name != entry.rdn.value or entry.rdn.others) and (record or entry.children):
            reason = f"becomes {entry.path()}: {_why_renamed(entry)}"
            self._findings.renamed.append(entry.finding(reason))
        if entry.guid and (same := self._snapshot.objects.get(entry.guid)):
            self._match(entry, same)
        elif (found := self._at_its_name(entry)) and self._is_meant(entry, found):
            entry.is_matched_by_name = True
            self._match(entry, found)
        elif entry.guid:
            self._claim(entry, entry.guid)

    def _is_meant(self, entry: Entry, found: SearchHit) -> bool:
        """A whole entry in a file goes by its name. A change must match in every part of its DN."""
        snapshot = self._snapshot
        rivals = snapshot.claimants(entry.parent_held(), entry.rdn)
        if len(rivals) > 1:
            reason = f"{rivals[0].path} and {rivals[1].path} both claim this DN: rename one"
            self._findings.problems.append(entry.finding(reason))
        if entry.record or not (entry.changes or entry.deleted_at):
            return True
        for step in lineage(entry):
            held = None if step.record or not step.parent else found if step is entry else step.held
            rdns = (step.rdn, *(position.rdn for position in step.former))
            if held and not any(snapshot.may_have(held, rdn) for rdn in rdns):
                reason = f"is not {found.path}, since a DN must match in every part"
                self._findings.notes.append(entry.finding(reason))
                return False
        return True

    def _avoid_other_rdns(self, entry: Entry) -> None:
        """What the directory holds decides an entry's name, before what else the file has."""
        snapshot, parent = self._snapshot, entry.parent_held()
        if parent is None or entry.rdn.type == UNTYPED:
            return
        found = snapshot.child(parent, entry.name)
        if same := snapshot.claimants(parent, entry.rdn):
            entry.name = same[0].path.rpartition("/")[2]
        elif found and (
            exact_rdn_of(found) or not _may_be(entry, found) or self._is_another_user(entry, found)
        ):
            free = (name for name in names_for(entry.rdn) if not snapshot.child(parent, name))
            entry.name = next(free, entry.name)

    def _is_another_user(self, entry: Entry, found: SearchHit) -> bool:
        """``uid=kit`` takes the place of a ``cn=Kit``, but not of one with another login."""
        if not entry.record or entry.guid == found.id or self._snapshot.may_have(found, entry.rdn):
            return False
        given = entry.record.attributes | {entry.rdn.type: [entry.rdn.value]}
        logins = [one for name in given if usual_type(name) == "uid" for one in given[name]]
        held = {fold(login) for login in found.attributes.get(LOGIN, ())}
        return bool(held and logins) and held.isdisjoint(fold(str(login)) for login in logins)

    def _at_its_name(self, entry: Entry) -> SearchHit | None:
        if entry.former and not entry.record:
            _, parent, rdn = entry.former[0]
            if found := self._held_at(self._held_of(parent), rdn):
                return found
        if entry.replaces or entry.parent is None:
            return None
        return self._snapshot.child(entry.parent.held, entry.name)

    def _held_of(self, entry: Entry) -> SearchHit | None:
        """A former parent may come later in ``entries``, and so not be located yet."""
        if entry.held or entry.parent is None:
            return entry.held
        _, parent, rdn = entry.former[0] if entry.former else (0, entry.parent, entry.rdn)
        return self._held_at(self._held_of(parent), rdn)

    def _held_at(self, parent: SearchHit | None, rdn: Rdn) -> SearchHit | None:
        if same := self._snapshot.claimants(parent, rdn):
            return same[0]
        found = None if rdn.others else self._snapshot.child(parent, legal_name(rdn.value))
        return None if found and exact_rdn_of(found) else found

    def _match(self, entry: Entry, found: SearchHit) -> None:
        problems, is_written = (
            self._findings.problems,
            entry.record or entry.changes or entry.deleted_at,
        )
        if is_written and (
            found.class_ in DEFINITION_CLASSES or is_within(found.path, "/Configuration/Schema")
        ):
            problems.append(entry.finding("an import does not change the schema's own objects"))
        elif is_written and "machineKey" in found.attributes:
            problems.append(
                entry.finding(f"{found.path} is a replica, which an import never changes")
            )
        elif (
            entry.record
            and entry.class_ != found.class_
            and (entry.class_, found.class_) != (OTHER_ENTRY, UNIT)  # as imports once made them
            and (self._class_type in entry.record.attributes)
        ):
            problems.append(
                entry.finding(
                    f"{found.path} exists with the class {found.class_}, not {entry.class_}"
                )
            )
        elif entry.guid not in (None, found.id):
            if found.class_ == UNIT:
                self._findings.left_out.append(
                    entry.finding(f"its UUID: {found.path} keeps its own")
                )
            else:
                reason = (
                    f"{found.path} exists with another UUID; if it is the same one, add --new-ids"
                )
                problems.append(entry.finding(reason))
        elif entry.guid and self._snapshot.child(entry.parent_held(), entry.name) is not found:
            self._findings.notes.append(
                entry.finding(f"is at {found.path} by now, and stays there")
            )
        self._adopt(entry, found)

    def _adopt(self, entry: Entry, found: SearchHit) -> None:
        entry.held, entry.class_, entry.guid = found, found.class_, found.id
        if entry.record or entry.changes or entry.deleted_at or entry.parent is None:
            self._claim(entry, found.id)

    def _claim(self, entry: Entry, guid: str) -> None:
        first = self.claimed.setdefault(guid, entry)
        if first is not entry:
            reason = f"line {first.finding('').line} has the same UUID, or names the same object"
            self._findings.problems.append(entry.finding(reason))
        elif guid in (self._tombstones or ()):
            reason = f"a deleted object has the UUID {guid}: `ud restore` it, or add --new-ids"
            self._findings.problems.append(entry.finding(reason))

    def _guid(self, entry: Entry, record: Record) -> str | None:
        """Takes the attribute that gives it out of the record. LDAP shows it under each name."""
        if self._tombstones is None:
            for kind in self._guid_types:
                if kind.lower() != GUID_TYPES[0] and (values := record.attributes.pop(kind, None)):
                    self._findings.omitted[kind, "not used as the object's GUID"] += len(values)
            return None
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


def _may_be(entry: Entry, found: SearchHit) -> bool:
    """Imports once kept no exact RDN, so such an entry is known by the RDN's other values."""
    if is_plain(entry.rdn):
        return True
    held = {fold(value) for values in found.attributes.values() for value in values}
    values = [value for _, value in entry.rdn.others] or [entry.rdn.value]
    return entry.guid == found.id or held.issuperset(map(fold, values))


def _why_renamed(entry: Entry) -> str:
    if entry.rdn.others:
        return "a name has one value"
    try:
        check_name(entry.rdn.value)
    except InvalidName as error:
        return str(error)
    return "a sibling has its name, whatever the type"
