"""The values that each entry should end with, given its record, its changes and what it holds."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from attrs import define
from msgspec import Struct

from ud_client.transfer.catalogue import EXTRA_PREFIX, Catalogue
from ud_client.transfer.conversion import AttributeEdit, Converter
from ud_client.transfer.foreign import META_TYPE
from ud_client.transfer.ldap_shape import LdapShape
from ud_client.transfer.links import Link, Links, Login
from ud_client.transfer.report import Findings
from ud_client.transfer.shared_values import SharedValues
from ud_client.transfer.source import Source
from ud_client.transfer.tree import Entry
from ud_proto.api.converters import decode_request
from ud_proto.api.payloads import AttributeSummary
from ud_proto.errors import BadRequest, SyntaxViolation
from ud_proto.mapping.ldif import LdifValue
from ud_proto.mapping.membership import is_placeholder
from ud_proto.mapping.names import not_among
from ud_proto.schema.standard import LOCAL_MEMBER
from ud_proto.syntax import SYNTAXES

V = TypeVar("V", bound=Link)


@define
class ValueMeta:
    """One value's metadata, which LDIF and CSV have no place for."""

    attribute: str
    value: str
    meta: dict[str, list[str]]


class DesiredEntry(Struct, eq=False):
    """``replaced`` names the attributes that must end with exactly these values."""

    entry: Entry
    values: dict[str, list[str]]
    links: dict[str, list[Link]]
    meta: dict[tuple[str, Link], dict[str, list[str]]]
    changes: Sequence[AttributeEdit]
    replaced: frozenset[str]
    passwords: list[str] | None = None  # None where the file says nothing of them
    replaces_password: bool = False
    unlinked: Sequence[tuple[str, Link]] = ()  # what its changes delete by name, held or not


