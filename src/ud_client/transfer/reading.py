"""A file as a tree of records, with the names under which it gives values."""

from collections.abc import Iterator

from ud_client.transfer.carried_schema import CarriedSchema
from ud_client.transfer.catalogue import Catalogue
from ud_client.transfer.conversion import without_range
from ud_client.transfer.csv_columns import Columns
from ud_client.transfer.csv_reader import read_csv
from ud_client.transfer.cut_files import whole_records
from ud_client.transfer.foreign import SCHEMA_TYPE
from ud_client.transfer.options import Options
from ud_client.transfer.report import Finding, Findings, InvalidFile
from ud_client.transfer.rows import Row
from ud_client.transfer.tree import Tree
from ud_proto.api.converters import decode_request
from ud_proto.api.payloads import SearchHit
from ud_proto.errors import DirectoryError
from ud_proto.mapping.ldif import NOT_UTF_8, LdifError, Record, read_ldif
from ud_proto.mapping.standard_attributes import usual_spelling

_ENCODING_HINT = ": name its encoding with --encoding, such as cp1252"


class ImportFile:
    """``descriptions`` are those that have values, and ``blank`` those that have an empty cell."""

    def __init__(
        self,
        data: bytes,
        catalogue: Catalogue,
        options: Options,
        into: SearchHit,
        findings: Findings,
    ) -> None:
        """The definitions that an export carries join ``catalogue``. Raises ``InvalidFile``."""
        self.descriptions: set[str] = set()
        self.blank: set[str] = set()
        self._catalogue, self._options, self._findings = catalogue, options, findings
        self.tree = Tree(map(self._noted, self._records(data)), into, findings)
        if self.tree.top.children is None and self.tree.top.record is None:
            findings.stop_on_problems()
            raise InvalidFile(Finding(0, "", "the file holds no entries"))

    def named(self, option: str, name: str) -> set[str]:
        """The descriptions that an option means: by the file's own word, a heading or an alias.

        A name that matches nothing is a problem, or a slip would go unnoticed.
        """
        catalogue = self._catalogue
        given = set(map(without_range, self.descriptions | self.blank))

        def spelled(word: str) -> set[str]:
            return {
                one
                for one in given
                if word.lower() in (one.lower(), usual_spelling(one).lower().partition(";")[0])
            }

        def aliased(word: str) -> set[str]:
            attribute = catalogue.find(word)
            return {one for one in given if attribute and catalogue.find(one) is attribute}

        meanings = self.meanings(name)
        candidates = (*map(spelled, (name, *meanings)), *map(aliased, meanings))
        found = next(filter(None, candidates), set())
        if not found:
            reason = f"the file has no values of {name!r}"
            self._findings.problems.append(Finding(0, option, reason))
        return found

    def meanings(self, heading: str) -> list[str]:
        return [*Columns(self._catalogue, self._options.renames).meanings(heading)] or [heading]

    def _records(self, data: bytes) -> Iterator[Record]:
        options = self._options
        try:
            if options.format == "csv":
                text = data.decode("utf-8-sig")
                yield from read_csv(
                    text,
                    self._catalogue,
                    options.renames,
                    options.class_,
                    self._findings,
                    options.key,
                )
            else:
                yield from whole_records(read_ldif(data), data)
        except UnicodeDecodeError as error:
            problem = Finding(data.count(b"\n", 0, error.start) + 1, "", NOT_UTF_8 + _ENCODING_HINT)
            raise InvalidFile(problem) from None
        except LdifError as error:
            reason = error.reason + (_ENCODING_HINT if error.reason == NOT_UTF_8 else "")
            raise InvalidFile(Finding(error.line, error.dn, reason)) from None

    def _noted(self, record: Record) -> Record:
        if SCHEMA_TYPE in record.attributes:
            self._take_schema(record)
        self.descriptions.update(record.attributes)
        if isinstance(record, Row):
            self.blank.update(record.blank)
        for modification in record.modifications:
            self.descriptions.add(modification.attribute)
        return record

    def _take_schema(self, record: Record) -> None:
        for text in record.attributes.pop(SCHEMA_TYPE):
            try:
                body = text.encode() if isinstance(text, str) else text
                self._catalogue.take(decode_request(body, CarriedSchema))
            except DirectoryError as error:
                raise InvalidFile(
                    Finding(record.line_of(SCHEMA_TYPE), record.dn, f"{SCHEMA_TYPE}: {error}")
                ) from None
