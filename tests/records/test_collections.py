"""Managing collections, what each kind of caller may do, and the request budget."""

from attrs import evolve

from tests.records.harness import ANY, fetch, record, record_hash, service
from ud_server.records.settings import RecordsSettings
from ud_server.settings import ANONYMOUS_BUDGET


def test_creating(api):
    def create(body, who="member", owner="acme"):
        return api.ask("POST", f"accounts/{owner}/collections", body, who)

    made = create({"slug": "notes"})
    assert made.json == {"id": made.json["id"], "owner": "acme", "slug": "notes", "name": "notes"}
    described = api.get(f"collections/_/{made.json['id']}", "reader")
    assert described.headers["x-underlay-collection"] == made.json["id"]
    assert (described.json["visibility"], described.json["head"]) == ("private", None)
    assert create({"slug": "notes"}).status == 409
    assert [create({"slug": s}).status for s in ("a", "-ab", "Ab", "x" * 65, None)] == [422] * 5
    assert [create({"slug": "notes"}, w).status for w in (None, "rival", "reader")] == [
        401,
        403,
        403,
    ]
    assert create({"slug": "ab"}, owner="nobody").status == 404
    assert create({"slug": "ab", "public": "yes"}).status == 400


def test_an_unreadable_collection_is_an_absent_one(api):
    api.create(public=False)
    for method, path in ("GET", ""), ("GET", "/log"), ("POST", "/push"), ("DELETE", ""):
        hidden, absent = (
            api.ask(method, f"collections/acme/{slug}{path}", None, "rival")
            for slug in ("notes", "no")
        )
        assert hidden.refusal == absent.refusal == (404, "Collection not found")
        assert hidden.headers.keys() == absent.headers.keys()


def test_changing_and_deleting(api):
    c, hash_ = api.create(), record_hash(record("a"))
    api.create("acme/taken")
    file = api.upload(c, b"file")
    api.push(c, [record("a")], schemas={"Note": ANY}, files={"add": [file]})
    link = api.get(f"{c}/files/{file}", "owner").headers["location"]
    for who in "rival", "reader", "writer", "member":
        assert api.ask("PATCH", c, {"public": False}, who).refusal == (403, "Not authorized")
        assert api.ask("DELETE", c, None, who).status == 403
    assert api.ask("PATCH", c, {"slug": "taken"}, "writer").status == 409
    renamed = api.ask("PATCH", c, {"slug": "memos", "name": "Memos", "public": True}, "writer")
    assert renamed.json == {"ok": True, "slug": "memos"}
    assert api.read(f"records/{hash_}/first")["collection"] == "memos"
    api.ask("PATCH", "collections/acme/memos", {"public": False}, "owner")
    assert (api.get(f"records/{hash_}/first").status, api.read("schemas")) == (404, [])
    assert api.ask("DELETE", "collections/acme/memos", None, "acme-key").json == {"ok": True}
    assert api.get(f"records/{hash_}/first", "admin").status == fetch(link).status == 404
    assert api.read("schemas", "admin") == []


def test_listing(api):
    api.push(api.create("acme/bb"), [record("a")], schemas={"Note": ANY})
    hidden_records = [record(id_, private=True) for id_ in "ab"]
    api.push(api.create("acme/aa", description="50% off"), hidden_records, schemas={"Note": ANY})
    api.create("acme/hidden", public=False)
    api.create("rival/cc")

    def slugs(query, who=None):
        return " ".join(c["slug"] for c in api.read(f"collections?{query}", who)["collections"])

    assert [slugs(query) for query in ("", "sort=name", "owner=acme", "q=%25", "owner=none")] == [
        *("cc aa bb", "aa bb cc", "aa bb", "aa", "")
    ]
    assert (slugs("sort=records&limit=1"), slugs("sort=records&limit=1", "owner")) == ("bb", "aa")
    assert slugs("mine=true", "member") == "hidden aa bb"
    assert api.get("collections?mine=true").status == 401
    owners = api.read("collections")["facets"]["owners"]
    assert [(each["slug"], each["count"]) for each in owners] == [("acme", 2), ("rival", 1)]
    counts = [len(api.read("accounts/acme/collections", who)) for who in (None, "member")]
    assert (counts, api.read("accounts/nobody/collections")) == ([2, 3], [])


def test_a_confined_key_is_a_member_on_its_collections_routes_alone(api):
    c, other = api.create(public=False), api.create("acme/other", public=False)
    listed = frozenset([api.read(c, "owner")["id"]])
    api.cast.callers["confined"] = evolve(api.cast.callers["owner"], confined_to=listed)
    api.push(c, [record("a")], schemas={"Note": ANY})
    assert api.read(f"{c}/versions/latest", "confined")["recordCount"] == 1
    assert api.ask("POST", f"{c}/push", {}, "confined").status == 200
    assert (
        api.read("schemas", "confined") == api.read("accounts/acme/collections", "confined") == []
    )
    expected = {
        ("GET", other): 404,
        ("GET", f"records/{record_hash(record('a'))}/first"): 404,
        ("GET", "collections?mine=true"): 401,
        ("GET", "accounts/me"): 403,
        ("DELETE", c): 403,
        ("POST", "accounts/acme/collections"): 403,
    }
    assert {call: api.ask(*call, None, "confined").status for call in expected} == expected


def test_tokens(api):
    c = api.create(public=False)
    for bad in "wrong", "":
        assert api.get("schemas", bad).refusal == (401, "Invalid or expired API key")
    assert api.ask("GET", c, authorization="bEaReR owner").status == 200
    assert api.get(f"{c}?token=owner").status == 200
    assert api.ask("DELETE", f"{c}?token=owner").status == 404
    assert api.get("records/no/such/route").refusal == (404, "Not found")


def test_the_budget_is_spent_by_cost_and_renewed_each_minute(tmp_path):
    with service(RecordsSettings(tmp_path / "records"), ANONYMOUS_BUDGET, caller_budget=3) as api:
        for _ in range(11):
            assert api.get("records/x/provenance").status == 404
        assert [api.get("schemas").status for _ in range(6)] == [200] * 5 + [429]
        limited = api.get("schemas", "wrong")
        assert (limited.refusal, limited.headers["retry-after"]) == (
            (429, "Rate limit exceeded"),
            "60",
        )
        statuses = [api.get("schemas", who).status for who in ("owner", "reader") * 2 + ("rival",)]
        assert statuses == [200, 200, 200, 429, 200]
        assert {api.get("records/x/provenance", "admin").status for _ in range(15)} == {404}
        api.now_us += 60_000_000
        assert api.get("schemas").status == 200
