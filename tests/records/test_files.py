"""Large files by ``files/uploads``, and the names of files."""

import os
import shutil
from contextlib import closing
from http.client import HTTPConnection
from threading import Semaphore
from urllib.parse import urlsplit

import pytest

from tests.records.harness import fetch, record, reference, service
from ud_proto.records import LIMITS, sha256_hex
from ud_server.errors import StartupError
from ud_server.records.backup import check_embedded_store, copy_embedded_store
from ud_server.records.settings import RecordsSettings

NOTES = {"Note": {}}
DAY_US = 24 * 3600 * 1_000_000


def begin(api, c, content, **more):
    """Returns the upload's path, and the URL for its bytes."""
    asked = {"hash": f"sha256:{sha256_hex(content)}", "size": len(content), **more}
    ticket = api.ask("POST", f"{c}/files/uploads", asked, "writer")
    assert (ticket.status, ticket.json["expiresIn"]) == (201, 3600)
    return f"{c}/files/uploads/{ticket.json['id']}", ticket.json["url"]


def complete(api, upload):
    answer = api.ask("POST", f"{upload}/complete", {}, "writer")
    assert (answer.status, answer.json["status"]) == (202, "verifying")
    state = api.read(upload, "writer")
    return state["status"], state["error"]


def is_needed(api, c, content):
    opening = {"files": {"add": [sha256_hex(content)]}}
    return bool(api.ask("POST", f"{c}/push", opening, "writer").json["needed_files"])


def test_a_large_file_counts_once_its_upload_is_completed(api):
    c, content = api.create(), os.urandom(LIMITS.file_bytes + 1)
    upload, url = begin(api, c, content, mimeType="video/mp4")
    assert fetch(url, "PUT", content).status == 200
    assert api.read(upload, "writer")["status"] == "pending" and is_needed(api, c, content)
    for who, status in (None, 401), ("reader", 403), ("rival", 403):
        assert api.ask("POST", f"{upload}/complete", {}, who).status == status
    assert complete(api, upload) == complete(api, upload) == ("verified", None)
    assert fetch(url, "PUT", b"").refusal == (409, "Upload is not pending")
    api.push(c, [record("a", reference(content))], schemas=NOTES)
    got = fetch(api.get(f"{c}/files/{sha256_hex(content)}").headers["location"])
    assert (got.headers["content-type"], got.body == content) == ("video/mp4", True)


def test_other_bytes_never_count(api):
    c = api.create()
    upload, url = begin(api, c, b"right")
    assert fetch(url, "PUT", b"too long").status == 413
    assert fetch(url, "PUT", b"wrong").refusal == (400, "Hash mismatch")
    assert complete(api, upload) == ("failed", "Hash mismatch")
    assert complete(api, begin(api, c, b"right")[0]) == ("failed", "No bytes were uploaded")
    assert is_needed(api, c, b"right")
    upload, url = begin(api, c, b"right")
    assert [fetch(url, "PUT", body).status for body in (b"", b"right", b"wrong")] == [400, 200, 400]
    assert complete(api, upload) == ("verified", None)


def test_an_upload_belongs_to_its_url_its_hour_and_its_collection(api):
    c, other = api.create(), api.create("acme/other")
    (upload, url), (_, second) = begin(api, c, b"x"), begin(api, c, b"x")
    assert fetch(f"{url.partition('?')[0]}?{second.partition('?')[2]}", "PUT", b"x").status == 403
    assert api.get(upload.replace(c, other), "writer").refusal == (404, "Upload not found")
    api.now_us += 3601 * 1_000_000
    assert fetch(url, "PUT", b"x").status == 403
    _, url = begin(api, c, b"x")
    api.ask("DELETE", c, None, "owner")
    assert fetch(url, "PUT", b"x").status == 404


def has_bytes(api, c, content):
    try:
        return b"".join(api.store.blobs.read(api.read(c)["id"], sha256_hex(content))) == content
    except FileNotFoundError:
        return False


def test_the_bytes_of_an_upload_that_is_never_completed_go_after_a_week(api):
    c, uploads = api.create(), {}
    for content in b"left", b"completed", b"also put", b"begun again":
        uploads[content], url = begin(api, c, content)
        fetch(url, "PUT", content)
    complete(api, uploads[b"completed"])
    api.upload(c, b"also put")
    api.now_us += 6 * DAY_US
    again, url = begin(api, c, b"begun again")
    fetch(url, "PUT", b"begun again")
    assert has_bytes(api, c, b"left")
    api.now_us += 2 * DAY_US
    api.push(api.create("acme/other"), [record("a")], schemas=NOTES)
    assert [content for content in uploads if not has_bytes(api, c, content)] == [b"left"]
    assert api.get(uploads[b"left"], "writer").status == 404
    assert complete(api, again) == ("verified", None)


def test_a_sweep_spares_bytes_that_are_being_put(api, monkeypatch):
    c, put = api.create(), api.store.blobs.put
    fetch(begin(api, c, b"x")[1], "PUT", b"x")
    api.now_us += 8 * DAY_US
    monkeypatch.setattr(api.store.blobs, "put", lambda *what: (put(*what), begin(api, c, b"y")))
    api.upload(c, b"x")
    assert has_bytes(api, c, b"x")