class DesiredStateBuilder:
    """``start`` every entry before ``link``, since a link may name another entry by its login."""

    def __init__(
        self,
        catalogue: Catalogue,
        converter: Converter,
        links: Links,
        source: Source,
        is_sync: bool,
        findings: Findings,
    ) -> None:
        self._source, self._is_sync = source, is_sync
        self._catalogue, self._converter = catalogue, converter
        self._links, self._findings = links, findings
        self._references = {
            name for name, found in catalogue.attributes.items() if found.syntax == "reference"
        } - {"attachedFacets"}
        self._shared = SharedValues(catalogue, links, converter.sharing)
        self._shape = LdapShape(catalogue, links.snapshot)
        self._password = catalogue.wire_name("userPassword")

    def start(self, entry: Entry, cleared: Iterable[str] = ()) -> DesiredEntry:
        """``cleared`` are the attributes that end with no values, unless the entry gives some."""
        lines = entry.record.attributes.pop(META_TYPE, ()) if entry.record else ()
        values = self._converter.values(entry)
        for name in cleared:
            if name not in values:
                values[name] = []
        meta = self._read_meta(entry, lines, values) if lines else {}
        desired = DesiredEntry(entry, values, {}, meta, (), _NOTHING)
        desired.passwords = desired.values.pop(self._password, None)
        if entry.changes:
            self._apply_changes(desired)
        self._shape.trim(entry, desired.values)
        if entry.former and not entry.record:
            desired.replaced = desired.replaced.union(desired.values)
        if max(map(len, values.values()), default=0) > 1:
            for name in [name for name, texts in values.items() if len(texts) > 1]:
                if name not in self._references:
                    values[name] = self._fit(desired, name, values[name])
        if entry.held and self._shared.others:
            self._divide_shared(desired, desired.values)
        return desired

    def link(self, desired: DesiredEntry) -> None:
        if not desired.changes and self._references.isdisjoint(desired.values):
            return
        self._take_local_members(desired)
        for name in sorted(self._references.intersection(desired.values)):
            desired.links[name] = list(self._resolved(desired, name, desired.values.pop(name)))
        for operation, name, texts in desired.changes:
            if name in self._references:
                current = desired.links.get(name, self._held(desired.entry, name))
                given = list(self._resolved(desired, name, texts, operation == "delete"))
                if operation == "delete":
                    desired.unlinked = [*desired.unlinked, *((name, link) for link in given)]
                if given or not texts or operation == "replace":
                    desired.links[name] = self._changed(name, current, operation, given)
        for name, found in desired.links.items():
            desired.links[name] = found = list(dict.fromkeys(found))
            if len(found) > 1 and self._catalogue.attributes[name].single_valued:
                if name in desired.replaced:
                    self._refuse_several(desired.entry, name)
                reason = f"all but the first {name} of {len(found)}: it takes one value"
                self._findings.left_out.append(desired.entry.finding(reason))
                del found[1:]
        if desired.entry.held and self._shared.others:
            self._divide_shared(desired, desired.links)

    def _take_local_members(self, desired: DesiredEntry) -> None:
        """A ``memberUid`` that names no user, or named none when it was written, stays text.

        In a sync, one that names a user of the file is that user, as in a first import.
        """
        entry = desired.entry
        held = entry.held.attributes.get(LOCAL_MEMBER, []) if entry.held else []
        members: set[Link] = set(entry.held.attributes.get("member", ()) if entry.held else ())

        def taken_from(texts: list[str], removing: bool = False) -> list[str]:
            links: dict[str, Link | None] = {
                text: self._links.find(text) for text in texts if isinstance(text, Login)
            }
            if not removing and (misspelled := {*self._misspelled(entry, links)}):
                texts[:] = [text for text in texts if text not in misspelled]
                links = {text: links[text] for text in links if text not in misspelled}
            local = {
                text
                for text, link in links.items()
                if link is None
                or (text in held and not (self._is_sync and self._links.is_in_file(link)))
            }
            texts[:] = [text for text in texts if text not in local or links[text] in members]
            for text, link in () if removing else links.items():
                if link and text not in local and link not in members:
                    self._name_if_from_elsewhere(entry, text, link)
            for text in sorted(local.difference(held)):
                reason = f"memberUid {text}: no user has this login, so it stays a local account"
                self._findings.remark(entry.finding(reason), LOCAL_MEMBER)
            return sorted(map(str, local))

        listed = desired.values.get("member", [])
        if any(isinstance(text, Login) for text in listed) and (
            (local := taken_from(listed)) or held
        ):
            desired.values[LOCAL_MEMBER] = [
                *dict.fromkeys([*desired.values.get(LOCAL_MEMBER, ()), *local])
            ]
        for operation, _, texts in list(desired.changes):
            if any(isinstance(text, Login) for text in texts) and (
                (local := taken_from(texts, operation == "delete")) or held
            ):
                current = desired.values.get(LOCAL_MEMBER, [] if entry.record else held)
                if local or operation == "replace":
                    desired.values[LOCAL_MEMBER] = self._changed(
                        LOCAL_MEMBER, current, operation, local
                    )
                    desired.replaced |= {LOCAL_MEMBER}
                if not texts and operation != "replace":  # or it would delete every member
                    desired.changes = [one for one in desired.changes if one.values is not texts]

    def _misspelled(self, group: Entry, logins: dict[str, Link | None]) -> Iterator[str]:
        """A ``memberUid`` is case-exact (RFC 2307). Nor can such a one stay as text: a search here
        ignores case, so a host that looks for the user's groups would find this one."""
        for text, link in logins.items():
            if link and text not in self._links.login_of(link):
                user = self._links.path_of(link)
                reason = f"memberUid {text}: the login of {user} is spelled otherwise"
                self._findings.left_out.append(group.finding(reason))
                yield text

    def _name_if_from_elsewhere(self, group: Entry, login: str, user: Link) -> None:
        """The file may have meant an account of the hosts themselves."""
        held = self._links.snapshot.get(user) if isinstance(user, str) else None
        if held and not (self._source.has(held) or self._links.is_in_file(user)):
            reason = f"memberUid {login} makes {held.path} a member, who is not from this source"
            self._findings.notes.append(group.finding(reason))

    def _divide_shared(self, desired: DesiredEntry, wanted: dict[str, list[V]]) -> None:
        assert desired.entry.held
        held = desired.entry.held.attributes
        for name, other in self._shared.others.items():
            is_given = other in desired.values or other in desired.links
            is_ready = wanted is desired.links or name not in self._references
            if is_ready and name in wanted and other in held and not is_given:
                wanted[name], staying = self._shared.divide(name, wanted[name], held)
                if other in self._references:
                    desired.links[other] = [*staying]
                else:
                    desired.values[other] = staying
                if name in desired.replaced:
                    desired.replaced |= {other}

    def _resolved(
        self, desired: DesiredEntry, name: str, texts: list[str], removing: bool = False
    ) -> Iterator[Link]:
        for text in texts:
            link = self._links.find(text) if text else None
            if link is None and is_placeholder(text):
                continue
            if link is None or (not removing and self._links.is_deleted(link)):
                reason = f"{name} {text}: {self._links.why_not_found(text)}"
                self._findings.left_out.append(desired.entry.finding(reason))
                continue
            if (name, text) in desired.meta:
                desired.meta[name, link] = desired.meta[name, text]
            yield link

    def _apply_changes(self, desired: DesiredEntry) -> None:
        entry, values = desired.entry, desired.values
        changes = self._converter.changes(entry)
        desired.changes = [change for change in changes if change.attribute != self._password]
        if entry.record is None:
            desired.replaced = frozenset(change.attribute for change in desired.changes)
            desired.replaces_password = len(desired.changes) < len(changes)
        for operation, name, texts in changes:
            if name == self._password:
                # Nothing can read the old one to compare it with.
                desired.passwords = [] if operation == "delete" else texts
            elif name not in self._references:
                current = values.get(name, self._held(entry, name))
                values[name] = self._changed(name, current, operation, texts)

    def _held(self, entry: Entry, name: str) -> list[str]:
        """What a change record starts from, as LDAP would show it."""
        if entry.record or entry.held is None:
            return []
        held = self._shape.shown(entry, name)
        elsewhere = self._shared.elsewhere(name, entry.held.attributes).values()
        return [*held, *not_among(elsewhere, held, self._catalogue.definitions[name].match_key)]

    def _changed(self, name: str, current: Iterable[V], operation: str, given: list[V]) -> list[V]:
        if operation == "replace" or (operation == "delete" and not given):
            return given
        keys = {self._shared.key(name, value) for value in given}
        kept = [value for value in current if self._shared.key(name, value) not in keys]
        return kept + given if operation == "add" else kept

    def _fit(self, desired: DesiredEntry, name: str, texts: list[str]) -> list[str]:
        """Distinct values, and no more of them than the attribute takes."""
        attribute, entry = self._catalogue.attributes[name], desired.entry
        match_key = self._catalogue.definitions[name].match_key
        distinct: dict[str, str] = {}
        for text in texts:
            if (first := distinct.setdefault(match_key(text), text)) != text:
                reason = f"{name} {text!r}: it counts as equal to {first!r}"
                self._findings.left_out.append(entry.finding(reason))
        if len(distinct) == 1 or not attribute.single_valued:
            return list(distinct.values())
        if name in desired.replaced:
            self._refuse_several(entry, name)
            return texts[:1]
        # The value that names the entry, if one does, is the one that applications know.
        kept = distinct.pop(match_key(entry.rdn.value), None) or distinct.pop(next(iter(distinct)))
        description = EXTRA_PREFIX + self._catalogue.description(attribute)
        extra = self._catalogue.find(description) or self._catalogue.define(
            description, attribute.syntax, exact=attribute.matching == "exact"
        )
        desired.values[extra.name] = list(distinct.values())
        reason = f"{name} takes one value, {kept!r}; the others are in {extra.name}"
        self._findings.remark(entry.finding(reason), extra.name)
        return [kept]

    def _refuse_several(self, entry: Entry, name: str) -> None:
        reason = f"{name} takes one value, and these changes leave it several"
        self._findings.problems.append(entry.finding(reason))

    def _read_meta(
        self, entry: Entry, given: Iterable[LdifValue], values: dict[str, list[str]]
    ) -> dict[tuple[str, Link], dict[str, list[str]]]:
        found: dict[tuple[str, Link], dict[str, list[str]]] = {}
        # By the stored form, since LDAP spells a time, a boolean and bytes in its own way.
        values_of = {name: set(texts) for name, texts in values.items()}
        for text in given:
            try:
                one = decode_request(text.encode() if isinstance(text, str) else text, ValueMeta)
                if self._converter.skips(one.attribute):
                    continue
                attribute = self._catalogue.find(one.attribute, entry.class_)
                # To pass over it would make a temporary membership permanent.
                if attribute is None or one.value not in values_of.get(attribute.name, ()):
                    raise BadRequest(f"the entry has no {one.attribute} {one.value}")
                self._check_meta(attribute, one.meta)
                found[attribute.name, one.value] = one.meta
            except (BadRequest, SyntaxViolation) as error:
                self._findings.problems.append(entry.finding(f"{META_TYPE}: {error}", META_TYPE))
        return found

    def _check_meta(self, attribute: AttributeSummary, meta: dict[str, list[str]]) -> None:
        for key, texts in meta.items():
            if key not in attribute.legal_meta:
                raise BadRequest(f"{attribute.name} takes no {key}")
            for text in texts:
                SYNTAXES[self._catalogue.attributes[key].syntax](text)


_NOTHING: frozenset[str] = frozenset()
