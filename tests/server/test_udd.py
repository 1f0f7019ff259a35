"""The ``udd`` command, as real processes."""

import itertools
import resource
import socket
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

import ud_server
from tests.daemons import Udd, eventually, new_domain
from tests.server.certificates import self_signed
from tests.server.commands import refusal, ud, users
from tests.server.serving import RawClient
from ud_client import Client
from ud_client.errors import TransportError
from ud_proto.api.dispatch import MAX_ANONYMOUS_BODY_BYTES
from ud_proto.errors import NoSuchObject, StorageFailed, Unauthorized
from ud_server.errors import StartupError
from ud_server.http.limits import MAX_BODY_BYTES
from ud_server.net import Address
from ud_server.settings import Settings


def files_holding(data_dir, text):
    files = [path for path in data_dir.rglob("*") if path.is_file()]
    return [path.name for path in files if text.encode().lower() in path.read_bytes().lower()]


def test_acknowledged_writes_survive_kill_9(data_dir):
    acknowledged, numbers = [], itertools.count()

    def write(daemon):
        with daemon.client() as client, pytest.raises(TransportError):
            while True:
                name = f"user{next(numbers)}"
                client.create("/", name, "user", {"description": name * 200})
                acknowledged.append(name)
                if name.endswith("50"):
                    client.request("POST", "/api/storage/rotate")

    with Udd(data_dir) as daemon, ThreadPoolExecutor(8) as pool:
        for goal in (60, 170, 400, 560):
            writers = [pool.submit(write, daemon) for _ in range(8)]
            try:
                eventually(lambda goal=goal: len(acknowledged) >= goal)
            finally:
                daemon.kill()
            for writer in writers:
                writer.result()
            with daemon.start().client() as client:
                assert users(client) >= set(acknowledged)
                last = acknowledged[-1]
                assert client.attributes(f"/{last}")["description"] == [last * 200]


@pytest.mark.parametrize("crash", [False, True])
def test_after_a_shred_no_file_holds_the_name_or_a_value(data_dir, crash):
    secrets = ["Witness", "Formerly", "Hideout", "Oldhome", "Dependant"]
    with Udd(data_dir) as daemon:
        with daemon.client() as client:
            witness = client.create("/", "Formerly", "user", {"description": "Oldhome"})
            client.create("/", "Staff", "group", {"member": witness.id})
            client.request("POST", "/api/storage/rotate")
            eventually(lambda: not (data_dir / "wal-1").exists())
            client.move(witness, name="Witness")
            client.set(witness, "description", "Hideout")
            client.create(witness, "Dependant", "user")
            assert all(files_holding(data_dir, secret) for secret in secrets)
            client.shred(witness)
        if crash:
            daemon.kill()
            daemon.start()
        with daemon.client() as client:
            eventually(lambda: not client.node().erasure_debt, timeout_s=120)
        assert [files_holding(data_dir, secret) for secret in secrets] == [[]] * len(secrets)
        assert files_holding(data_dir, "Staff")


def test_a_disk_that_really_refuses_leaves_a_node_that_reads(data_dir):
    with Udd(data_dir) as daemon:
        with daemon.client() as client:
            client.create("/", "Kept", "user")
            size = client.node().storage["durableBytes"]
            resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (size + 99, size + 99))
            for name in ("Refused", "Again"):
                with pytest.raises(StorageFailed, match="File too large"):
                    client.create("/", name, "user")
            assert users(client) == {"Kept"} and client.node().storage["dead"]
        daemon.stop()
        with daemon.start().client() as client:
            client.create("/", "Later", "user")
            assert users(client) == {"Kept", "Later"}


def test_a_folder_is_private_and_served_by_one_daemon(data_dir):
    with Udd(data_dir) as daemon:
        assert f"in use by process {daemon.process.pid}" in refusal("--data-dir", data_dir)
        assert "not empty" in refusal("new", "--data-dir", data_dir)
        assert stat.S_IMODE(data_dir.stat().st_mode) == 0o700
        assert not [path for path in data_dir.rglob("*") if path.stat().st_mode & 0o077]
        assert ud("--data-dir", data_dir, "status").returncode == 0
        assert daemon.token not in daemon.output
        daemon.stop()
    assert not (data_dir / "url").exists()


def test_a_stale_url_is_not_sent_the_token(data_dir):
    with Udd(data_dir) as daemon:
        daemon.kill()
    with socket.create_server(("127.0.0.1", 0)) as stranger:
        (data_dir / "url").write_text(f"http://127.0.0.1:{stranger.getsockname()[1]}\n")
        assert "no udd is serving" in ud("--data-dir", data_dir, "status").stderr
        stranger.setblocking(False)
        with pytest.raises(BlockingIOError):
            stranger.accept()


def test_a_wrong_folder_is_an_error_and_is_left_alone(tmp_path):
    for path in (tmp_path, tmp_path / "typo"):
        assert "holds no domain" in refusal("--data-dir", path)
    assert not list(tmp_path.iterdir())