def test_a_sweep_that_is_cut_short_stops_no_push_and_leaves_nothing_to_complete(api, monkeypatch):
    upload, url = begin(api, c := api.create(), b"x")
    fetch(url, "PUT", b"x")
    api.now_us += 8 * DAY_US
    delete = api.store.blobs.delete
    monkeypatch.setattr(api.store.blobs, "delete", lambda *what: (delete(*what), 1 / 0))
    assert is_needed(api, c, b"x")
    assert complete(api, upload) == ("failed", "The upload has lapsed")


def test_what_cannot_be_stored_is_refused_before_it_is_sent(api, monkeypatch):
    c, hash_ = api.create(), "a" * 64
    for asked, status in (
        ({"hash": hash_, "size": LIMITS.upload_bytes + 1}, 413),
        ({"hash": hash_, "size": -1}, 400),
        ({"hash": hash_}, 400),
        ({"hash": "a", "size": 1}, 400),
    ):
        assert api.ask("POST", f"{c}/files/uploads", asked, "writer").status == status
    _, url = begin(api, c, b"", size=LIMITS.upload_bytes)
    usage = shutil.disk_usage("/")._replace(free=LIMITS.upload_bytes)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    assert fetch(url, "PUT", None, {"content-length": str(LIMITS.upload_bytes)}).status == 507


def test_uploads_under_way_cannot_all_count_on_the_same_room(api, monkeypatch):
    c, length = api.create(), {"content-length": str(LIMITS.upload_bytes)}
    url = urlsplit(begin(api, c, b"", size=LIMITS.upload_bytes)[1])
    usage, asked = shutil.disk_usage("/")._replace(free=3 * LIMITS.upload_bytes), Semaphore(0)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: asked.release() or usage)
    with closing(HTTPConnection(url.netloc, timeout=10)) as first:
        first.request("PUT", f"{url.path}?{url.query}", headers=length)
        assert asked.acquire(timeout=10)
        assert fetch(url.geturl(), "PUT", None, length).status == 507


def test_a_backup_holds_the_bytes_of_an_upload_that_is_not_complete(tmp_path):
    with service(RecordsSettings(tmp_path / "records")) as api:
        upload, url = begin(api, c := api.create(), b"late")
        begin(api, c, b"never sent")
        fetch(url, "PUT", b"late")
        copy_embedded_store(tmp_path, tmp_path / "copy")
    with service(RecordsSettings(tmp_path / "copy" / "records")) as api:
        assert complete(api, upload) == ("verified", None)
    assert check_embedded_store(tmp_path / "copy") == 2


def test_a_backup_names_a_file_that_the_store_has_lost(tmp_path):
    with service(RecordsSettings(tmp_path / "records")) as api:
        hash_ = api.upload(c := api.create(), b"lost")
        api.store.blobs.delete(api.read(c)["id"], hash_)
        with pytest.raises(StartupError, match=f"lacks its file .*{hash_}$"):
            copy_embedded_store(tmp_path, tmp_path / "copy")


def test_the_url_is_whole_behind_a_proxy(api):
    proxied = {"x_forwarded_for": "::1", "x_forwarded_proto": "https", "x_forwarded_host": "a.test"}
    asked = {"hash": "a" * 64, "size": 1}
    ticket = api.ask("POST", f"{api.create()}/files/uploads", asked, "writer", **proxied)
    assert ticket.json["url"].startswith("https://a.test/api/blobs/")


def push_named(api, c, names, lines=(), **opening):
    session = api.stage(c, lines, schemas=NOTES, **opening)
    given = {api.upload(c, content): its_names for content, its_names in names.items()}
    assert api.ask("POST", f"{session}/names", given, api.writer).status == 200
    return api.commit(session)


def names_in(api, c, who=None, version="latest"):
    return sorted(file["names"] for file in api.read(f"{c}/versions/{version}/files", who))


def test_a_private_files_name_stays_private(api):
    c = api.create()
    lines = [record("a", [reference(b"open"), reference(b"twice")])]
    lines.append(record("b", [reference(b"shut"), reference(b"twice")], private=True))
    names = {b"open": ["a/é.txt"], b"shut": ["layoffs"], b"twice": ["blank", "bob"], b"no": ["no"]}
    assert push_named(api, c, names, lines).status == 201
    assert names_in(api, c, "member") == [["a/é.txt"], ["blank", "bob"], ["layoffs"]]
    assert names_in(api, c) == [[], ["a/é.txt"]]
    api.push(c, [record("b", reference(b"shut"))])
    assert names_in(api, c) == [[], [], ["a/é.txt"]]


def test_a_rename_is_a_patch_and_leaves_older_versions_alone(api):
    c, lines = api.create(), [record("a", reference(b"x"))]
    first = push_named(api, c, {b"x": ["old"]}, lines).json
    assert push_named(api, c, {b"x": ["old"]}).refusal == (409, "No changes detected")
    second = push_named(api, c, {b"x": ["new"]}).json
    assert (second["semver"], second["hash"]) == ("v1.0.1", first["hash"])
    api.push(c, [record("b", reference(b"x"))])
    assert (names_in(api, c, version="v1.0.0"), names_in(api, c)) == ([["old"]], [["new"]])


@pytest.mark.parametrize(
    "name", ["", "/a", "../a", "a/../b", "a//b", ".a", "a\\b", "a\nb", "é" * 128]
)
def test_a_name_that_could_leave_its_folder_is_refused(api, name):
    session = api.stage(api.create(), schemas=NOTES)
    assert api.ask("POST", f"{session}/names", {"a" * 64: [name]}, api.writer).status == 422
