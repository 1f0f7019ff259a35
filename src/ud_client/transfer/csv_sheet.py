"""A table's rows as the records that an LDIF file would have."""

import re
from base64 import b64decode
from collections.abc import Callable, Iterator
from functools import lru_cache, partial

from ud_client.transfer import csv_columns as columns
from ud_client.transfer import csv_spellings as spellings
from ud_client.transfer.catalogue import Catalogue
from ud_client.transfer.csv_cells import BASE64_OPTION, from_cell, without_hidden_option
from ud_client.transfer.csv_templates import CSVDE, POWERSHELL, REPEATED, template_of
from ud_client.transfer.foreign import GROUPS_TYPE, guid_text
from ud_client.transfer.passwords import is_clear
from ud_client.transfer.report import Finding, Findings, InvalidFile
from ud_client.transfer.rows import Row
from ud_proto.errors import SyntaxViolation
from ud_proto.mapping.foreign_policies import state_key
from ud_proto.mapping.ldif import LdifValue
from ud_proto.naming import escape_dn_value, parse_guid, split_path
from ud_proto.naming.ldap_dns import UNTYPED
from ud_proto.schema.ldap_classes import UNIT
from ud_proto.schema.standard import ACCOUNT_EXPIRES

Cells = tuple[int, list[str]]
"""A row's first line, and its cells."""

_Values = dict[str, list[LdifValue]]
# From a cell's text. None says nothing of the attribute, and no values clear it.
_Read = Callable[[str], list[LdifValue] | None]

_PLACING = (columns.PATH, columns.DN, columns.NAME, columns.PARENT, columns.CLASS, columns.ID)
_NUMBERS = ("externalid", "employeenumber", "employeeid")
_PASSWORD = "userPassword"
_DOMAIN = re.compile(r"(?:^|,) *(DC *=.*)", re.IGNORECASE)


