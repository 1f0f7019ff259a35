"""Which object each entry is already, if any: by its GUID, then by its keys, then by its name."""

from collections.abc import Collection
from functools import cached_property

from ud_client.transfer.identity import Identity, Key
from ud_client.transfer.implied_parents import is_implied, keep_substitute, note_given_parent
from ud_client.transfer.lookups import Lookups
from ud_client.transfer.options import Options
from ud_client.transfer.placement import Placement
from ud_client.transfer.relocation import namesake_names
from ud_client.transfer.report import Findings
from ud_client.transfer.snapshot import exact_rdn_of, is_within, name_of
from ud_client.transfer.tree import Entry, lineage, rdn_key
from ud_proto.api.payloads import SearchHit
from ud_proto.errors import InvalidName
from ud_proto.naming import Rdn, check_name, fold
from ud_proto.naming.ldap_dns import UNTYPED
from ud_proto.schema import standard
from ud_proto.schema.ids import DEFINITION_CLASSES
from ud_proto.schema.import_keys import LOGIN, MAIL
from ud_proto.schema.ldap_attributes import usual_type
from ud_proto.schema.ldap_classes import UNIT
from ud_proto.search.exact_rdns import is_plain, legal_name, names_for


class Matcher:
    """Sets each entry's ``held``, or its ``obstacle`` where another object has its place."""

    def __init__(
        self,
        placement: Placement,
        identity: Identity,
        lookups: Lookups,
        options: Options,
        findings: Findings,
    ) -> None:
        self.claimed: dict[str, Entry] = {}  # by GUID
        # Those that have nothing in common with their object but an id, with the word for it.
        self.doubtful: dict[Entry, str] = {}
        self.unrecognised: list[Entry] = []  # from the suffix on
        self.implied: list[Entry] = []  # that are only parents in the file
        self._entries, self._class_type = placement.entries, placement.class_type
        self._identity, self._lookups = identity, lookups
        self._options, self._findings = options, findings
        self._last_resort: list[Key] = []
        self._has_dns = options.format == "ldif"
        self._telling = identity.telling_attributes(has_dn=self._has_dns)

    def match(self, top: SearchHit, has_changes: bool, recognised: Collection[Entry]) -> None:
        """Change records name their entries by DN, so a file that has some uses no keys."""
        self.unrecognised = [entry for entry in self._entries if entry not in recognised]
        suffix, *entries = self.unrecognised
        self._adopt(suffix, top)
        for entry in entries:
            if entry.guid and (same := self._lookups.get(entry.guid)):
                self._match(entry, same)
        self._identity.check_chosen_key()
        for key in () if has_changes else self._identity.keys:
            if key.word == MAIL and not key.is_chosen and self._has_dns:
                self._last_resort.append(key)  # after the DN
            elif self._identity.is_given(key) and self._lookups.may_hold(key.attributes):
                for entry in entries:
                    if entry.held is None and entry.record:
                        self._match_by(entry, key)
        child, claimed = self._lookups.child, self.claimed
        for entry in entries:
            found = child(entry.parent_held(), entry.name)
            if found and self._is_plainly(entry, found):
                entry.held, entry.guid, claimed[found.id] = found, found.id, entry
                continue
            if found and self._leave_to_sibling(entry, found):
                found = self._lookups.child(entry.parent_held(), entry.name)
            self._avoid_other_rdns(entry, found)
            if is_implied(entry):
                self.implied.append(entry)
                keep_substitute(entry, found, self._lookups)
            elif entry.children:
                note_given_parent(entry, self._findings)
            if entry.held is None:
                self._match_by_name(entry)
            is_renamed = entry.name != entry.rdn.value or entry.rdn.others
            if is_renamed and not entry.namesake_of and (entry.record or entry.children):
                reason = f"becomes {entry.path()}: {_why_renamed(entry)}"
                self._findings.renamed.append(entry.finding(reason))

    def _is_plainly(self, entry: Entry, found: SearchHit) -> bool:
        """The usual case in a second import, where none of the checks further down can object."""
        held, rdn = found.attributes, entry.rdn
        return (
            entry.class_ == found.class_ == "user"
            and entry.record is not None
            and entry.name == rdn.value
            and held.get(standard.RDN_TYPE) == [rdn.type]
            and not (entry.held or entry.guid or rdn.others or entry.former or entry.replaces)
            and not (self._lookups.has_exact_rdns or found.id in self.claimed)
            and "machineKey" not in held
            and (
                held.keys().isdisjoint(self._telling)
                or not self._identity.difference(entry, found, has_dn=self._has_dns)
            )
        )

    def _match_by(self, entry: Entry, key: Key) -> None:
        if not key.is_chosen and (entry.guid or (entry.class_ != "user" and key.word != "id")):
            return
        found = self._identity.find(entry, key, self.claimed)
        if found is None or (key in self._last_resort and fold(found.path) in self._paths):
            return
        is_weak = not key.is_chosen and key.word not in (LOGIN, MAIL)
        if is_weak and not self._identity.is_corroborated(entry, found):
            self.doubtful[entry] = key.word
        self._match(entry, found)

    def _match_by_name(self, entry: Entry) -> None:
        found = self._at_its_name(entry)
        if found and self._is_meant(entry, found):
            entry.obstacle = self._why_another(entry, found)
            if entry.obstacle and entry.rdn.type == UNTYPED:
                name = next(namesake_names(entry, self._identity))
                found = self._lookups.child(entry.parent_held(), name)
            if found and not (entry.obstacle and self._why_another(entry, found)):
                entry.obstacle = None
                self._match(entry, found)
                return
        for key in self._last_resort if entry.record and self._may_hold_mail else ():
            self._match_by(entry, key)
        if entry.guid and entry.held is None:
            self._claim(entry, entry.guid)

    def _why_another(self, entry: Entry, found: SearchHit) -> str | None:
        """Why the object that has the entry's name is not the entry."""
        is_written = entry.record or entry.changes or entry.deleted_at
        if (first := self.claimed.get(found.id)) and (is_written or self._options.replaces):
            return f"line {first.finding('').line} has the same UUID, or names the same object"
        if reason := self._mismatch(entry, found):
            return reason
        if entry.record and entry.class_ == "user" == found.class_ and not entry.guid:
            reason = self._identity.difference(entry, found, has_dn=self._has_dns)
            if reason:
                return (
                    f"{reason}, so this may be someone else. Give a namesake another DN, or "
                    "add --key dn if it is the same person"
                )
        return None

    def _mismatch(self, entry: Entry, found: SearchHit) -> str | None:
        if (
            entry.record
            and entry.class_ != found.class_
            and (entry.class_, found.class_) != (standard.OTHER_ENTRY, UNIT)  # as imports made them
            and self._class_type in entry.record.attributes
        ):
            return f"{found.path} exists with the class {found.class_}, not {entry.class_}"
        if entry.guid not in (None, found.id) and found.class_ != UNIT:
            return f"{found.path} exists with another UUID; if it is the same one, add --new-ids"
        return None

    def _is_meant(self, entry: Entry, found: SearchHit) -> bool:
        """A whole entry in a file goes by its name. A change must match in every part of its DN."""
        lookups = self._lookups
        rivals = lookups.claimants(entry.parent_held(), entry.rdn)
        if len(rivals) > 1:
            reason = f"{rivals[0].path} and {rivals[1].path} both claim this DN: rename one"
            self._findings.problems.append(entry.finding(reason))
        if entry.record or not (entry.changes or entry.deleted_at):
            return True
        for step in lineage(entry):
            held = None if step.record or not step.parent else found if step is entry else step.held
            rdns = (step.rdn, *(position.rdn for position in step.former))
            if held and not any(lookups.may_have(held, rdn) for rdn in rdns):
                reason = f"is not {found.path}, since a DN must match in every part"
                self._findings.notes.append(entry.finding(reason))
                return False
        return True

    def _leave_to_sibling(self, entry: Entry, found: SearchHit) -> bool:
        """Of a file's ``cn=Ops`` and ``ou=Ops``, the one that is here already keeps the name."""
        if found is entry.held or self._lookups.may_have(found, entry.rdn) or not entry.parent:
            return False
        sibling = (entry.parent.children or {}).get(rdn_key(self._lookups.rdn(found)))
        if sibling is None or sibling.deleted_at or sibling.former:
            return False
        if self._lookups.claimants(entry.parent.held, entry.rdn):  # both are here
            return False
        sibling.name = entry.name
        _, entry.name, *_ = names_for(entry.rdn)
        return True

    def _avoid_other_rdns(self, entry: Entry, found: SearchHit | None) -> None:
        """What the directory holds decides an entry's name, before what else the file has."""
        lookups, parent = self._lookups, entry.parent_held()
        if parent is None or entry.rdn.type == UNTYPED:
            return
        if same := lookups.claimants(parent, entry.rdn):
            if same[0] is not found:
                entry.name = name_of(same[0])
        elif found and found is not entry.held and self._has_another_rdn(entry, found):
            free = (name for name in names_for(entry.rdn) if not lookups.child(parent, name))
            entry.name = next(free, entry.name)

    def _has_another_rdn(self, entry: Entry, found: SearchHit) -> bool:
        is_exact = exact_rdn_of(found) is not None
        return is_exact or not _may_be(entry, found) or self._is_another_user(entry, found)

    def _is_another_user(self, entry: Entry, found: SearchHit) -> bool:
        """``uid=kit`` takes the place of a ``cn=Kit``, but not of one with another login."""
        if not entry.record or self._lookups.may_have(found, entry.rdn):
            return False
        given = entry.record.attributes | {entry.rdn.type: [entry.rdn.value]}
        logins = [one for name in given if usual_type(name) == "uid" for one in given[name]]
        held = {fold(login) for login in found.attributes.get(standard.LOGIN, ())}
        return bool(held and logins) and held.isdisjoint(fold(str(login)) for login in logins)

    def _at_its_name(self, entry: Entry) -> SearchHit | None:
        if entry.former and not entry.record:
            _, parent, rdn = entry.former[0]
            if found := self._held_at(self._held_of(parent), rdn):
                return found
        if entry.replaces or entry.parent is None:
            return None
        return self._lookups.child(entry.parent.held, entry.name)

    def _held_of(self, entry: Entry) -> SearchHit | None:
        """A former parent may come later in the entries, and so not be matched yet."""
        if entry.held or entry.parent is None:
            return entry.held
        _, parent, rdn = entry.former[0] if entry.former else (0, entry.parent, entry.rdn)
        return self._held_at(self._held_of(parent), rdn)

    def _held_at(self, parent: SearchHit | None, rdn: Rdn) -> SearchHit | None:
        if same := self._lookups.claimants(parent, rdn):
            return same[0]
        found = None if rdn.others else self._lookups.child(parent, legal_name(rdn.value))
        return None if found and exact_rdn_of(found) else found

    def _match(self, entry: Entry, found: SearchHit) -> None:
        if entry.record or entry.changes or entry.deleted_at:
            if reason := _why_protected(found) or self._mismatch(entry, found):
                self._findings.problems.append(entry.finding(reason))
            elif entry.guid not in (None, found.id):
                reason = f"its UUID: {found.path} keeps its own"
                self._findings.left_out.append(entry.finding(reason))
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
        elif entry.held is None and self._lookups.is_tombstone(guid):
            reason = (
                f"a deleted object has the UUID {guid}. If `ud undo` deleted it, undo that undo, "
                "which `ud audit` lists. Otherwise `ud restore` it, or add --new-ids"
            )
            self._findings.problems.append(entry.finding(reason))

    @cached_property
    def _may_hold_mail(self) -> bool:
        return any(self._lookups.may_hold(key.attributes) for key in self._last_resort)

    @cached_property
    def _paths(self) -> set[str]:
        return {fold(entry.path()) for entry in self._entries}


def _why_protected(found: SearchHit) -> str | None:
    if found.class_ in DEFINITION_CLASSES or is_within(found.path, "/Configuration/Schema"):
        return "an import does not change the schema's own objects"
    if "machineKey" in found.attributes:
        return f"{found.path} is a replica, which an import never changes"
    return None


def _may_be(entry: Entry, found: SearchHit) -> bool:
    """Imports once kept no exact RDN, so such an entry is known by the RDN's other values."""
    if is_plain(entry.rdn):
        return True
    held = {fold(value) for values in found.attributes.values() for value in values}
    values = [value for _, value in entry.rdn.others] or [entry.rdn.value]
    return held.issuperset(map(fold, values))


def _why_renamed(entry: Entry) -> str:
    if entry.rdn.others:
        return "a name has one value"
    try:
        check_name(entry.rdn.value)
    except InvalidName as error:
        return str(error)
    return "a sibling has its name, whatever the type"