def test_new_takes_its_options_and_can_be_tried_again(tmp_path):
    assert "/" in refusal("new", "--data-dir", tmp_path, "--name", "a/b")
    assert "port" in refusal("new", "--data-dir", tmp_path, "--gip-port", "70000")
    assert "--domain" in refusal("new", "--data-dir", tmp_path, "--domain", "two words")
    new_domain(tmp_path, "--name", "dc1", "--domain", "example.org")
    with Udd(tmp_path) as daemon, daemon.client() as client:
        (address,) = client.attributes("/Domain Controllers/dc1")["networkAddress"]
        assert address.startswith("127.0.0.1:")
        assert client.attributes("/Configuration")["Std-ldapSuffix"] == ["dc=example,dc=org"]


def test_deleting_the_token_file_replaces_the_token(data_dir):
    old = (data_dir / "admin-token").read_text().strip()
    (data_dir / "admin-token").write_text("\n")
    assert "admin token" in refusal("--data-dir", data_dir, "--listen", "127.0.0.1:0")
    (data_dir / "admin-token").unlink()
    with Udd(data_dir) as daemon, daemon.client() as client, Client(daemon.url, old) as stale:
        assert client.node().has_root
        with pytest.raises(Unauthorized):
            stale.node()


def test_tls(data_dir, tmp_path):
    certificate, key = self_signed(tmp_path)
    assert "PEM" in refusal("--ephemeral", "--tls-cert", key, "--tls-key", key)
    both = tmp_path / "both.pem"
    both.write_bytes(key.read_bytes() + certificate.read_bytes())
    with Udd(data_dir, "--tls-cert", both, "--tls-key", both) as daemon:
        assert daemon.url.startswith("https://")
        with daemon.client(trust=certificate) as client:
            assert client.node().has_root
        assert ud("--data-dir", data_dir, "status").returncode == 0
        assert (data_dir / "tls-cert.pem").read_bytes() == certificate.read_bytes()
        ud("--data-dir", data_dir, "user", "add", "/Kit", "--login", "kit")
        invitation = ud("--data-dir", data_dir, "user", "invite", "kit")
        assert invitation.stdout.startswith(daemon.url) and "another machine" in invitation.stderr


def test_links_for_a_browser_have_the_name_in_the_certificate(data_dir, tmp_path):
    certificate, key = self_signed(tmp_path, names=["*.example.org", "dc1.example.org"])
    with Udd(data_dir, "--tls-cert", certificate, "--tls-key", key) as daemon:
        public = daemon.url.replace("127.0.0.1", "dc1.example.org")
        with daemon.client(trust=certificate) as client:
            client.create("/", "Kit", "user", {"Std-uid": "kit"})
        invitation = ud("--data-dir", data_dir, "user", "invite", "kit")
        assert invitation.stdout.startswith(f"{public}/#invitation=")
        assert "another machine" not in invitation.stderr
        assert ud("--data-dir", data_dir, "console").stdout.startswith(f"{public}/#link=")


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"listen": Address("0.0.0.0", 1)}, "beyond loopback"),
        ({"listen": Address("dc1.example", 1)}, "beyond loopback"),
        ({"listen": Address("::", 1), "tls_cert": "c", "tls_key": "k", "no_auth": True}, "only on"),
        ({"trusted_proxy": ["127.0.0.1"], "no_auth": True}, "behind a proxy"),
        ({"tls_cert": "c"}, "go together"),
    ],
)
def test_unsafe_settings_are_refused(options, complaint):
    with pytest.raises(StartupError, match=complaint):
        Settings(**options)


def test_ephemeral_without_authentication(tmp_path):
    with Udd(None, "--no-auth", "--bare", cwd=tmp_path) as daemon, Client(daemon.url) as client:
        client.create("/", "Kit", "user")
        with pytest.raises(NoSuchObject):
            client.get("/Configuration/Schema/Std")
        assert client.request("GET", "/api/root", headers={"origin": "null"}).status == 403
        taken = daemon.url.removeprefix("http://")
        assert "cannot listen" in refusal("--ephemeral", "--listen", taken)
        daemon.stop()
    assert not list(tmp_path.iterdir())


def test_ephemeral_in_process_is_fresh_and_lets_failures_through():
    for _ in range(2):
        with pytest.raises(KeyError), ud_server.ephemeral() as server:
            with Client(server.url, token=server.token) as client:
                client.create("/", "Kit", "user")
            with Client(server.url) as anonymous, pytest.raises(Unauthorized):
                anonymous.get("/Kit")
            raise KeyError
        with Client(server.url) as late, pytest.raises(TransportError):
            late.node()


def test_only_a_valid_token_may_send_a_large_body():
    def status(size, token, send=True):
        head = (
            f"POST /api/batch HTTP/1.1\r\nHost: h\r\nAuthorization: Bearer {token}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {size}\r\n\r\n"
        )
        body = b'{"operations": [{"op": "delete", "id": "/Nobody"}]}'.ljust(size) if send else b""
        with RawClient(Address.parse(server.url.removeprefix("http://"))) as client:
            return client.ask(head.encode() + body)[0]

    with ud_server.ephemeral() as server:
        assert status(MAX_BODY_BYTES, server.token) == 404
        assert status(MAX_BODY_BYTES + 1, server.token, send=False) == 413
        assert status(MAX_ANONYMOUS_BODY_BYTES + 1, "wrong", send=False) == 401
