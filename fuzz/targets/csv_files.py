"""Spreadsheets for import, and the guard that keeps an exported cell from being a formula."""

from collections.abc import Iterator

from fuzz.domain import NOW, fresh_api
from ud_client.transfer.catalogue import Catalogue
from ud_client.transfer.csv_cells import from_cell, to_cell
from ud_client.transfer.csv_reader import read_csv
from ud_client.transfer.report import Findings, InvalidFile
from ud_client.transfer.snapshot import Snapshot
from ud_proto.api.converters import decode_response
from ud_proto.api.http import Request
from ud_proto.api.payloads import SchemaSummary

_SCHEMA = decode_response(
    fresh_api().answer(Request("GET", "/api/schema"), NOW).body, SchemaSummary
)
_CATALOGUE = Catalogue(Snapshot(_SCHEMA, [], set()))


def check(data: bytes) -> None:
    text = data.decode(errors="replace")
    assert from_cell(to_cell(text)) == text
    try:
        records = list(read_csv(text, _CATALOGUE, {}, "user", Findings()))
    except InvalidFile:
        return
    lines = [record.line for record in records]
    assert lines == sorted(set(lines))


def seeds() -> Iterator[bytes]:
    yield b'Staff\r\n\r\nFirst name;Last name;Email;Groups\r\nKit;"O""Neil";k@example;"a\nb"\r\n'
    yield b"path,class,id,jpegPhoto;base64,password\n/Staff/Kit,user,,AAAA,'=x\nTotal: 1\n"
    yield b"sep=|\ndn|name|parent\ncn=a,ou=b|a|/b\n"
