"""Each entry's name, class and GUID here, and the object that it is already, if any."""

import re
from collections.abc import Collection
from functools import cache

from ud_client.transfer.foreign import GUID_TYPES, guid_text
from ud_client.transfer.report import Finding, Findings, InvalidFile
from ud_client.transfer.snapshot import Snapshot, is_within
from ud_client.transfer.tree import Entry, Tree, lineage
from ud_proto.api.payloads import SchemaSummary, SearchHit
from ud_proto.errors import InvalidName
from ud_proto.mapping.ldif import LdifValue, Record
from ud_proto.mapping.standard_classes import class_for
from ud_proto.naming import MAX_NAME_BYTES, MAX_TREE_DEPTH, Rdn, check_name, fold
from ud_proto.naming.ldap_dns import UNTYPED
from ud_proto.schema.ids import DEFINITION_CLASSES

UNIT = "organizationalUnit"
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


def legal_name(text: str) -> str:
    try:
        check_name(text)
    except InvalidName:
        text = re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", text).replace("/", "-").strip()
        return _shortened(text, MAX_NAME_BYTES) or "unnamed"
    return text


def _shortened(text: str, size: int) -> str:
    return text.encode()[:size].decode(errors="ignore").strip()


class Placement:
    """``entries`` has parents before their children, and starts with the suffix."""

    def __init__(
        self,
        snapshot: Snapshot,
        schema: SchemaSummary,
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
        self._classes = [found.name for found in schema.classes]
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
            name = child.rdn.value
            key = fold(name)
            reserved = is_root and key == "configuration" and child.record is not None
            if key in taken or reserved or child.rdn.others or legal_name(name) != name:
                awkward.append(child)
            else:
                child.name = name
                taken.add(key)
        if is_root:
            taken.add("configuration")
        for child in awkward:
            child.name = _free_name(child.rdn, taken)
            taken.add(fold(child.name))

    def _locate(self, entry: Entry) -> None:
        assert entry.parent
        record = entry.record
        if record:
            classes = tuple(record.attributes.get(self._class_type, ()))
            entry.class_ = self._class_of(classes, self._password_type in record.attributes)
            entry.guid = self._guid(entry, record) if self._guid_types else None
        else:
            entry.class_ = UNIT
        if (entry.name != entry.rdn.value or entry.rdn.others) and (record or entry.children):
            reason = f"becomes {entry.path()}: {_why_renamed(entry)}"
            self._findings.renamed.append(entry.finding(reason))
        if entry.guid and (same := self._snapshot.objects.get(entry.guid)):
            self._match(entry, same)
        elif found := self._at_its_name(entry):
            self._match(entry, found)
        elif entry.guid:
            self._claim(entry, entry.guid)

    def _at_its_name(self, entry: Entry) -> SearchHit | None:
        if entry.former and not entry.record:
            _, parent, rdn = entry.former[0]
            if found := self._snapshot.child(self._held_of(parent), legal_name(rdn.value)):
                return found
        if entry.replaces or entry.parent is None:
            return None
        return self._snapshot.child(entry.parent.held, entry.name)

    def _held_of(self, entry: Entry) -> SearchHit | None:
        """A former parent may come later in ``entries``, and so not be located yet."""
        if entry.held or entry.parent is None:
            return entry.held
        _, parent, rdn = entry.former[0] if entry.former else (0, entry.parent, entry.rdn)
        return self._snapshot.child(self._held_of(parent), legal_name(rdn.value))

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
        """Takes the attribute that gives it out of the record."""
        for kind in self._guid_types if self._tombstones is not None else ():
            if values := record.attributes.pop(kind, None):
                try:
                    return guid_text(values[0])
                except ValueError:
                    self._findings.problems.append(entry.finding(f"{kind} is not a UUID", kind))
        return None

    def _class_of_uncached(self, classes: tuple[LdifValue, ...], has_password: bool) -> str:
        names = [name for name in classes if isinstance(name, str)]
        return class_of(names, self._classes, has_password)


def class_of(names: list[str], wire_names: Collection[str], has_password: bool) -> str:
    """Where an LDAP add would be refused, this makes a guess."""
    if known := class_for(names, wire_names):
        return known
    # Sites derive classes of their own, and a dump need not list the superiors.
    text = " ".join(names).lower()
    if has_password or "person" in text or "account" in text or not names:
        return "user"
    return "group" if "groupof" in text else UNIT


def _free_name(rdn: Rdn, taken: set[str]) -> str:
    name, attempt = legal_name(rdn.value), 0
    stem = _shortened(name, MAX_NAME_BYTES - 55)
    mark = _shortened(legal_name(rdn.others[0][1] if rdn.others else rdn.type), 40)
    while fold(name) in taken:
        attempt += 1
        name = f"{stem} ({mark})" if attempt == 1 and mark != UNTYPED else f"{stem} ({attempt + 1})"
    return name


def _why_renamed(entry: Entry) -> str:
    if entry.rdn.others:
        return "a name has one value"
    try:
        check_name(entry.rdn.value)
    except InvalidName as error:
        return str(error)
    return "a sibling has its name, whatever the type"
