"""LDIF (RFC 2849): read as slapcat, ldapsearch, ldifde and editors leave it, written strictly."""

import re
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from ud_proto.mapping.ldif_layouts import Layouts
from ud_proto.mapping.values import to_bytes

# Bytes only where a value is not UTF-8 text.
LdifValue = str | bytes

NOT_UTF_8 = "the text is not UTF-8"

_DESCRIPTION = re.compile(r"(?:[A-Za-z][A-Za-z0-9_.-]*+|[0-9][0-9.]*+)(?>;[A-Za-z0-9_=*-]++)*+")
_SAFE_STRING = re.compile(r"(?![ :<])[ -~]*+(?<! )")
_LINE_WIDTH = 76
# Lines that steer a change record, where any other name is an attribute's.
_KEYWORDS = ("dn", "changetype", "control")
# What ldapsearch prints about the search itself, outside any entry.
_SEARCH_REPORTS = ("search", "ref")


class LdifError(ValueError):
    """The text is not LDIF, or asks for something that is never done."""

    def __init__(self, line: int, reason: str, dn: str = "") -> None:
        super().__init__(f"line {line}: {reason}")
        self.line, self.reason, self.dn = line, reason, dn


class LdifModification(NamedTuple):
    operation: str  # add, delete or replace
    attribute: str
    values: list[LdifValue]


class Rename(NamedTuple):
    new_rdn: str
    delete_old_rdn: bool
    new_superior: str | None


class Record(Struct):
    """An entry, or a change to one. A file's first spelling of an attribute's name is kept."""

    line: int
    dn: str
    attributes: dict[str, list[LdifValue]]
    change: str = "add"  # or modify, delete, modrdn
    modifications: Sequence[LdifModification] = ()
    rename: Rename | None = None
    source: bytes = b""  # from the dn line on

    def line_of(self, attribute: str) -> int:
        """The first line that gives ``attribute``, or else the record's own."""
        start = self.source.lower().find(f"\n{attribute.lower()}:".encode())
        return self.line + self.source.count(b"\n", 0, start + 1)


def read_ldif(data: bytes) -> Iterator[Record]:
    """The records in UTF-8 ``data``. Raises ``LdifError``."""
    data = data.removeprefix(b"\xef\xbb\xbf")
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    reader, layouts, line = _Reader(), Layouts(), 1
    known = layouts.by_breaks.get
    for block in data.split(b"\n\n"):
        breaks = block.count(b"\n")
        try:
            text = block.decode()
        except UnicodeDecodeError:
            text = ""
        for match, names, divide in known(breaks, ()):
            if found := match(text):
                values = [*found.groups()]
                attributes = dict(zip(names, divide(values)))  # noqa: B905
                yield Record(line, values[0], attributes, "add", (), None, block)
                break
        else:
            if record := reader.read(block, line):
                layouts.note(record.attributes, breaks)
                yield record
        line += breaks + 2


