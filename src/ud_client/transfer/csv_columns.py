"""What a spreadsheet's headings mean."""

import re
import unicodedata
from collections.abc import Mapping

from ud_client.transfer.catalogue import Catalogue
from ud_client.transfer.csv_cells import BASE64_OPTION
from ud_client.transfer.csv_templates import PLAIN, TEMPLATES, Template, plain_heading
from ud_client.transfer.foreign import META_TYPE
from ud_proto.schema.policies import UNAUDITED
from ud_proto.schema.shared_names import is_built_in, short_name

# Columns that place a row, where the others give it values.
PATH, DN, NAME, PARENT, CLASS, ID, GROUPS = "path", "dn", "name", "parent", "class", "id", "groups"
# Without a path or a DN, the first of these that a row fills gives its name.
EXPORT_START = (PATH, CLASS, ID)  # the first headings of our own export
NAMING_COLUMNS = (NAME, "cn", "uid", "displayName")

_HEADINGS = {
    PATH: "path",
    DN: "dn distinguishedname",
    NAME: "name",
    PARENT: "parent parentpath",
    CLASS: "class",
    ID: "id guid uuid entryuuid objectguid",
    GROUPS: "groups memberof",
    META_TYPE: META_TYPE.lower(),
    "cn": "cn commonname",
    "objectClass": "objectclass",
    "uid": "login loginname username userid samaccountname",
    "givenName": "firstname forename",
    "sn": "lastname familyname",
    "displayName": "fullname",
    "mail": "emailaddress mailaddress",
    "telephoneNumber": "phone phonenumber telephone",
    "title": "jobtitle",
    "member": "members",
    "userPassword": "password",
    "userPrincipalName": "userprincipalname",
}
MANAGER_KEYS = frozenset(
    boss + key
    for boss in ("manager", "linemanager", "supervisor", "reportsto")
    for key in ("id", "number", "no", "employeeid", "employeenumber", "employeeno")
)


class Columns:
    def __init__(
        self, catalogue: Catalogue, renames: Mapping[str, str], key: str | None = None
    ) -> None:
        """``renames`` gives a heading the meaning of another. ``key`` is that of ``--key``."""
        self.key = key
        self._catalogue = catalogue
        self._renames = {squeezed(heading): meant for heading, meant in renames.items()}
        self._known: dict[str, str] = dict.fromkeys(MANAGER_KEYS, "manager")
        self._sites_own: set[str] = set()  # the headings that no template gives another meaning
        for attribute in catalogue.attributes.values():
            if not attribute.name.startswith("Imported-") and attribute.name not in UNAUDITED:
                names = [attribute.name, short_name(attribute.name), *attribute.aliases]
                self._known |= dict.fromkeys(map(squeezed, names), catalogue.description(attribute))
                if not is_built_in(attribute.name):
                    self._sites_own.update(map(squeezed, names))
        # A name that several attributes have means what it means in LDAP.
        for attribute in catalogue.attributes.values():
            for alias in attribute.aliases:
                meanings = catalogue.meanings(alias)
                if len(meanings) > 1:
                    self._known[squeezed(alias)] = alias
                elif meanings and meanings[0].name != attribute.name:
                    meant = catalogue.attributes[meanings[0].name]
                    self._known[squeezed(alias)] = catalogue.description(meant)
        for column, headings in _HEADINGS.items():
            self._known |= dict.fromkeys(headings.split(), column)

    def known(self, heading: str, template: Template = PLAIN) -> str | None:
        if (meant := self._renames.get(squeezed(heading))) is not None:
            return self._known.get(squeezed(meant)) or new_description(meant)
        key = squeezed(plain_heading(heading, template))
        if key in self._sites_own:
            return self._known[key]
        return template.headings.get(key) or self._known.get(key)

    def is_mapped(self, heading: str) -> bool:
        return squeezed(heading) in self._renames

    def meaning(self, heading: str, template: Template = PLAIN) -> str | None:
        """A placing column or an attribute description. None where no name can be made."""
        if heading.lower().endswith(BASE64_OPTION):
            heading = heading[: -len(BASE64_OPTION)]
        return self.known(heading, template) or new_description(plain_heading(heading, template))

    def meanings(self, heading: str) -> list[str]:
        """What it means in a plain file, and then in each template."""
        found = (self.meaning(heading, template) for template in reversed(TEMPLATES))
        return [*dict.fromkeys(filter(None, found))]

    def takes_several(self, description: str) -> bool:
        attribute = self._catalogue.find(description)
        return attribute is None or not attribute.single_valued

    def is_list(self, description: str) -> bool:
        """Whether a cell may give several values, which can never hold a line break themselves."""
        attribute = self._catalogue.find(description)
        is_reference = attribute is not None and attribute.syntax == "reference"
        return is_reference or description in (
            GROUPS,
            META_TYPE,
            "mail",
            "sshPublicKey",
            "objectClass",
        )


def squeezed(heading: str) -> str:
    """Without case, spaces and punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", heading).casefold()))


def new_description(heading: str) -> str | None:
    """An LDAP name stays as it is, and words become one: ``Cost centre`` is ``costCentre``."""
    if re.fullmatch(r"[A-Za-z][A-Za-z0-9.-]*(;[A-Za-z0-9-]+)*", heading):
        return heading
    letters = unicodedata.normalize("NFKD", heading.casefold())
    words = re.findall("[a-z0-9]+", letters.encode("ascii", "ignore").decode())
    name = "".join(word.capitalize() if index else word for index, word in enumerate(words))
    return (name if name[0].isalpha() else f"column{name}") if name else None
