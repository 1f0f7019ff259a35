import json
import os
import re
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest

from tests.manual.pages import blocks
from ud_client import Client
from ud_client.conformance import check

ROOT = Path(__file__).parents[2]


def run(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=240, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_two_replicas_agree_and_journal_the_loser():
    output = run(ROOT / "examples/two_replicas.py")
    a, b = (re.findall(f"^{node} (.*)", output, re.MULTILINE) for node in "ab")
    assert a == b
    assert a[:2] == ["surname: Carson", "email: kit@a.example kit@b.example"]
    assert a[2].startswith("groups: /Staff /STAFF CNF:")
    assert re.search("^journal: .*Marlowe", output, re.MULTILINE)


def test_a_socket_pair_carries_writes_both_ways_and_reconnects():
    output = run(ROOT / "examples/socket_pair.py")
    assert output.splitlines() == [
        "the first node has Seven",
        "the second node has /user1999",
        "the first node has Eight",
    ]


@pytest.fixture
def asgi_url():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        # uvicorn takes an inherited socket for a Unix one, so it would not set this.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        options = ["--fd", str(listener.fileno()), "--log-level", "warning", "--factory"]
        with subprocess.Popen(
            [sys.executable, "-m", "uvicorn", *options, "examples.asgi_app:create_app"],
            cwd=ROOT,
            env={**os.environ, "UD_TOKEN": "secret"},
            pass_fds=[listener.fileno()],
        ) as server:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
            server.kill()


def test_the_asgi_app_passes_the_conformance_kit(asgi_url):
    with Client(asgi_url, "secret", timeout=120) as client:
        report = check(client, seed=1, sequences=3, seconds=600)
    assert report.ok, str(report)
    assert {"access.rights", "search.filter", "syntax.size"} <= report.passed


def test_a_write_wakes_a_long_poll_of_the_asgi_app(asgi_url):
    with Client(asgi_url, "secret", timeout=120) as client, ThreadPoolExecutor() as threads:
        cursor = json.loads(client.request("GET", "/api/changes?since=now").body)["next"]
        poll = threads.submit(client.request, "GET", f"/api/changes?since={cursor}&wait=60")
        assert not wait([poll], timeout=0.3).done
        created = client.create("/", "Kit", "user")
        assert created.id.encode() in poll.result(timeout=30).body


def python_in(page):
    found = blocks(page, "python")
    assert found
    return "\n".join(found)


def test_the_embedding_page_runs():
    run("-c", python_in("embedding.md"), cwd=ROOT)


def test_the_conformance_page_runs_under_pytest(tmp_path):
    (tmp_path / "test_page.py").write_text(python_in("conformance.md"))
    run("-m", "pytest", "-q", cwd=tmp_path, env={**os.environ, "PYTEST_ADDOPTS": ""})
