"""The routes that look across collections: records by hash, schemas and labels."""

import pytest

from tests.records.harness import ANY, record, record_hash, reference
from ud_proto.records import hash_of

NOTES = {"Note": ANY}
A, B = record_hash(record("a")), record_hash(record("b"))


def test_batch(api):
    api.push(api.create(), [record("a"), record("b", private=True)], schemas=NOTES)
    asked = {"hashes": [B, f"sha256:{A}", 7, A.upper(), "\0", A]}
    answer = api.ask("POST", "records/batch", asked)
    assert answer.headers["content-type"] == "application/x-ndjson"
    assert answer.lines == [record("a", hash=A)] * 2
    assert api.ask("POST", "records/batch", asked, "reader").lines[0] == record("b", hash=B)
    for body in b"", b"{", [], {}, {"hashes": A}, {"hashes": [1]}, {"hashes": [A] * 101}:
        refusal = api.ask("POST", "records/batch", body).refusal
        assert refusal == (400, '"hashes" must be 1–100 record hashes')


def test_provenance_and_first(api):
    hidden, c = api.create("rival/hidden", public=False), api.create(name="acme/notes")
    api.push(hidden, [record("a")], schemas=NOTES)
    api.push(c, [record("a")], schemas=NOTES)
    api.push(c, [record("a", private=True)])
    api.push(c, [record("a")])
    api.push(c, [record("b")])
    found, at = api.read(f"records/sha256:{A}/provenance"), "2027-01-15T08:00:02.000Z"
    assert [each["semver"] for each in found["references"]] == ["v1.0.0", "v1.2.0", "v1.3.0"]
    assert found | {"references": found["references"][:1]} == {
        **{"hash": A, "recordHash": A, "recordId": "a", "type": "Note", "data": {"n": "a"}},
        **{"size": 41, "firstSeen": at, "createdAt": at},
        "references": [
            {"owner": "acme", "collection": "notes", "collectionName": "notes"}
            | {"semver": "v1.0.0", "versionCreatedAt": at}
        ],
    }
    assert len(api.read(f"records/{A}/provenance", "owner")["references"]) == 4
    assert api.read(f"records/{A}/first") == {
        **{"hash": A, "kind": "record", "owner": "acme", "collection": "notes"},
        **{"semver": "v1.0.0", "createdAt": at, "type": "Note", "id": "a"},
    }
    assert api.read(f"records/{A}/first", "rival")["collection"] == "hidden"
    assert api.get("records/nonsense/provenance").refusal == (404, "Record not found")
    assert api.get("records/nonsense/first").refusal == (404, "Not found")


def test_first_finds_files_and_provenance_does_not(api):
    c = api.create()
    hash_ = api.upload(c, b"file")
    assert api.get(f"records/{hash_}/first", "owner").status == 404
    api.push(c, [record("a", reference(b"file"))], schemas=NOTES)
    found = api.read(f"records/{hash_}/first")
    assert (found["kind"], "id" in found) == ("file", False)
    assert api.get(f"records/{hash_}/provenance").status == 404


def test_a_collection_is_found_by_owner_and_slug(api):
    for name in "acme/notes", "acme/other", "rival/notes":
        api.create(name)
    api.create("acme/notes-private", public=False)

    def found(text):
        listed = api.read(f"collections?q={text}")["collections"]
        return sorted(f"{each['ownerSlug']}/{each['slug']}" for each in listed)

    assert found("acme/notes") == found("acme/NOT") == ["acme/notes"]
    assert found("acme/") == ["acme/notes", "acme/other"]
    assert found("nobody/notes") == found("/notes") == []


def test_long_histories_are_cut_short(api, monkeypatch):
    monkeypatch.setattr("ud_server.records.store.lookups.MAX_VERSIONS_PER_COLLECTION", 2)
    monkeypatch.setattr("ud_server.records.store.lookups.MAX_RUNS", 2)
    monkeypatch.setattr("ud_proto.records.differences.MAX_HISTORY_VERSIONS", 2)
    for slug in "one", "two", "three":
        c = api.create(f"acme/{slug}")
        for n in range(3):
            api.push(c, [record("a"), record("b", {"n": n})], schemas=NOTES)
    found = api.read(f"records/{A}/provenance")
    references = found["references"]
    assert found["truncated"] is True
    assert [(each["collection"], each["semver"]) for each in references] == [
        (slug, semver) for slug in ("one", "two") for semver in ("v1.0.0", "v1.1.0")
    ]
    history = api.read(f"{c}/records/Note/b/history")
    assert [(each["seq"], each["change"]) for each in history["changes"]] == [
        (2, "updated"),
        (3, "updated"),
    ]
    assert history["truncated"]


OLD, NEW = {"title": "old"}, {"title": "new"}


