"""The protocol's departures from draft-07, and schemas written to do harm."""

import socket

import pytest

from tests.records.harness import ndjson, record, service
from ud_proto.records import Schema, SchemaError
from ud_server.records.settings import RecordsSettings

INTEGER = {"type": "integer"}
VERDICTS = [
    ({"$ref": "#/$defs/a", "minimum": 3, "$defs": {"a": INTEGER}}, [3], [2, "x"]),
    ({"$ref": "#a", "$defs": {"b": INTEGER | {"$anchor": "a"}}}, [1], ["x"]),
    ({"$ref": "#a", "definitions": {"b": INTEGER | {"$id": "#a"}}}, [1], ["x"]),
    ({"$ref": "#/definitions/a~1b%20c", "definitions": {"a/b c": False}}, [], [1]),
    ({"$id": "urn:x:y", "items": {"$ref": "#"}, "type": "array"}, [[[], [[]]]], [[[1]]]),
    ({"$ref": "http://json-schema.org/draft-07/schema#"}, [INTEGER], [{"type": 1}]),
    ({"id": 5, "unevaluatedProperties": False, "contentEncoding": "base64"}, [{"a": 1}, "!"], []),
    ({"dependencies": {"a": ["b"], "c": {"required": ["d"]}}}, [{"a": 1, "b": 1}], [{"c": 1}]),
    ({"maxLength": 1}, ["😀"], ["ab"]),
    ({"multipleOf": 0.01}, [19.99, -0.07, 0, "x", True], [0.005]),
    ({"not": {"multipleOf": 2}}, [3], [4]),
    ({"pattern": r"^\d\w$"}, ["1a"], ["١a", "1é", "1a\n"]),
    ({"pattern": r"^\p{L}{1,255}$"}, ["é"], ["1"]),
    ({"pattern": r"^(?!x)(.)\1$"}, ["aa"], ["xx", "ab"]),
    ({"format": "iri"}, ["not one"], []),
]
FORMATS = {
    "date": (["2020-02-29", 5], ["2021-02-29", "2020-1-01"]),
    "time": (["15:59:60-08:00", "01:02:03.5z"], ["01:02:03", "12:00:60Z"]),
    "date-time": (["2020-01-01 10:00:00+0100"], ["2020-01-01T10:00:00"]),
    "iso-time": (["01:02:03"], ["24:00:00"]),
    "iso-date-time": (["2020-01-01t10:00:00"], ["2020-01-01"]),
    "duration": (["P1DT2S", "P2W"], ["P", "P1DT", "P1W1D"]),
    "uri": (["https://example.org/a?b#c", "urn:a:b", "a://[::1]/"], ["/a", "a://[:::]/", "a:b c"]),
    "uri-reference": (["../a", ""], ["a b", "%zz"]),
    "uri-template": (["/a/{b}{?c,d*}"], ["{a"]),
    "url": (["https://example.org/a"], ["https://localhost", "http://10.0.0.1", "mailto:a@b.c"]),
    "email": (["a.b@example.org"], ["a@example", "a..b@example.org"]),
    "hostname": (["a-b.example."], ["-a", "a" * 64]),
    "ipv4": (["192.0.2.1"], ["192.0.2.01"]),
    "ipv6": (["::ffff:192.0.2.1"], ["::1%lo"]),
    "regex": (["^a+$"], ["("]),
    "uuid": (["urn:uuid:12345678-1234-1234-1234-123456789ABC"], ["12345678"]),
    "json-pointer": (["/a~0", ""], ["a", "/~"]),
    "json-pointer-uri-fragment": (["#/a%20"], ["#/a b"]),
    "relative-json-pointer": (["0#", "1/a"], ["01"]),
    "byte": (["YQ=="], ["YQ="]),
}


@pytest.mark.parametrize(
    ("document", "valid", "invalid"),
    VERDICTS + [({"format": name}, *cases) for name, cases in FORMATS.items()],
)
def test_verdicts(document, valid, invalid):
    schema = Schema(document)
    assert [data for data in valid + invalid if not schema.errors(data)] == valid


def test_a_schema_fetches_nothing(tmp_path):
    (tmp_path / "schema.json").write_text("{}")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/schema.json"
        for document in (
            {"$ref": url},
            {"$id": url, "items": {"$ref": "other.json"}},
            {"$schema": url},
            {"$ref": "#/default", "default": {"$ref": url}},
            {"$ref": (tmp_path / "schema.json").as_uri()},
        ):
            with pytest.raises(SchemaError):
                Schema(document)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_a_schema_cannot_hang_the_server(tmp_path):
    doubling = {f"{n}": {"allOf": [{"$ref": f"#/definitions/{n + 1}"}] * 2} for n in range(60)}
    schemas = {
        "Linear": {"pattern": "^(a+)+$"},
        "Backtracking": {"pattern": r"^(?=a)(a+)+\1$"},
        "Doubling": {"$ref": "#/definitions/0", "definitions": doubling | {"60": INTEGER}},
    }
    with service(RecordsSettings(tmp_path / "records", check_cpu_seconds=1)) as api:
        c = api.create()
        for slug, schema in schemas.items():
            session = api.stage(c, schemas={slug: schema})
            body = ndjson([record("a", "a" * 5000 + "!", slug)])
            assert api.ask("POST", f"{session}/records", body, "admin").status == 422
        assert api.push(c, [record("a")], schemas={"Note": {}})["recordCount"] == 1
