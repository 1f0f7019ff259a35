"""Underlay's own test vectors, every section."""

import base64
import json
from pathlib import Path

import pytest

from tests.records.test_trees import MemoryNodes
from ud_proto.records import (
    AccessSet,
    InputError,
    Schema,
    SchemaError,
    Signer,
    canonical,
    file_references,
    lines,
    parse_record,
    patterns,
    root_document,
    scan,
    schemas,
    sha256_hex,
    trees,
    version_hash,
    versions,
)
from ud_proto.records.canonical import MAX_SAFE_INTEGER
from ud_proto.records.log import head_of

PATH = Path(__file__).parents[3] / "shared" / "vectors" / "underlay-v2.json"


@pytest.fixture(scope="module")
def vectors():
    if not PATH.exists():
        pytest.skip("../shared is absent")
    return json.loads(PATH.read_text())


def entries_for(keys):
    texts = {key: lines.record_text(key, "T", {"k": key}) for key in keys}
    return [[key, sha256_hex(texts[key]), len(texts[key])] for key in sorted(texts)]


def test_constants(vectors):
    shape = trees.PROTOCOL_SHAPE
    assert vectors["constants"] == {
        "INTERIOR_BOUNDARY_BITS_STEP": shape.step_bits,
        "INTERIOR_MAX_CHILDREN": shape.max_children,
        "LEAF_BOUNDARY_BITS": shape.leaf_bits,
        "LEAF_MAX_ENTRIES": shape.max_entries,
        "MAX_ID_BYTES": lines.MAX_ID_BYTES,
        "MAX_JSON_DEPTH": scan.MAX_DEPTH - 1,
        "MAX_PATTERN_LENGTH": patterns.MAX_PATTERN_UNITS,
        "MAX_RECORD_BYTES": lines.MAX_RECORD_BYTES,
        "MAX_SAFE_INTEGER_LITERAL": str(MAX_SAFE_INTEGER),
        "MAX_SCHEMA_BYTES": schemas.MAX_SCHEMA_BYTES,
        "MAX_TYPE_BYTES": lines.MAX_TYPE_BYTES,
        "PROTOCOL_VERSION": root_document(None, AccessSet(), AccessSet(), "")["underlay"],
        "VERSION_HASH_PREFIX": versions.HASH_PREFIX,
    }


def test_canonical_json(vectors):
    for case in vectors["jcs"]:
        assert canonical(json.loads(case["input"])).decode() == case["output"]
        line = '{"id":"r","type":"t","data":%s}'
        assert parse_record((line % case["input"]).encode()).text.decode() == line % case["output"]


def test_input_rules(vectors):
    for case in vectors["inputRules"] + vectors["inputRuleRecipes"]:
        line = case.get("line") or case["prefix"] + case["repeat"] * case["n"] + case["suffix"]
        try:
            outcome = sha256_hex(parse_record(line.encode("utf-8", "surrogatepass")).text)
        except InputError as error:
            outcome = error.code
        assert outcome == (case["hash"] if case["ok"] else case["error"]), line[:200]


def test_schema_rules(vectors):
    for case in vectors["schemaRules"]:
        try:
            lines.check_type(case["slug"])
            Schema(case["schema"])
        except (InputError, SchemaError) as error:
            assert not case["ok"], (case["note"], error)
        else:
            assert case["ok"], case["note"]


def test_hashes(vectors):
    for case in vectors["recordHashes"]:
        text = lines.record_text(case["id"], case["type"], case["data"])
        assert (text.decode(), sha256_hex(text)) == (case["canonical"], case["hash"])
    for case in vectors["schemaHashes"]:
        schema = Schema(case["schema"])
        assert (schema.text.decode(), schema.hash) == (case["canonical"], case["hash"])


def test_boundaries_and_key_order(vectors):
    for case in vectors["boundary"]:
        assert trees.trailing_zeros(case["key"]) == case["trailingZeros"]
    assert sorted(vectors["keyOrder"]) == vectors["keyOrder"]


def test_nodes(vectors):
    for name, keys in ("leaf", "abc"), ("interior", [f"r{n}" for n in range(3000)]):
        nodes = MemoryNodes()
        root = trees.build(entries_for(keys), nodes).root
        case = vectors["nodes"][name]
        assert (root, nodes.load(root).decode()) == (case["hash"], case["json"])


def test_trees(vectors):
    keys = {
        "empty": [],
        "one": ["only"],
        "small": [f"r{n}" for n in range(1000)],
        "forced-leaf-splits": [f"f{n}" for n in range(20000) if trees.trailing_zeros(f"f{n}") < 10],
    }
    for case in vectors["trees"]:
        nodes = MemoryNodes()
        built = trees.build(entries_for(keys[case["name"]]), nodes)
        assert built == trees.Summary(case["root"], case["count"], case["bytes"])
        assert len(nodes.texts) == sum(case["nodesPerLevel"])
    case = vectors["fileTree"]
    files = sorted([sha256_hex(b"file%d" % n), n * 1000 + 1] for n in range(3000))
    assert trees.build(files) == trees.Summary(case["root"], case["count"], case["bytes"])


def test_roots(vectors):
    for case in vectors["roots"]:
        public = AccessSet.from_document(case["root"]["public"])
        root = root_document(case["root"]["metadata"], public, AccessSet(), "00")
        assert canonical(root).decode() == case["canonical"]
        assert version_hash(root) == case["versionHash"]


def test_file_references(vectors):
    for case in vectors["fileRefs"]:
        assert file_references(case["data"]) == case["refs"]


def test_log_entry(vectors):
    case = vectors["logEntry"]
    signer = Signer(base64.urlsafe_b64decode(case["privateKeySeed"] + "="))
    entry = signer.sign(case["unsigned"])
    assert signer.public_key == case["publicKey"]
    assert canonical(entry).decode() == case["canonical"]
    assert canonical(head_of(entry)).decode() == case["head"]
