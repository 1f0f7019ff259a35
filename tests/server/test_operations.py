"""Signals, metrics, and a node that is short of descriptors or of disk."""

import re
import resource
import signal
import socket
import ssl
import time
from argparse import ArgumentTypeError
from contextlib import ExitStack, suppress

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

import ud_server
from tests.daemons import Udd, eventually, new_domain
from tests.ldap import wire
from tests.limits.capped import connect, ldap_code
from tests.server.certificates import self_signed
from tests.server.commands import ud
from ud_client.cli.entry import main
from ud_client.cli.parsers import actions, command_parser, subcommands
from ud_client.cli.table import COMMANDS

ANYWHERE = "127.0.0.1:0"


def port_of(daemon, scheme):
    return int(re.search(rf"at {scheme}://127.0.0.1:(\d+)", daemon.output)[1])


def metric(client, name):
    text = client.request("GET", "/metrics").body.decode()
    return float(re.search(rf"^{re.escape(name)} (.*)$", text, re.MULTILINE)[1])


def test_sighup_serves_a_renewed_certificate_on_every_listener(tmp_path):
    certificate, key = self_signed(tmp_path)
    options = "--tls-cert", certificate, "--tls-key", key
    listeners = "--ldap-listen", ANYWHERE, "--ldaps-listen", ANYWHERE
    with Udd(new_domain(tmp_path / "data"), *options, *listeners) as daemon:

        def check_presents(trust):
            for scheme in ("https", "ldaps", "ldap"):
                with connect(port_of(daemon, scheme)) as plain:
                    if scheme == "ldap":
                        assert ldap_code(plain, wire.start_tls()) == 0
                    trust.wrap_socket(plain, server_hostname="127.0.0.1").close()
            assert ud("--data-dir", daemon.data_dir, "ls", "/").returncode == 0

        def days_left(client):
            expiry_s = metric(client, "ud_tls_certificate_expiry_timestamp_seconds")
            return round((expiry_s - time.time()) / 86_400)

        old = ssl.create_default_context(cafile=certificate)
        with daemon.client(trust=old) as connected:
            assert days_left(connected) == 1
            key.write_text("half written")
            daemon.process.send_signal(signal.SIGHUP)
            eventually(lambda: "stays in use" in daemon.output)
            check_presents(old)
            self_signed(tmp_path, rsa.generate_private_key(65537, 2048), days=90)
            daemon.process.send_signal(signal.SIGHUP)
            eventually(lambda: "reloaded the certificate" in daemon.output)
            check_presents(ssl.create_default_context(cafile=certificate))
            assert days_left(connected) == 90
        daemon.stop()


def test_a_node_with_no_certificate_outlives_sighup_and_counts_its_ldap_answers():
    with Udd(None, "--ldap-listen", ANYWHERE) as daemon, daemon.client() as client:
        daemon.process.send_signal(signal.SIGHUP)
        with connect(port_of(daemon, "ldap")) as ldap:
            for request in wire.bind("nobody", "wrong"), *[wire.search("", scope=0)] * 2:
                ldap_code(ldap, request)
            assert metric(client, "ud_ldap_connections") == 1
        assert metric(client, 'ud_ldap_responses_total{operation="bind",code="49"}') == 1
        assert metric(client, 'ud_ldap_responses_total{operation="search",code="0"}') == 2
        daemon.stop()


def test_idle_connections_leave_storage_its_descriptors(tmp_path):
    def few_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (400, 400))

    data_dir = new_domain(tmp_path / "data")
    with (
        Udd(data_dir, "--ldap-listen", ANYWHERE, preexec_fn=few_descriptors) as daemon,
        ExitStack() as crowd,
    ):
        for scheme in ("ldap", "http"):
            for _ in range(420):
                address = "127.0.0.1", port_of(daemon, scheme)
                crowd.enter_context(socket.create_connection(address))
        with daemon.client() as client:
            assert client.request("POST", "/api/storage/rotate").status == 200
            client.create("/", "kit", "user")
            eventually(lambda: (data_dir / "snap-2").exists())
        assert "limit on open files" in daemon.output and "cannot accept" not in daemon.output


def test_a_backup_on_a_full_disk_works_or_says_what_it_needs(tmp_path):
    def back_up_with_no_room(name):
        limit = resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (0, limit[1]))
        result = ud("--data-dir", daemon.data_dir, "backup", tmp_path / name)
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, limit)
        return result

    with Udd(new_domain(tmp_path / "data")) as daemon, daemon.client() as client:
        assert back_up_with_no_room("without-records.zip").returncode == 0
        assert client.request("GET", "/api/collections").status == 200
        refused = back_up_with_no_room("with-records.zip")
        assert "needs room" in refused.stderr and "storage-failed" in refused.stderr
        assert not list(daemon.data_dir.glob("backup-in-progress-*"))
        assert ud("--data-dir", daemon.data_dir, "backup", tmp_path / "later.zip").returncode == 0


def every_parser(parser):
    yield parser
    for inner in subcommands(parser).values():
        yield from every_parser(inner)


@pytest.mark.parametrize("word", ["9" * 19, "9" * 400, "99999w" * 3])
def test_no_option_of_ud_takes_a_number_too_large_to_use(word):
    parsers = [inner for name in COMMANDS for inner in every_parser(command_parser(name))]
    checked = 0
    for action in (action for parser in parsers for action in actions(parser)):
        if callable(action.type) and action.dest != "seed":
            with suppress(ArgumentTypeError):
                assert not isinstance(action.type(word), int | float), action
            checked += 1
    assert checked > 50


def test_an_absurd_timeout_is_refused_by_name(capsys):
    with ud_server.ephemeral() as server:
        for seconds in ("nan", "inf", "-1", "0", "1e300", "9" * 19):
            assert main(["--url", server.url, f"--timeout={seconds}", "ls", "/"]) == 1
            assert "the timeout must be" in capsys.readouterr().err


def test_the_largest_waits_that_ud_takes_can_be_used():
    most = str(2**32 - 1)
    with Udd(None, "--no-auth") as daemon:
        assert main(["--url", daemon.url, "--timeout", most, "sync", "--wait", most]) == 0
        assert main(["--url", daemon.url, "invite", "dc2", "--minutes", most]) == 1