@pytest.fixture
def two_schemas(api):
    api.push(api.create("rival/hidden", public=False), schemas={"Merger": NEW, "Only": ANY})
    c = api.create()
    api.push(c, schemas={"Paper": OLD})
    api.push(c, schemas={"Paper": NEW, "100%_sure": NEW})


def label(api, schema, text, who):
    return api.ask("POST", f"schemas/{hash_of(schema)}/labels", {"label": text}, who)


def titles(api, query, who=None):
    return [each["schema"].get("title") for each in api.read(f"schemas?{query}", who)]


def test_schema_search(api, two_schemas):
    label(api, OLD, "Scholarly", "owner")
    expected = {
        "": ["new", "old"],
        "limit=1&offset=1": ["old"],
        "q=APE": ["new", "old"],
        "q=schol": ["old"],
        "label=Paper": [],
        "label=LAR&slug=Paper": ["old"],
        "slug=paper": [],
        "q=title": [],
        "q=%25": ["new"],
        "q=P_per": [],
        "q=P%25r": [],
        "q=%25_": ["new"],
        "q=%00": [],
        "q=/": [],
        "q=Merger": [],
        "slug=Merger": [],
    }
    assert {query: titles(api, query) for query in expected} == expected
    assert titles(api, "slug=Merger", "rival") == ["new"]


def test_one_schema_counts_only_readable_uses(api, two_schemas):
    hash_ = hash_of(NEW)
    described = {"id": hash_, "schemaHash": hash_, "schema": NEW, "labels": []}
    described["createdAt"] = "2027-01-15T08:00:03.000Z"
    assert api.read(f"schemas?schema_hash={hash_}&q=x") == described | {"usageCount": 1}
    inside = api.read(f"schemas?schema_hash={hash_}", "rival")
    assert (inside["usageCount"], inside["createdAt"]) == (2, "2027-01-15T08:00:01.000Z")
    usage = [
        {"slug": s, "semver": "v2.0.0", "collection": "acme/notes"} for s in ("100%_sure", "Paper")
    ]
    assert api.read(f"schemas/{hash_}") == described | {"usage": usage}
    assert api.read(f"schemas/{hash_of(OLD)}")["usage"] == []
    for path in f"schemas/{hash_of(ANY)}", f"schemas/sha256:{hash_}", "schemas?schema_hash=%00":
        assert api.get(path).refusal == (404, "Schema not found")


def test_adding_labels(api, two_schemas):
    created = label(api, OLD, "  a/b ", "acme-key")
    answer = {"status": "created", "schemaId": hash_of(OLD), "label": "a/b"}
    assert (created.status, created.json) == (201, answer)
    again = label(api, OLD, "a/b", "rival")
    assert (again.status, again.json) == (200, answer | {"status": "exists"})
    assert api.read(f"schemas/{hash_of(OLD)}")["labels"] == [
        {"label": "a/b", "createdAt": "2027-01-15T08:00:03.000Z"}
    ]
    assert label(api, OLD, "x" * 100, "owner").status == 201
    assert label(api, OLD, "😀" * 51, "owner").refusal == (
        400,
        "Label must be at most 100 characters",
    )
    for empty in " ", None, 5:
        assert label(api, OLD, empty, "owner").refusal == (400, "Label is required")
    assert label(api, OLD, "x", None).refusal == (401, "Authentication required")
    assert label(api, OLD, "x", "reader").refusal == (403, "Write access required")
    assert label(api, ANY, "x", "owner").refusal == (404, "Schema not found")


def test_only_stewards_remove_labels_and_block(api, two_schemas):
    label(api, OLD, "a/b", "owner")
    path = f"schemas/{hash_of(OLD)}/labels/a%2Fb"
    for method, target in ("DELETE", path), ("POST", "admin/denylist"):
        for who in "reader", "acme-key":
            assert api.ask(method, target, None, who).refusal == (401, "Unauthorized")
        assert api.ask(method, target, None, "owner").refusal == (403, "Forbidden")
    assert api.ask("DELETE", path).refusal == (403, "Forbidden")
    assert api.ask("POST", "admin/denylist").refusal == (401, "Unauthorized")
    assert [api.ask("DELETE", path, None, "steward").json for _ in "12"] == [{"ok": True}] * 2
    assert titles(api, "label=a") == []


@pytest.mark.parametrize("adder", ["rival", "admin"])
def test_a_label_added_in_private_stays_private(api, two_schemas, adder):
    label(api, ANY, "takeover", adder)
    api.push(api.create("acme/later"), schemas={"Note": ANY})
    assert (titles(api, "q=takeover", "owner"), titles(api, "q=takeover", "rival")) == ([], [None])
    assert label(api, ANY, "takeover", "owner").status == 201