class _Reader:
    """Reads one paragraph at a time, and remembers the names that it has checked."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}
        self._first_spellings: dict[str, str] = {}
        self._block = b""
        self._first_line = 0
        self._dn = ""

    def read(self, block: bytes, first_line: int) -> Record | None:
        self._block, self._first_line, self._dn = block, first_line, ""
        try:
            # Tools fold by bytes, even inside a character.
            lines = block.replace(b"\n ", b"").decode().split("\n")
        except UnicodeDecodeError as error:
            index = error.object.count(b"\n", 0, error.start)
            raise self._error(index, NOT_UTF_8) from None
        if block.startswith(b"dn: "):  # as nearly all do
            return self._record(lines, 0, lines[0][4:].strip(" "))
        for index, line in enumerate(lines):
            if not line.strip() or line[0] == "#":
                continue
            name, value = self._split(index, line)
            keyword = name.lower()
            if keyword == "dn":
                return self._record(lines, index, self._text(index, value))
            if keyword in _SEARCH_REPORTS:
                self._check_search_report(lines)
                break
            if keyword != "version":
                raise self._error(index, f"a record starts with dn:, not {name}:")
            if value != "1":
                raise self._error(index, "only LDIF version 1 exists")
        return None

    def _record(self, lines: list[str], dn_index: int, dn: str) -> Record:
        self._dn = dn
        attributes: dict[str, list[LdifValue]] = {}
        skipped = self._lines_before(dn_index) if dn_index else 0
        source = self._block.split(b"\n", skipped)[-1] if skipped else self._block
        record = Record(self._first_line + skipped, dn, attributes, "add", (), None, source)
        known = self._names.get
        value: LdifValue
        for index in range(dn_index + 1, len(lines)):
            line = lines[index]
            spelling, separator, value = line.partition(": ")
            if separator and (name := known(spelling)):
                value = value.strip(" ")
            elif not line.strip() or line[0] == "#":
                continue
            else:
                name, value = self._split(index, line)
                if name.lower() in _KEYWORDS:
                    if self._steer(record, lines, index):
                        break
                    continue
            if name in attributes:
                attributes[name].append(value)
            else:
                attributes[name] = [value]
        return record

    def _steer(self, record: Record, lines: list[str], index: int) -> bool:
        """Act on a keyword, and say whether that has used up the record."""
        keyword, value = self._split(index, lines[index])
        keyword, words = keyword.lower(), self._text(index, value).lower().split()
        if keyword == "dn":
            raise self._error(index, "a second dn: needs an empty line, with no spaces, before it")
        if keyword == "control":
            if words[1:2] and words[1].startswith("true"):
                raise self._error(index, f"the critical control {words[0]} is not supported")
            return False
        if words == ["add"]:
            return False
        if record.attributes:
            raise self._error(index, "changetype: comes straight after dn:")
        rest = [
            (later, line)
            for later, line in enumerate(lines[index + 1 :], index + 1)
            if line.strip() and line[0] != "#"
        ]
        if words == ["modify"]:
            record.change, record.modifications = "modify", self._modifications(rest)
        elif words in (["modrdn"], ["moddn"]):
            record.change, record.rename = "modrdn", self._rename(index, rest)
        elif words != ["delete"]:
            raise self._error(
                index, f"changetype {value[:40]!r} is not add, modify, delete or modrdn"
            )
        elif rest:
            raise self._error(rest[0][0], "a delete takes no further lines")
        else:
            record.change = "delete"
        return True

    def _modifications(self, lines: list[tuple[int, str]]) -> list[LdifModification]:
        modifications: list[LdifModification] = []
        is_open = False
        for index, line in lines:
            if line.strip() == "-":
                is_open = False
                continue
            name, value = self._split(index, line)
            if is_open:
                if name != modifications[-1].attribute:
                    wanted = modifications[-1].attribute
                    raise self._error(index, f"expected {wanted}: or a line with - alone")
                modifications[-1].values.append(value)
            elif name.lower() in ("add", "delete", "replace"):
                attribute = self._name(index, self._text(index, value))
                modifications.append(LdifModification(name.lower(), attribute, []))
                is_open = True
            else:
                raise self._error(index, f"expected add:, delete: or replace:, not {name}:")
        return modifications

    def _rename(self, index: int, lines: list[tuple[int, str]]) -> Rename:
        given: dict[str, str] = {}
        for later, line in lines:
            name, value = self._split(later, line)
            if name.lower() not in {"newrdn", "deleteoldrdn", "newsuperior"} - given.keys():
                raise self._error(later, f"a modrdn takes no further {name}:")
            given[name.lower()] = self._text(later, value)
        if "newrdn" not in given or given.get("deleteoldrdn") not in ("0", "1"):
            raise self._error(index, "a modrdn needs newrdn:, and deleteoldrdn: with 0 or 1")
        return Rename(given["newrdn"], given["deleteoldrdn"] == "1", given.get("newsuperior"))

    def _check_search_report(self, lines: list[str]) -> None:
        for index, line in enumerate(lines):
            if line.lower().startswith("dn:"):
                raise self._error(index, "dn: needs an empty line before it")
            if line.startswith("result:") and line.split()[1:2] != ["0"]:
                raise self._error(index, f"the search that made this file failed ({line[:80]})")

    def _split(self, index: int, line: str) -> tuple[str, LdifValue]:
        spelling, colon, rest = line.partition(":")
        if not colon:
            # The line is not quoted, since it may be the rest of a password.
            raise self._error(index, "expected name: value, and there is no colon")
        name = self._name(index, spelling.rstrip(" "))
        if rest.startswith("<"):
            raise self._error(index, f"{name} is given as a URL (:<), and URLs are never fetched")
        if not rest.startswith(":"):
            return name, rest.strip(" ")
        try:
            octets = b64decode(rest[1:].replace(" ", ""), validate=True)
        except ValueError:
            raise self._error(index, f"the value of {name} is not base64") from None
        try:
            return name, octets.decode()
        except UnicodeDecodeError:
            return name, octets

    def _name(self, index: int, spelling: str) -> str:
        if name := self._names.get(spelling):
            return name
        if spelling == "dn":
            return spelling
        if not _DESCRIPTION.fullmatch(spelling):
            raise self._error(index, f"{spelling[:40]!r} is not an attribute's name")
        name = self._first_spellings.setdefault(spelling.lower(), spelling)
        if spelling.lower() not in _KEYWORDS:
            self._names[spelling] = name
        return name

    def _text(self, index: int, value: LdifValue) -> str:
        if isinstance(value, bytes):
            raise self._error(index, "this value must be text, and its base64 is not UTF-8")
        return value

    def _lines_before(self, index: int) -> int:
        """How many lines of the block come before the unfolded line with this index."""
        starts = [
            number
            for number, line in enumerate(self._block.split(b"\n"))
            if number == 0 or not line.startswith(b" ")
        ]
        return starts[index]

    def _error(self, index: int, reason: str) -> LdifError:
        return LdifError(self._first_line + self._lines_before(index), reason, self._dn)


def write_entry(dn: str, attributes: Mapping[str, Iterable[LdifValue]]) -> str:
    """One entry in ASCII, with the empty line that ends it."""
    lines = [_line("dn", dn)]
    lines += [_line(name, value) for name, values in attributes.items() for value in values]
    return "\n".join(lines) + "\n\n"


def _line(name: str, value: LdifValue) -> str:
    if isinstance(value, str) and _SAFE_STRING.fullmatch(value):
        line = f"{name}: {value}" if value else f"{name}:"
    else:
        octets = to_bytes(value) if isinstance(value, str) else value
        line = f"{name}:: {b64encode(octets).decode()}"
    if len(line) <= _LINE_WIDTH:
        return line
    step = _LINE_WIDTH - 1
    return "\n ".join(line[start : start + step] for start in range(0, len(line), step))
