import gzip
import io
import tarfile

import pytest

from tests.records.harness import ANY, fetch, record, record_hash, reference
from ud_proto.records import Pack, VerificationError, hash_of, sha256_hex, verify_log

SECRET = {"type": "object", "private": True}


@pytest.fixture
def c(api):
    """v1.0.0: a, b, c and a Tag are public. v1.1.0: a changes, b goes, c hides, d comes."""
    c = api.create()
    api.upload(c, b"public")
    api.upload(c, b"hidden")
    lines = [record("a"), record("b"), record("c"), record("t", reference(b"public"), "Tag")]
    lines += [record("s", reference(b"hidden"), "Secret")]
    schemas = {"Note": ANY, "Tag": ANY, "Secret": SECRET}
    api.push(c, lines, schemas=schemas, metadata={"readme": "# Hi"}, message="first", app_id="app")
    api.push(c, [record("a", {}), record("c", private=True), record("d")], [("Note", "b")])
    return c


def ids(records):
    return "".join(each["id"] for each in records)


def untar(body):
    with tarfile.open(fileobj=io.BytesIO(body)) as archive:
        return {member.name: archive.extractfile(member).read() for member in archive}


def test_counts_cover_only_the_readable_sets(api, c):
    outside, inside = (api.read(f"{c}/versions/latest", who) for who in (None, "reader"))
    assert (outside["typeCounts"], outside["fileCount"]) == ({"Note": 2, "Tag": 1}, 1)
    assert (inside["typeCounts"], inside["fileCount"]) == ({"Note": 3, "Secret": 1, "Tag": 1}, 2)
    assert outside["schemas"] == {"Note": ANY, "Tag": ANY}
    canonical = gzip.decompress(api.get(f"{c}/versions/latest/records.ndjson.gz", "owner").body)
    assert outside["totalBytes"] == len(canonical) - 3 + len(b"public")
    listed = api.read(f"{c}/versions")
    assert [(v["semver"], v["baseSemver"]) for v in listed] == [
        ("v1.1.0", "v1.0.0"),
        ("v1.0.0", None),
    ]
    (first,) = api.read(f"{c}/versions?limit=1&offset=1")
    assert (first["message"], first["appId"]) == ("first", "app")
    assert api.get(f"{c}/versions/v9.0.0").refusal == (404, "Version not found")


def test_pages_by_cursor_and_by_offset(api, c):
    path, seen, cursor = f"{c}/versions/latest/records?limit=2", [], ""
    while cursor is not None:
        page = api.read(f"{path}&cursor={cursor}", "owner")
        seen.append(ids(page["records"]))
        cursor = page["pagination"]["nextCursor"]
    assert seen == ["ac", "ds", "t"]
    assert page["pagination"] == {"limit": 2, "hasMore": False, "nextCursor": None, "total": 5}
    assert [ids(api.read(f"{path}&offset={n}")["records"]) for n in range(4)] == [
        "ad",
        "dt",
        "t",
        "",
    ]
    assert ids(api.read(f"{path}&type=Tag")["records"]) == "t"
    assert api.get(f"{path}&cursor=x").status == 400
    limits = ["0", "x", "-5", "99999"]
    clamped = [api.read(f"{c}/versions/latest/records?limit={n}")["pagination"] for n in limits]
    assert [each["limit"] for each in clamped] == [100, 100, 1, 2000]


def test_streams_resume(api, c):
    def streamed(query):
        answer = api.get(f"{c}/versions/latest/records.ndjson?{query}", "owner")
        assert int(answer.headers["x-underlay-record-count"]) == len(answer.lines)
        return ids(answer.lines)

    queries = ["", "type=Note&after=a", "after_type=Note&after=c", "after_type=Secret"]
    assert [streamed(query) for query in queries] == ["acdst", "cd", "dst", "st"]
    assert api.get(f"{c}/versions/latest/records.ndjson?after=a").status == 400
    assert api.get(f"{c}/versions/latest/records.ndjson.gz?type=Secret", "owner").status == 404


