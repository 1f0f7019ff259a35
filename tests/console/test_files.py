import re
from pathlib import Path

import pytest

import ud_server.console

STATIC = Path(ud_server.console.__file__).with_name("static")


@pytest.fixture
def stranger(client):
    client.token = None
    return client


def test_anyone_gets_the_page_and_all_that_it_names_under_the_policy(stranger):
    page = stranger.request("GET", "/")
    for target in ["/", *re.findall(r'(?:href|src)="([^"]+)"', page.body.decode())]:
        reply = stranger.request("GET", target)
        assert reply.status == 200
        assert reply.headers["content-security-policy"].startswith("default-src 'none';")
        assert "unsafe" not in reply.headers["content-security-policy"]
        assert reply.headers["x-content-type-options"] == "nosniff"


def test_an_unchanged_file_is_not_sent_again(stranger):
    etag = stranger.request("GET", "/console/js/main.js").headers["etag"]
    again = stranger.request("GET", "/console/js/main.js", headers={"if-none-match": etag})
    assert (again.status, again.body) == (304, b"")


def test_only_the_static_files_are_served(stranger):
    for target in ["/console/", "/console/js", "/console/../files.py", "/console/%2e%2e/files.py"]:
        assert stranger.request("GET", target).status == 404
    assert stranger.request("POST", "/").status == 405


def test_every_style_sheet_is_linked():
    linked = re.findall(r"styles/(\S+\.css)", (STATIC / "index.html").read_text())
    assert sorted(linked) == sorted(path.name for path in (STATIC / "styles").iterdir())
