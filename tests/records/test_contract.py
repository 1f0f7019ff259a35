"""Corners of upstream's contract: which refusal comes first, and what it carries."""

import pytest

from tests.records.harness import ANY, record, record_hash

NOTES = {"Note": ANY}


def test_a_stranger_cannot_tell_a_private_collection_from_none(api):
    api.create(public=False)
    for method, path in ("POST", "/push"), ("PATCH", ""), ("DELETE", ""), ("GET", "/push/1"):
        for who, status in (None, 404), ("no such key", 401):
            hidden, absent = (
                api.ask(method, f"collections/acme/{slug}{path}", None, who)
                for slug in ("notes", "no")
            )
            assert hidden.status == status and hidden.body == absent.body
            assert hidden.headers.keys() == absent.headers.keys()


def test_early_refusals_name_the_collection_and_the_scheme(api):
    c = api.create()
    id_ = api.read(c)["id"]
    for answer in api.ask("POST", f"{c}/push"), api.get(c, "no such key"):
        assert (answer.status, answer.headers["x-underlay-collection"]) == (401, id_)
        assert answer.headers["www-authenticate"] == "Bearer"
    for path, who in ("accounts/me", None), ("collections?mine=true", None), ("records/", "bad"):
        assert api.get(path, who).headers["www-authenticate"] == "Bearer"
    for method, path in ("PATCH", c), ("POST", f"{c}/push"), ("PUT", f"{c}/files/{'0' * 64}"):
        answer = api.ask(method, path, None, "writer", content_length=str(1 << 26))
        assert (answer.status, answer.headers["x-underlay-collection"]) == (413, id_)
    assert "files/uploads" in answer.json["error"]


def test_a_null_patch_and_a_long_batch_are_400(api):
    c = api.create()
    assert api.ask("POST", f"{c}/push", {"metadata_patch": None}, "writer").status == 400
    for others, status in (99, 200), (100, 400):
        assert api.ask("POST", "records/batch", {"hashes": ["a", *[1] * others]}).status == status


@pytest.mark.parametrize("text", ["_" * 60_000, "%F0%9F%98%80" * 5000], ids=["escaped", "wide"])
def test_a_very_long_search_finds_nothing(api, text):
    api.push(api.create(description="_" * 10_000), schemas=NOTES)
    assert api.read(f"schemas?q={text}") == api.read(f"schemas?label={text}") == []
    assert api.read(f"collections?q={text}")["collections"] == []
    assert len(api.read(f"collections?q={'_' * 10_000}")["collections"]) == 1


def test_whoever_can_see_a_schema_may_label_it(api):
    api.push(api.create(), schemas=NOTES)
    (found,) = api.read("schemas")
    assert api.ask("POST", f"schemas/{found['id']}/labels", {"label": "x"}, "rival").status == 201


def test_a_change_of_privacy_is_an_update_to_members(api):
    c = api.create()
    api.push(c, [record("a"), record("b", private=True)], schemas=NOTES)
    assert api.push(c, [record("a", private=True), record("b")])["changes"]["updated"] == 2
    assert api.read(f"{c}/versions/latest/diff", "member")["updated"] == [
        record("a", private=True, previousPrivate=False),
        record("b", private=False, previousPrivate=True),
    ]
    changes = api.read(f"{c}/records/Note/a/history", "member")["changes"]
    assert [(each["change"], each["hash"]) for each in changes] == [
        (change, record_hash(record("a"))) for change in ("added", "updated")
    ]
    outside = api.read(f"{c}/versions/latest/diff")
    assert (outside["added"], outside["updated"]) == ([record("b")], [])
    assert outside["removed"] == [{"id": "a", "type": "Note"}]


def test_a_member_may_delete_only_a_collection_that_is_unused(api):
    c = api.create()
    session = api.stage(c, [record("a")], schemas=NOTES)
    assert api.ask("DELETE", f"{c}?unused=true", None, "member").status == 409
    api.commit(session)
    assert api.ask("DELETE", f"{c}?unused=true", None, "member").status == 409
    empty = api.create("acme/empty")
    asked = [(f"{empty}?unused=true", who) for who in ("rival", "reader")]
    asked += [(empty, "member"), (f"{empty}?unused=true", "member")]
    assert [api.ask("DELETE", path, None, who).status for path, who in asked] == [
        403,
        403,
        403,
        200,
    ]