class Sheet:
    def __init__(
        self,
        headings: Cells,
        rows: list[Cells],
        known: columns.Columns,
        catalogue: Catalogue,
        findings: Findings,
    ) -> None:
        self._line, cells = headings
        self._rows, self._known, self._findings = rows, known, findings
        self._headings = [*map(without_hidden_option, cells)]
        self._template = template_of(self._headings)
        self._classes = {found.name.lower(): found.name for found in catalogue.schema.classes}
        self._classes["ou"] = UNIT
        self._domain = ""  # for a row that names no parent, where the others give a DN
        self._meanings: list[str | None] = []
        given = [known.meaning(heading, self._template) for heading in self._headings]
        for index, meaning in enumerate(given):
            self._meanings.append(self._by_content(index, meaning, given))
        for cell, heading, meaning in zip(cells, self._headings, self._meanings, strict=True):
            if meaning and heading != cell.strip():
                catalogue.hidden_descriptions.add(meaning)
        self._columns = [
            (index, GROUPS_TYPE if one == columns.GROUPS else one, self._reader(index, one))
            for index, one in enumerate(self._meanings)
        ]
        self.password_columns = [at for at, one in enumerate(self._meanings) if one == _PASSWORD]
        keys = {state_key(meaning): meaning for meaning in self._meanings if meaning}
        self._hash_function = keys.get("passwordhashfunction")
        self._locked_out, self._lockout_time = keys.get("lockedout"), keys.get("lockouttime")
        sources = () if "uid" in self._meanings else self._template.login_from
        self._login_from = next((one for one in sources if one in self._meanings), None)
        self._has_parents = columns.PARENT in self._meanings
        self._is_export = tuple(self._headings[:3]) == columns.EXPORT_START
        self._inert = catalogue.inert_descriptions
        if self._is_export:
            headed = zip(cells, self._headings, self._meanings, strict=True)
            self._inert |= catalogue.hidden_descriptions.difference(
                meaning
                for cell, heading, meaning in headed
                if heading == cell.strip() or known.is_mapped(heading)
            )
        self._placing = [name for name in _PLACING if name in self._meanings]

    def row(self, line: int, cells: list[str], class_: str) -> Row:
        """Raises ``ValueError``."""
        values, blank = self._values(cells)
        placing = {name: values.pop(name)[0] for name in self._placing if name in values}
        if columns.CLASS in placing or "objectClass" not in values:
            name = str(placing.get(columns.CLASS, class_))
            values.setdefault("objectClass", []).append(self._class(name))
        if columns.ID in placing:
            values["entryUUID"] = [guid_text(placing[columns.ID])]
        self._settle_account(values)
        texts = {name: str(value) for name, value in placing.items()}
        is_placed = columns.PATH in placing or columns.DN in placing
        is_exported = self._is_export and columns.ID in placing
        return Row(
            line,
            self._dn(texts, values),
            values,
            blank=frozenset(blank).difference(values, _PLACING, ("objectClass",)) if blank else (),
            gives_name=is_placed or columns.NAME in placing,
            gives_parent=is_placed or self._has_parents,
            is_exported=is_exported,
            inert=self._inert if is_exported else (),
        )

    def _cells(self, index: int) -> Iterator[str]:
        return filter(None, (row[index].strip() for _, row in self._rows if index < len(row)))

    def _holds_keys(self, headings: list[str], given: list[str | None]) -> bool:
        """Whether one of these columns gives a value of the ``--key`` column."""
        meant = self._known.meanings(self._known.key) if self._known.key else []
        keys = {cell for n, its in enumerate(given) if its in meant for cell in self._cells(n)}
        return any(not keys.isdisjoint(self._cells(self._headings.index(one))) for one in headings)

    def _by_content(self, index: int, meaning: str | None, given: list[str | None]) -> str | None:
        """A column's meaning, where that depends on its cells or on the other columns."""
        heading = self._headings[index]
        if meaning == columns.ID and not all(map(self._is_guid, self._cells(index))):
            reason = "holds no GUIDs, so it is kept as externalId"
            self._findings.remark(Finding(self._line, heading, reason))
            return "externalId"
        if meaning == "manager" and not self._known.is_mapped(heading):
            alike = [one for one, its in zip(self._headings, given, strict=True) if its == meaning]
            keyed = [one for one in alike if columns.squeezed(one) in columns.MANAGER_KEYS]
            if keyed and len(keyed) < len(alike):
                # A number says it better than a name, if the file gives its users numbers.
                has_numbers = self._holds_keys(keyed, given) or any(
                    its == columns.ID or columns.squeezed(its or "") in _NUMBERS for its in given
                )
                if has_numbers != (heading in keyed):
                    return "managerName" if has_numbers else "managerId"
        if state_key(meaning or "") == "accountexpirationdate":
            return REPEATED if ACCOUNT_EXPIRES in given else meaning
        if meaning in (columns.PATH, columns.PARENT, "ou") and columns.DN not in given:
            cells = list(self._cells(index))
            if cells and all(map(spellings.is_dn, cells)):  # as New-ADUser takes a parent
                domains = (match[1] for match in map(_DOMAIN.search, cells) if match)
                meaning, self._domain = columns.PARENT, next(domains, "")
        if meaning in _PLACING and meaning in self._meanings:
            reason = f"another column gives the {meaning} already"
            raise InvalidFile(Finding(self._line, heading, reason))
        return meaning

    def _is_guid(self, cell: str) -> bool:
        is_hex = self._template is CSVDE and re.fullmatch("X'[0-9A-Fa-f]{32}'", cell)
        return bool(is_hex or parse_guid(cell))

    def _reader(self, index: int, meaning: str | None) -> _Read | None:
        """None for a column of plain text."""
        heading, key = self._headings[index], state_key(meaning or "")
        if meaning in (None, REPEATED):
            return lambda _: None
        if heading.lower().endswith(BASE64_OPTION):
            return partial(_decoded, heading)
        if meaning == ACCOUNT_EXPIRES:
            return _account_end
        if key == "accountexpirationdate":
            return partial(self._local_date, heading)
        if meaning == _PASSWORD:
            return _password
        assert meaning is not None
        if self._template is CSVDE:
            several = meaning not in _PLACING and self._known.takes_several(meaning)
            return partial(spellings.csvde_values, several=several or meaning == "objectClass")
        read = _listed(meaning) if self._known.is_list(meaning) else None
        # Hours that the file does not show must still close the account.
        if self._template is POWERSHELL and key != "logonhours":
            return partial(self._unless_type_name, heading, read)
        return read

    def _values(self, cells: list[str]) -> tuple[_Values, list[str]]:
        values: _Values = {}
        blank = []
        if len(cells) != (width := len(self._columns)):
            if any(map(str.strip, cells[width:])):
                raise ValueError("the row has more cells than there are headings")
            cells = [*cells, *[""] * width][:width]
        for index, meaning, read in self._columns:
            cell = cells[index]
            text = from_cell(cell) if "'" in cell else cell.strip() or None
            if meaning is None:
                if text is not None:
                    raise ValueError(self._about_unnamed(index))
                continue
            found: list[LdifValue] | None
            if text is None:
                found = None if meaning == REPEATED else []
            elif read is None:
                found = [text.replace("\r\n", "\n") if "\r" in text else text]
            else:
                found = read(cell if meaning == _PASSWORD else text)
            if found:
                values[meaning] = values[meaning] + found if meaning in values else found
            elif found is not None:
                blank.append(meaning)
        return values, blank

    def _about_unnamed(self, index: int) -> str:
        heading = self._headings[index]
        hint = f"--map '{heading}=NAME' gives it one" if heading else "give it a heading"
        return f"column {index + 1} has no name that an attribute can have; {hint}"

    def _unless_type_name(
        self, heading: str, read: _Read | None, text: str
    ) -> list[LdifValue] | None:
        if not spellings.is_type_name(text):
            return read(text) if read else [text.replace("\r\n", "\n")]
        reason = 'PowerShell wrote a type\'s name for the values; export them with -join "`n"'
        self._findings.omitted[heading, reason] += 1
        return None

    def _local_date(self, heading: str, text: str) -> list[LdifValue]:
        if (day := spellings.earliest_day(text)) is None:
            return [text]
        reason = f"{text} is taken as {day}, the earliest day that it can mean"
        self._findings.remark(Finding(0, heading, reason), heading)
        return [day]

    def _settle_account(self, values: _Values) -> None:
        """What one column says of another."""
        if self._hash_function and (function := values.pop(self._hash_function, None)):
            given = values.get(_PASSWORD, [])
            given[:] = [
                spellings.hash_with_scheme(str(text).strip(), str(function[0])) for text in given
            ]
        if (
            self._lockout_time
            and str(*values.get(self._locked_out or "", ())[:1]).lower() == "false"
        ):
            values.pop(self._lockout_time, None)  # it stays after a lockout has ended
        if self._login_from is None and self._template is not POWERSHELL:
            return
        if any(str(name).lower() in ("group", "computer") for name in values["objectClass"]):
            if self._template is POWERSHELL and "uid" in values:
                values["sAMAccountName"] = values.pop("uid")
        elif self._login_from in values:
            values["uid"] = values[self._login_from][:1]

    def _class(self, name: str) -> str:
        if name.lower() not in self._classes:
            raise ValueError(
                f"there is no class {name!r}; --map 'class=NAME' keeps such a column as values"
            )
        return self._classes[name.lower()]

    def _dn(self, placing: dict[str, str], values: _Values) -> str:
        if columns.DN in placing:
            return placing[columns.DN]
        if columns.PATH in placing:
            names = split_path(placing[columns.PATH])
            if columns.NAME in placing and names[-1:] != [placing[columns.NAME]]:
                values.setdefault("cn", []).append(placing[columns.NAME])
            return _above(placing[columns.PATH]).removeprefix(",")
        if spellings.is_dn(parent := placing.get(columns.PARENT, self._domain)):
            return f"CN={escape_dn_value(_name(placing, values))},{parent}"
        return f"{UNTYPED}={escape_dn_value(_name(placing, values))}{_above(parent)}"


