"""The protocol's departures from draft-07, and schemas written to do harm."""

import socket
from random import Random

import pytest
import regress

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
    ({"pattern": r"a\b"}, ["aé", "a"], ["ab"]),
    ({"pattern": r"^(?=.)\w\d.$"}, ["a1é"], ["é1a", "a١a", "a1\r"]),
    (
        {"patternProperties": {r"\d": INTEGER, "[0-9]": {"minimum": 1}}},
        [{"1": 1}],
        [{"1": "x"}, {"1": 0}],
    ),
    ({"patternProperties": {r"^a\b": {}}, "additionalProperties": False}, [{"aé": 1}], [{"ab": 1}]),
    ({"format": "iri"}, ["not one"], []),
]
PATTERN_ATOMS = r"""
    a é 😀 . \b \B \d \D \w \W \s \S \. \/ \0 \cJ \x61 \u00e9 \u{1F600} \ud83d\ude00 [] [^]
    [\b] [a-é] [^\W] [\S\d] [a&&b] [[~~] [+--] [\w-] [\]] [\u0000-\ud800] \p{L} [^\P{Ll}]
    (a) (a)?\1 (?<n>.)\k<n> (?:a|é) (?=a) (?!\w) (?<=\d) (?<!é) ^ $ | * + ? {2} *? # &
"""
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


def test_patterns_mean_what_they_do_in_ecmascript():
    atoms = PATTERN_ATOMS.split()
    random, compared = Random(1), 0
    letters = "aaé😀1١_ \n\r\x85\u2028\ufeff\0\b.,&[]~-/#"
    for _ in range(600):
        pattern = "".join(random.choices(atoms, k=random.randint(1, 4)))
        try:
            expected = regress.Regex(pattern, "u")
        except regress.RegressError:
            continue
        if any(f"\\{b}{repeat}" in pattern for b in "bB" for repeat in "*+?{"):
            continue  # not ECMAScript, though regress lets it pass
        schema, compared = Schema({"pattern": pattern}), compared + 1
        for _ in range(40):
            text = "".join(random.choices(letters, k=random.randint(0, 3)))
            assert (not schema.errors(text)) == bool(expected.find(text)), (pattern, text)
    assert compared > 400
    for pattern in r"^\d.", r"^\d\b":
        assert Schema({"pattern": pattern}).errors("x") == [f'/: "x" does not match "{pattern}"']
    everything = [chr(n) for n in (*range(0x3100), 0xFEFE, 0xFEFF, 0xFF00, 0x10FFFF)]
    for pattern in r"\s", r"\S", r"\W", r"\D":
        schema, find = Schema({"pattern": pattern}), regress.Regex(pattern, "u").find
        assert all(bool(schema.errors(text)) != bool(find(text)) for text in everything)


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
