import pytest

from tests.core.harness import SCHEMA, Directory, refusal

ACME = f"{SCHEMA}/Acme"


@pytest.fixture
def badged(d):
    d.create(ACME, "schemaNamespace")
    colour = d.define("Acme/badgeColor")
    facet = d.create(f"{ACME}/badging", "facetDefinition", attributes=colour)
    d.create(f"{ACME}/onUser", "classExtension", targetClass=d.id(f"{SCHEMA}/user"), facets=facet)
    return d


def test_a_bare_domain_has_the_48_base_definitions():
    d = Directory(bare=True)
    schema = d.call("GET", "schema")
    assert [len(part) for part in schema.values()] == [26, 11, 11, 0, 0]
    assert len(d.call("GET", f"objects/{d.id(SCHEMA)}/children")) == 48
    anchor = d.get(f"{SCHEMA}/classDefinition")
    assert anchor["classId"] == anchor["id"]


def test_two_domains_share_no_guids():
    assert not Directory(seed=1).store.entries.keys() & Directory(seed=2).store.entries.keys()


def test_the_standard_namespace_is_protected(d):
    assert d.call("GET", "schema")["quarantined"] == []
    assert refusal(d.delete, f"{SCHEMA}/Std/uid").code == "system-object-protected"
    assert refusal(d.define, "Std/extra").code == "invalid-schema-placement"


def test_an_extension_reaches_existing_objects(badged):
    badged.create("/u")
    badged.put("/u", "acme-BADGECOLOR", "red")
    assert badged.values("/u", "Acme-badgeColor") == ["red"]
    assert badged.values(f"{ACME}/badgeColor", "lifecycle") == ["active"]


@pytest.mark.parametrize(
    ("attempt", "code"),
    [
        (lambda d: d.define("Acme/a", syntax="blob"), "schema-violation"),
        (lambda d: d.define("Acme/a", matching="fuzzy"), "schema-violation"),
        (lambda d: d.define("Acme/a", system="true"), "schema-violation"),
        (lambda d: d.create(f"{ACME}/a", "attributeDefinition"), "schema-violation"),
        (lambda d: d.create(f"{ACME}/c", "classDefinition"), "schema-violation"),
        (
            lambda d: d.create(f"{ACME}/f", "facetDefinition", attributes=d.id("/")),
            "schema-violation",
        ),
        (lambda d: d.define("Acme/a-b"), "invalid-name"),
        (lambda d: d.define("Acme/X"), "invalid-name"),
        (lambda d: d.create(f"{SCHEMA}/UD", "schemaNamespace"), "invalid-name"),
        (lambda d: d.define("bare"), "invalid-schema-placement"),
        (lambda d: d.create(f"{ACME}/Inner", "schemaNamespace"), "invalid-schema-placement"),
        (lambda d: d.create(f"{ACME}/u"), "invalid-schema-placement"),
        (lambda d: d.move(ACME, parent="/"), "invalid-schema-placement"),
        (lambda d: d.move(f"{ACME}/badging", "other"), "schema-definition-immutable"),
        (lambda d: d.put(f"{ACME}/badging", "description", "x"), "schema-definition-immutable"),
        (lambda d: d.delete(f"{ACME}/badgeColor"), "definition-in-use"),
        (lambda d: d.shred(f"{ACME}/badging"), "definition-in-use"),
    ],
)
def test_a_refused_schema_write_leaves_the_schema(badged, attempt, code):
    before = badged.call("GET", "schema")
    assert refusal(attempt, badged).code == code
    assert badged.call("GET", "schema") == before


def test_values_block_their_extension_and_namespace_by_name(badged):
    badged.create("/holder", Acme_badgeColor="red")
    for path, code in ((f"{ACME}/onUser", "facet-has-values"), (ACME, "definition-in-use")):
        refused = refusal(badged.delete, path)
        assert (refused.code, "/holder" in refused.message) == (code, True)
    badged.put("/holder", "Acme-badgeColor", [])
    namespace = badged.id(ACME)
    badged.delete(ACME)
    assert refusal(badged.put, "/holder", "Acme-badgeColor", "x").code == "unknown-attribute"
    badged.restore(namespace, subtree=True)
    badged.put("/holder", "Acme-badgeColor", "blue")


def test_a_restorable_instance_blocks_its_class(badged):
    badged.create(f"{ACME}/printer", "classDefinition", dnPrefix="CN")
    printer = badged.create("/p", "Acme-printer")
    badged.delete(printer)
    assert refusal(badged.delete, f"{ACME}/printer").code == "definition-in-use"
    badged.shred(printer)
    badged.delete(f"{ACME}/printer")


def test_shredding_a_definition_destroys_its_values(badged):
    user = badged.create("/u", Acme_badgeColor="red", surname="Kept")
    badged.delete(user)
    badged.shred(ACME)
    assert [attribute["name"] for attribute in badged.restore(user)["attributes"]] == ["surname"]


def test_a_facet_compiles_without_its_deleted_member(badged):
    namespace, facet = badged.id(ACME), badged.id(f"{ACME}/badging")
    badged.delete(ACME)
    badged.restore(namespace)
    badged.restore(facet)
    (summary,) = [f for f in badged.call("GET", "schema")["facets"] if f["id"] == facet]
    assert summary["attributes"] == []


def test_std_is_reserved_in_a_bare_domain_too():
    refused = refusal(Directory(bare=True).create, f"{SCHEMA}/std", "schemaNamespace")
    assert refused.code == "invalid-name"


def test_values_written_after_a_refused_delete_still_count(badged):
    first = badged.create("/first", Acme_badgeColor="red")
    assert "/first" in refusal(badged.delete, ACME).message
    badged.create("/second", Acme_badgeColor="blue")
    badged.put("/first", "Acme-badgeColor", [])
    refused = refusal(badged.delete, ACME).message
    assert "/second" in refused and "/first" not in refused
    badged.put("/first", "Acme-badgeColor", "green")
    badged.delete(first)
    badged.shred("/second")
    badged.shred(ACME)
    assert badged.restore(first)["attributes"] == []