def test_a_move_between_sets_is_a_removal_only_to_outsiders(api, c):
    def diff(who):
        answer = api.read(f"{c}/versions/latest/diff", who)
        return [ids(answer[kind]) for kind in ("added", "updated", "removed")]

    def history(id_, who):
        return [
            each["change"] for each in api.read(f"{c}/records/Note/{id_}/history", who)["changes"]
        ]

    assert (diff(None), diff("owner")) == (["d", "a", "bc"], ["d", "ac", "b"])
    assert (history("c", None), history("c", "owner")) == (
        ["added", "removed"],
        ["added", "updated"],
    )
    assert history("a", None) == ["added", "updated"]
    assert api.get(f"{c}/records/Secret/s/history").refusal == (404, "Record not found")
    delta = api.read(f"{c}/versions/latest/manifest?since=v1.0.0", "owner")["delta"]
    assert [(each["previousHash"], each.get("previousPrivate")) for each in delta["updated"]] == [
        (record_hash(record("a")), None),
        (record_hash(record("c")), False),
    ]
    first = api.read(f"{c}/versions/1.0.0/diff")
    assert (first["from"], ids(first["added"])) == (None, "abct")
    assert first["meta"] == {
        "schemaChanged": True,
        "metadataChanged": True,
        "filesAdded": 1,
        "filesRemoved": 0,
    }
    assert ids(api.read(f"{c}/versions/1.0.0/diff?from=latest")["added"]) == "bc"


def test_the_log_verifies_and_any_edit_breaks_it(api, c):
    log = api.read(f"{c}/log")
    description, entries, head = log["collection"], log["entries"], log["head"]
    verify_log(description, entries, head)
    assert api.read(f"{c}/log?after=1")["entries"] == entries[1:]
    for broken in (
        (description, entries[:1], head),
        (description, entries[1:], head),
        (description, [entries[0] | {"message": "x"}, entries[1]], head),
        (description | {"id": "another"}, entries, head),
        (description | {"keys": []}, entries, head),
    ):
        with pytest.raises(VerificationError):
            verify_log(*broken)


def test_packs(api, c):
    hash_ = api.read(f"{c}/versions/latest")["hash"]
    whole = untar(api.get(f"{c}/versions/latest/pack?sets=all", "owner").body)
    kinds = [name.partition("/")[0] for name in whole]
    assert (kinds[:4], kinds[-2:]) == (["schemas"] * 2 + ["nodes", "bodies"], ["private", "roots"])
    assert [each[:2] for each in Pack(whole.get, hash_).records("Note")] == [
        ("a", False),
        ("c", True),
        ("d", False),
    ]
    public = Pack(untar(api.get(f"{c}/versions/latest/pack").body).get, hash_)
    assert (public.complete, list(public.schemas)) == (False, ["Note", "Tag"])
    thin = api.get(f"{c}/versions/latest/pack?base=v1.0.0")
    assert [name.partition("/")[0] for name in untar(thin.body)] == ["nodes", "bodies", "roots"]
    assert thin.headers["x-underlay-base"] == api.read(f"{c}/versions/1.0.0")["hash"]
    assert [api.get(f"{c}/versions/latest/pack?sets={s}").status for s in ("all", "x")] == [
        403,
        400,
    ]
    for name in whole.keys() - {next(name for name in whole if name.startswith("private"))}:
        for damage in None, gzip.compress(b"{}\n"), b"{}":
            with pytest.raises(VerificationError):
                pack = Pack((whole | {name: damage}).get, hash_)
                [*pack.files(), *(each for slug in pack.schemas for each in pack.records(slug))]


@pytest.mark.parametrize("who", [None, "owner"])
def test_export(api, c, who):
    members = untar(api.get(f"{c}/export", who).body)
    assert members == untar(api.get(f"{c}/export?format=tar", who).body)
    assert (members["README.md"], members[f"files/{sha256_hex(b'public')}"]) == (b"# Hi", b"public")
    streamed = api.get(f"{c}/versions/latest/records.ndjson?type=Note", who).body
    assert members["records/Note.ndjson"] == streamed
    assert ("records/Secret.ndjson" in members) == (who is not None)


