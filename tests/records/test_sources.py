"""Records out of CSV, JSON arrays and plain NDJSON, with nothing rounded or retyped."""

import bz2
import gzip
import json
import lzma

import pytest
import zstandard

from ud_client.records import FolderError
from ud_client.records.sources import NotRecords, SourceOptions, json_values, record_file

ROWS = [{"id": "007", "name": 'Zoë, "Z"', "size": "1.10"}, {"id": "b", "name": "", "size": "1e3"}]
CSV = 'id,name,size\n007,"Zoë, ""Z""",1.10\nb,,1e3\n'
FORMS = {
    "people.csv": CSV,
    "people.TSV": 'id\tname\tsize\r\n007\t"Zoë, ""Z"""\t1.10\r\nb\t\t1e3',
    "people.json": json.dumps(ROWS, indent=2),
    "people.jsonl": "\n\n".join(map(json.dumps, ROWS)),
}
COMPRESS = {
    "": bytes,
    ".gz": gzip.compress,
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
    ".zst": zstandard.compress,
}


@pytest.fixture
def read(tmp_path):
    def records(name, content, schema=None, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        source = record_file(tmp_path / name, SourceOptions(**options))
        records.notes = source.notes
        return [record for _, _, record in source.read({source.type: schema or {}})]

    return records


@pytest.mark.parametrize("suffix", COMPRESS)
@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_records(read, name, suffix):
    text, compress = ("\ufeff" + FORMS[name]).encode(), COMPRESS[suffix]
    found = read(name + suffix, compress(text[:20]) + compress(text[20:]))
    assert [(r.type, r.id, r.data) for r in found] == [("people", row["id"], row) for row in ROWS]
    if suffix:
        with pytest.raises(FolderError, match="cannot be read"):
            read(name + suffix, compress(text)[:-5])
        with pytest.raises(FolderError, match="cannot be read"):
            read(name + suffix, text)


@pytest.mark.parametrize(
    "text",
    [
        'sep=;\nid;name;size\n007;"Zoë, ""Z""";1.10\n;;\nb;;1e3\n',
        'id , name,size,,\r007,"Zoë, ""Z""",1.10,,\rb,,1e3,,\r',
        'id, name, size\n007, "Zoë, ""Z""", 1.10\nb, , 1e3\nTotal, , 1001.1\n',
        f"Staff, by id and name\n\n{CSV}id,name,size\n",
    ],
)
def test_a_table_as_people_save_it(read, text):
    assert [record.data for record in read("a.csv", text)] == ROWS


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("a.csv", "id,n\na,1,2\n", "line 2: column 3 holds '2' but has no heading"),
        ("a.csv", 'id,n\n"a\nb",1\nc\n', "line 4: the row ends after 1 of the 2 columns"),
        ("a.csv", "id,n,n\n", "two columns are headed 'n'"),
        ("a.csv", 'id,n\na,"1\nb,2\n', "line 2: the quotes"),
        ("a.csv", "id,n\n,1\n", "line 2: bad_id"),
        ("a.csv", "id,n\na,é\n".encode("cp1252"), "line 2: this is not UTF-8"),
        ("a.csv", CSV.encode("utf-16"), "line 1: this is not UTF-8"),
        ("a.json", "[{}]".encode("utf-16"), "line 1: this is not UTF-8"),
        ("a.csv", "id,private\na,maybe\n", "must be true or false"),
        ("a.json", '[{"id": 1},\n{"id": 2}', "line 2: the file ends before its array does"),
        ("a.json", '[{"id": 1},\n{"id": 2,}]', "line 2: syntax"),
        ("a.json", '[{"id": 1}] [{"id": 2}]', "more after the array's end"),
        ("a.json", '[{"id": 1}, 2]', "not an object"),
        ("a.json", '[{"id": 1}, {"n": 2}]', "there is no 'id'"),
        ("a.json", '[{"id": 1.5}]', "bad_id"),
        ("a.json", '[{"id": 1, "n": NaN}]', "syntax"),
        ("a.json", '[{"id": 1, "n": 1, "n": 2}]', "duplicate_key"),
        ("a.json", "[" * 100_000, "too_deep"),
        ("a.ndjson", '{"id": 9007199254740993}', "unsafe_integer"),
        ("a.ndjson", '{"id": 123456789012345678901234567890}', "unsafe_integer"),
        ("a.ndjson", '{"id": 1, "n": 0.12345678901234567891}', "would be stored as 0.12345678901"),
        ("a.ndjson", '{"id": 1, "n": 9007199254740993.0}', "would be stored as"),
        ("a.ndjson", '{"id": 1, "n": 1e-400}', "would be stored as 0.0"),
        ("a.ndjson", '{"id": "a", "data": 1}\n{"id": "b", "type": "T", "data": 1}', "line 2"),
        ("a.ndjson", '{"n": 1}', "--id-field"),
        ("a.ndjson.gz", gzip.compress(b" " * (17 << 20), 1, mtime=0), "characters long"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_what_cannot_be_kept_exactly_is_refused(read, name, content, said):
    with pytest.raises(FolderError, match=said):
        read(name, content)


def test_numbers_that_are_kept_and_those_of_an_envelope(read):
    numbers = '[0.10000000000000001, 0.30000000000000004, 5e-324, 1.5000000000000000000, "0.%s"]'
    (found,) = read("a.ndjson", '{"id": 7, "n": %s}' % (numbers % ("1" * 30)))
    assert (found.id, found.data["id"], found.data["n"][:4]) == (
        "7",
        7,
        [0.1, 0.1 + 0.2, 5e-324, 1.5],
    )
    read("a.ndjson", '{"id": "a", "type": "T", "data": 0.12345678901234567891, "by": "me"}')
    assert "not 'by'" in read.notes[0] and "is stored as 0.12345678901234568" in read.notes[1]


@pytest.mark.parametrize("text", ['{"name": "x"}', '{\n"rows": []\n}', "[1]", '[{"n": 1}]', ""])
def test_other_json_is_passed_over(read, text):
    with pytest.raises(NotRecords):
        read("package.json", text)


def test_a_cell_that_says_id_is_no_heading(read):
    with pytest.raises(NotRecords):
        read("a.csv", "country,language\nIndonesia,id\nNorway,no\n")


def test_a_heading_may_have_a_line_break(read):
    (found,) = read("a.csv", '"Full\nname",id\nAnn,1\n')
    assert (found.data, read.notes) == ({"Full\nname": "Ann", "id": "1"}, [])


def test_a_last_row_with_an_id_is_no_total(read):
    assert [r.id for r in read("a.csv", "firm,id,note\nShell,1,\nTotal,2,\n")] == ["1", "2"]
    assert [r.id for r in read("a.csv", "firm,id,n\nShell,1,5\nTotal,,5\n")] == ["1"]


def test_only_a_schema_retypes_a_cell(read):
    kinds = {"n": "number", "ok": ["boolean", "null"], "tags": "array", "zip": ["string", "number"]}
    schema = {"properties": {name: {"type": kind} for name, kind in kinds.items()}}
    found = read("a.csv", 'ID,n,ok,tags,zip\n1,1.5,TRUE,"[1]",01\n2,,,,\n', schema)
    assert [record.data for record in found] == [
        {"ID": "1", "n": 1.5, "ok": True, "tags": [1], "zip": "01"},
        {"ID": "2", "ok": None, "zip": ""},
    ]
    for cell in '"1,5"', "007", "9007199254740993", "0.12345678901234567891":
        with pytest.raises(FolderError, match="line 2"):
            read("a.csv", f"id,n\na,{cell}\n", schema)


def test_a_field_named_private_is_the_flag(read):
    found = read("a.csv", "id,Private\na,Yes\nb,\nc,FALSE\n")
    found += read("a.json", '[{"id": 1, "private": true}, {"id": 2, "a": {"private": true}}]')
    assert [record.private for record in found] == [True, False, False, True, False]


def test_an_array_is_the_same_wherever_its_pieces_end(read, monkeypatch):
    rows = [{"id": n, "a": [True, None, -1.5e-7, 'é😀"\\' * n]} for n in range(9)]
    for size in range(1, 40):
        monkeypatch.setattr(json_values, "_PIECE_CHARS", size)
        assert [record.data for record in read("a.json", json.dumps(rows, indent=1))] == rows