@lru_cache(maxsize=4096)
def _above(path: str) -> str:
    """How the DN of a child of ``path`` ends."""
    return "".join(f",{UNTYPED}={escape_dn_value(name)}" for name in reversed(split_path(path)))


def _decoded(heading: str, text: str) -> list[LdifValue]:
    try:
        return [b64decode(text, validate=True)]
    except ValueError:
        raise ValueError(f"{heading} is not base64") from None


def _account_end(text: str) -> list[LdifValue]:
    try:
        return [end] if (end := spellings.account_end(text)) else []
    except (OverflowError, SyntaxViolation):
        raise ValueError(f"accountExpires {text} is past the year 9999") from None


def _password(cell: str) -> list[LdifValue] | None:
    """Google's export masks them all with stars. One star alone is a shadow file's lock."""
    bare = cell.strip()
    if bare == "****" or spellings.is_type_name(bare):
        return None
    if bare == cell or is_clear(bare):
        return [cell]
    # A space must not turn a hash or a lock into a password that anyone who reads it can type.
    return [cell.lstrip() if bare.upper().startswith(("{CLEAR", "{PLAIN")) else bare]


def _listed(meaning: str) -> _Read:
    def read(text: str) -> list[LdifValue]:
        # A path, a DN, a key or JSON may hold a semicolon of its own.
        has_own = text.startswith(("/", "{")) or "=" in text or meaning == "sshPublicKey"
        between = r"[\r\n;]" if not has_own else r"[\r\n]"
        if spellings.is_dn(text):
            between = r"[\r\n]|(?<!\\);(?= *[A-Za-z]+=)"
        return [part.strip() for part in re.split(between, text) if part.strip()]

    return read


def _name(placing: dict[str, str], values: _Values) -> str:
    if name := placing.get(columns.NAME):
        return name
    for column in columns.NAMING_COLUMNS:
        if column in values and (name := str(values[column][0])):
            return name
    given, surname, mail = (str(values.get(one, [""])[0]) for one in ("givenName", "sn", "mail"))
    if name := f"{given} {surname}".strip() or mail:
        return name
    raise ValueError("the row has no name")