def test_downloads_are_signed_and_follow_visibility(api, c):
    public, hidden = sha256_hex(b"public"), sha256_hex(b"hidden")
    for path in f"{c}/files", "collections/files":
        redirect = api.get(f"{path}/sha256:{public.upper()}")
        assert (redirect.status, redirect.headers["cache-control"]) == (302, "private, max-age=240")
        file = fetch(redirect.headers["location"])
        assert (file.body, file.headers["content-type"]) == (b"public", "text/plain")
        assert file.headers["content-disposition"] == f'attachment; filename="{public}"'
        assert fetch(redirect.headers["location"].replace(public, hidden)).status == 403
        assert fetch(redirect.headers["location"].partition("?")[0]).status == 403
        assert api.ask("HEAD", f"{path}/{public}").headers["content-length"] == "6"
        assert api.get(f"{path}/{hidden}").refusal == (404, "File not found")
        assert api.get(f"{path}/nonsense%00").refusal == (404, "File not found")
        assert api.get(f"{path}/{hidden}", "reader").status == 302
    api.block(public, "file")
    api.block(hidden, "file")
    for path in f"{c}/files", "collections/files":
        assert api.get(f"{path}/{public}").refusal == (451, "This file is unavailable")
        assert api.get(f"{path}/{hidden}").status == 404
    assert f"files/{public}" not in untar(api.get(f"{c}/export").body)


def test_a_link_lasts_five_minutes(api, c):
    url = api.get(f"{c}/files/{sha256_hex(b'public')}").headers["location"]
    if api.store.database.embedded:
        api.now_us += 299_000_000
        assert fetch(url).status == 200
        api.now_us += 1_000_000
        assert fetch(url).status == 403
    else:
        assert "X-Amz-Expires=300" in url


@pytest.mark.parametrize(
    "media_type",
    ["Text/HTML; charset=utf-8", "image/svg+xml", "text/xml", "text/javascript", "a/b, text/html"],
)
def test_no_upload_is_served_as_something_that_a_browser_runs(api, media_type):
    c = api.create()
    hash_ = api.upload(c, b"<script>alert(1)</script>", media_type)
    api.push(c, files={"add": [hash_]})
    file = fetch(api.get(f"{c}/files/{hash_}", "owner").headers["location"])
    assert file.headers["content-type"] == "application/octet-stream"
    assert file.headers["content-disposition"].startswith("attachment")


def test_a_blocked_record_is_withheld_everywhere(api, c):
    hash_ = record_hash(record("d"))
    api.block(hash_)
    v = f"{c}/versions/latest"
    listings = ["records", "records.ndjson", "manifest", "manifest?since=1.0.0", "diff"]
    for path in [*(f"{v}/{name}" for name in listings), f"{c}/export?format=tar"]:
        answer = api.get(path, "owner")
        assert answer.status == 200
        assert hash_.encode() not in answer.body and b'"id":"d"' not in answer.body, path
    assert b'"d"' not in gzip.decompress(api.get(f"{v}/records.ndjson.gz").body)
    singly = [f"{v}/records/Note/d", f"{c}/records/Note/d/history"]
    for path in *singly, f"records/{hash_}/first", f"records/{hash_}/provenance":
        assert api.get(path, "owner").status == 404
    assert api.ask("POST", "records/batch", {"hashes": [hash_]}).body == b""
    assert api.read(f"{v}/records")["pagination"]["total"] == api.read(v)["recordCount"] == 2
    assert api.get(f"{v}/pack").status == 451
    assert api.get(f"{c}/versions/1.0.0/pack").status == 200
    api.push(c, [record("u", type_="Tag")])
    assert api.get(f"{v}/pack?base=1.1.0").status == 200
    api.ask("DELETE", f"admin/denylist/{hash_}", None, "steward")
    assert api.get(f"{v}/pack").status == 200


def test_schemas_of_a_collection(api, c):
    hash_ = hash_of(ANY)
    api.ask("POST", f"schemas/{hash_}/labels", {"label": "plain"}, "rival")
    listed = {
        "schemaId": hash_,
        "schemaHash": hash_,
        "schema": ANY | {"x-underlay-labels": ["plain"]},
    }
    assert api.read(f"{c}/schemas") == {
        "version": "v1.1.0",
        "semver": "v1.1.0",
        "schemas": [{"slug": "Note", **listed}, {"slug": "Tag", **listed}],
    }
    raw = api.read(f"{c}/schemas?raw=true&version=v1.0.0", "owner")
    assert [each["schema"] for each in raw["schemas"]] == [ANY, SECRET, ANY]
    assert api.get(f"{c}/schemas?version=v7.0.0").status == 404
    assert api.get(f"{api.create('acme/new')}/schemas").refusal == (404, "No versions found")
