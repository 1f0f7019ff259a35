"""Keeping hidden what a file says was hidden, and opening it to those who saw it."""

from collections.abc import Iterable, Iterator

from attrs import define

from ud_client.transfer.carried_schema import CarriedOpening, CarriedRights
from ud_client.transfer.catalogue import EXTRA_PREFIX, Catalogue
from ud_client.transfer.links import Link, Links
from ud_client.transfer.lookups import Lookups
from ud_client.transfer.report import Findings
from ud_client.transfer.tree import Entry
from ud_client.transfer.writes import Define, Write, guid_of
from ud_proto.api.payloads import (
    AttributeSummary,
    BatchOperation,
    EditOperation,
    PutOperation,
    ValueInput,
)
from ud_proto.schema.standard import HIDDEN, LDAP_DEFINITION, OPENED_TO, SELF_SERVICE


@define
class Open(Write):
    definition: str
    principal: Link
    expiry: str | None

    def operation(self) -> BatchOperation:
        meta = {"expiry": [self.expiry]} if self.expiry else None
        opened = [ValueInput(guid_of(self.principal), meta)]
        return EditOperation(self.definition, OPENED_TO, opened)


class RightsPlan:
    """``settings`` go before any value, and ``openings`` after the users and groups.

    What an admin has decided in this domain stands, so a second import takes nothing back.
    """

    def __init__(
        self, catalogue: Catalogue, snapshot: Lookups, links: Links, findings: Findings, top: Entry
    ) -> None:
        self.settings: list[Define] = []
        self.openings: list[Write] = []
        self._catalogue, self._snapshot, self._links = catalogue, snapshot, links
        self._findings, self._top = findings, top
        hidden_before = {one.id for one in snapshot.schema.attributes if one.hidden}
        # Hidden only as a precaution, so the report offers to show them.
        self.unhideable = list(catalogue.hidden_by_default)
        for attribute, rights in self._wanted():
            if rights.hidden and attribute.name in self.unhideable:
                self.unhideable.remove(attribute.name)
            if rights.ends_self_service and attribute.self_service:
                attribute.self_service = not self._set(attribute, SELF_SERVICE, "false")
            if rights.hidden and not attribute.hidden:
                attribute.hidden = self._set(attribute, HIDDEN, "true")
            for opening in rights.opened_to if attribute.hidden else ():
                self._open(attribute, opening, attribute.id not in hidden_before)

    def hide_first_filled(self, given: Iterable[str]) -> None:
        """Of the attributes that the file gives, by wire name: ``ud schema import`` defines a
        site's own before their values come, and no dump says who could read those."""
        for name in () if self._catalogue.is_export else sorted(given):
            attribute = self._catalogue.attributes[name]
            held = self._snapshot.objects.get(attribute.id)
            settings = held.attributes if held else {}
            if LDAP_DEFINITION not in settings or HIDDEN in settings or attribute.hidden:
                continue
            client = self._snapshot.client
            is_in_use = next(iter(client.search(f"({name}=*)", page_size=1)), None) is not None
            if not is_in_use and client.whoami().root_admin:
                attribute.hidden = self._set(attribute, HIDDEN, "true")
                self.unhideable.append(name)

    def _wanted(self) -> Iterator[tuple[AttributeSummary, CarriedRights]]:
        catalogue = self._catalogue
        by_name = {name.lower(): found for name, found in catalogue.attributes.items()}
        for rights in catalogue.carried_rights:
            if found := by_name.get(rights.attribute.lower()):
                yield found, rights
        for description in sorted(catalogue.hidden_descriptions):
            for meant in catalogue.meanings(description):
                yield catalogue.attributes[meant.name], CarriedRights(meant.name, hidden=True)
        # What is defined for a hidden attribute's spare values, or for those with an option.
        existing = {one.id for one in self._snapshot.schema.attributes}
        for found in catalogue.attributes.values():
            for alias in found.aliases if found.id not in existing else ():
                sources = catalogue.meanings(alias.removeprefix(EXTRA_PREFIX).partition(";")[0])
                others = {source.name for source in sources}.difference(self.unhideable)
                if any(catalogue.attributes[name].hidden for name in others):
                    yield found, CarriedRights(found.name, hidden=True)

    def _set(self, attribute: AttributeSummary, setting: str, value: str) -> bool:
        state = "hidden" if setting == HIDDEN else "not self-service"
        held = self._snapshot.objects.get(attribute.id)
        if held and setting in held.attributes:
            self._findings.note(
                f"{attribute.name} is {state} in the file, but an admin decided otherwise here"
            )
            return False
        write = PutOperation(attribute.id, setting, [ValueInput(value)])
        self.settings.append(Define(self._top, 0, write))
        self._catalogue.defined.append(f"{attribute.name}: {state}")
        return True

    def _open(self, attribute: AttributeSummary, opening: CarriedOpening, is_new: bool) -> None:
        link = self._links.find(opening.to)
        if any(held.id == link for held in attribute.opened_to):
            return
        # Between two things that were both here already, it may have been closed on purpose.
        if link and (is_new or isinstance(link, Entry) or not self._snapshot.get(link)):
            self.openings.append(Open(self._top, 0, attribute.id, link, opening.expiry))
            self._catalogue.defined.append(f"{attribute.name}: opened to {opening.to}")
        else:
            self._findings.note(
                f"{attribute.name} is not opened to {opening.to}, as it is in the file: "
                "`ud schema open` does that"
            )
