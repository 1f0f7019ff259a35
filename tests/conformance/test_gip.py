import json
import re
from xml.etree import ElementTree

import pytest

import ud_server
from tests.conformance.wrong_peers import WRONG_PEERS
from tests.daemons import Udd, new_domain
from ud_client import Client
from ud_client.cli import main
from ud_client.conformance import RULES, Profile, check, runner
from ud_client.conformance.gip import joining, link, pulling, script

GIP_RULES = {rule.name for rule in RULES.values() if rule.profile is Profile.GIP}


@pytest.fixture(autouse=True)
def only_gip(monkeypatch):
    monkeypatch.setattr(runner, "SCENARIOS", ())
    monkeypatch.setattr(runner, "PROBES", {})


@pytest.fixture(scope="module")
def admin():
    with ud_server.ephemeral_fleet(1) as fleet, Client(fleet.urls, fleet.token) as client:
        yield client


def paths(client):
    return sorted(hit.path for hit in client.search("(objectClass=*)"))


def test_a_daemon_meets_every_rule_and_is_left_as_it_was(tmp_path, capsys):
    with Udd(new_domain(tmp_path / "dc1")) as daemon, daemon.client() as client:
        before = paths(client), client.digest()
        line = ["--json", "conformance", str(daemon.data_dir), "--profile", "gip"]
        status = main([*line, "--sequences", "1"])
        rules = json.loads(capsys.readouterr().out)["rules"]
        assert [rule for rule in rules if rule["outcome"] == "failed"] == []
        assert status == 0 and {r["rule"] for r in rules if r["outcome"] == "passed"} >= GIP_RULES
        assert (paths(client), client.digest()) == before
        assert client.alarms() == client.fabric().peers == []
        client.create("/", "still writable", "user")


def test_the_other_nodes_of_a_fleet_take_no_harm(monkeypatch):
    monkeypatch.setattr(script, "CHECKS", [c for c in script.CHECKS if c is not joining.expiry])
    with ud_server.ephemeral_fleet(2, bare=True) as fleet:
        one, other = (Client(node.url, node.token) for node in fleet.nodes)
        with one, other:
            report = check(other, profile=Profile.GIP, sequences=0)
            assert report.ok, str(report)
            assert GIP_RULES - report.passed == {"join.expiry", "pull.revocation"}
            fleet.sync()
            assert one.digest() == other.digest()
            assert one.alarms() == other.alarms() == []


# These are found by waiting for what never comes.
SILENT = {"link.one-way", "handshake.key-removed", "frames.length", "credit.renewed"}
SILENT |= {"pull.standing"}


@pytest.mark.parametrize("name", WRONG_PEERS)
def test_a_wrong_peer_is_caught(name, admin, monkeypatch):
    mistake, rule, catching = WRONG_PEERS[name]
    order = [each for each in script.CHECKS if each in (joining.admission, catching)]
    monkeypatch.setattr(script, "CHECKS", order[: order.index(catching) + 1])
    mistake(monkeypatch)
    report = check(admin, profile=Profile.GIP, sequences=0, patience_s=2 if rule in SILENT else 30)
    assert list(report.failures) == [rule], str(report)
    if catching not in (joining.ticket_contents, pulling.derived_guids):  # they use only HTTP
        assert re.search(r"^# stream \d+: the kit sends", report.explain(rule), re.MULTILINE)
    assert not report.left_behind
    ElementTree.fromstring(report.as_junit())


def test_every_rule_has_a_wrong_peer():
    caught = {rule for _, rule, _ in WRONG_PEERS.values()}
    assert GIP_RULES - caught == {"link.quic"}  # which fails in the last test here


def test_a_node_without_a_fabric_fails_at_its_ticket():
    with ud_server.ephemeral() as server, Client(server.url, server.token) as client:
        report = check(client, profile=Profile.GIP, sequences=0)
    assert list(report.failures) == ["join.ticket"] and not report.left_behind


def test_a_node_that_speaks_another_protocol_ends_the_checks(admin, monkeypatch):
    settings = link.QuicConfiguration
    monkeypatch.setattr(
        link, "QuicConfiguration", lambda **given: settings(**given | {"alpn_protocols": ["h3"]})
    )
    before = paths(admin)
    report = check(admin, profile=Profile.GIP, sequences=0)
    assert list(report.failures) == ["link.quic"] and paths(admin) == before
