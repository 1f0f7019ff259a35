import os
import re
from itertools import count, permutations
from threading import Lock

import pytest

import ud_proto as ud
from tests.conformance.in_process import client_of
from tests.conformance.wrong_servers import swap
from tests.fabric.fleet import Fleet, linked
from tests.history.harness import InlineHistory
from ud_client.cli import main
from ud_client.conformance import RULES, check, convergence, probes, runner
from ud_proto.api.routes.table import add_routes
from ud_proto.directory import idempotency
from ud_proto.errors import BadRequest
from ud_proto.merge import supersedes
from ud_proto.replication.digest import Digests
from ud_proto.replication.discards import Discards
from ud_proto.store import tree

CONVERGENCE = {name for name in RULES if name.startswith("converge.")}


class SlowFleet:
    """Nodes that replicate only when asked to sync, so that every race is a real conflict."""

    def __init__(self, size):
        self.ticks, self.lock, self.deaf = count(step=1000), Lock(), False
        first = ud.new_domain(self.now(), os.urandom)
        others = [ud.new_replica(first.domain_id, self.now(), os.urandom) for _ in range(size - 1)]
        self.nodes = [first, *others]
        self.histories = {node: self.history_of(node) for node in self.nodes}
        replicators = {node: ud.Replicator(node, self.now()) for node in self.nodes}
        self.sessions = {
            (node, peer): replicators[node].open(peer.machine_id, self.now())
            for node, peer in permutations(self.nodes, 2)
        }
        self.sync()

    def now(self):
        tick = next(self.ticks)
        return ud.Now(1_800_000_000_000_000 + tick, tick)

    def history_of(self, node):
        history = InlineHistory(lambda: history.feed(node.store, node.take_log()))
        return history

    def sync(self):
        busy = not self.deaf
        while busy:
            busy = False
            for (node, peer), session in self.sessions.items():
                while message := session.poll_message(self.now()):
                    self.sessions[peer, node].handle_message(message, self.now())
                    busy = True
        for ours, theirs in permutations(self.histories.values(), 2) if not self.deaf else ():
            ours.copy_from(theirs)

    def client(self, node):
        api = ud.Api(node, admin_token=None)
        add_routes(api.router, self.histories[node])

        def serve(request):
            with self.lock:
                if request.target == "/api/sync":
                    self.sync()
                return api.answer(request, self.now())

        return client_of(serve)

    def check(self):
        return check(*map(self.client, self.nodes), sequences=0, patience_s=0.2)


@pytest.fixture(autouse=True)
def only_races(monkeypatch):
    monkeypatch.setattr(runner, "SCENARIOS", ())
    monkeypatch.setattr(runner, "PROBES", {})
    # Back to back, and at once. More rounds only help to win a race, and these nodes run none.
    monkeypatch.setattr(runner, "_RACE_ROUNDS", 2)


def test_three_nodes_converge_and_are_left_clean():
    fleet = SlowFleet(3)
    before = {e.id for e in fleet.nodes[0].store.entries.values()}
    report = fleet.check()
    assert report.ok, str(report)
    assert report.passed >= CONVERGENCE
    fleet.sync()
    for node in fleet.nodes:
        assert {e.id for e in node.store.entries.values() if e.stage != "shredded"} == before


def test_a_merge_that_ranks_time_above_version_is_caught(monkeypatch):
    only(monkeypatch, convergence.version_outranks_time)
    fleet = SlowFleet(2)
    swap(monkeypatch, supersedes, lambda new, held: held is None or new.at_us > held.at_us)
    assert "converge.winner" in fleet.check().failures


def only(monkeypatch, *races):
    monkeypatch.setattr(runner, "RACES", {race: convergence.RACES[race] for race in races})


@pytest.mark.parametrize("race", [convergence.removal, convergence.disabling, convergence.hiding])
def test_a_merge_that_ignores_revocations_is_caught(race, monkeypatch):
    only(monkeypatch, race)
    fleet = SlowFleet(2)
    swap(monkeypatch, supersedes, lambda new, held: not held or new.stamp[1:] > held.stamp[1:])
    assert list(fleet.check().failures) == [convergence.RACES[race]]


def test_nodes_that_keep_their_history_to_themselves_are_caught(monkeypatch):
    only(monkeypatch, convergence.shared_history)
    monkeypatch.setattr(InlineHistory, "copy_from", lambda *_: None)
    assert list(SlowFleet(2).check().failures) == ["converge.history"]


def test_a_write_that_is_lost_silently_is_caught(monkeypatch):
    only(monkeypatch, convergence.shared_history)
    monkeypatch.setattr(Discards, "held_lost", lambda self, entry, loser, winner: winner)
    monkeypatch.setattr(Discards, "incoming_lost", lambda self, entry, loser, winner: winner)
    assert list(SlowFleet(2).check().failures) == ["converge.journal"]


def test_a_key_that_counts_on_one_node_only_is_caught(monkeypatch):
    only(monkeypatch, convergence.repeated_create)
    check_key = idempotency.check_key
    swap(monkeypatch, check_key, lambda tx, text: check_key(tx, text) + tx.origin)
    assert list(SlowFleet(2).check().failures) == ["converge.idempotency"]


def test_a_repeat_that_beats_an_edit_is_caught(monkeypatch):
    def by_the_clock(tx, change, *place):
        for atom in change.atoms:
            if atom.value == "true" and atom.version == 1:
                atom.version = tx.at_us // 1000
        write_change(tx, change)

    only(monkeypatch, convergence.repeated_create)
    fleet, write_change = SlowFleet(2), ud.Transaction.write_change
    monkeypatch.setattr(ud.Transaction, "write_change", by_the_clock)
    monkeypatch.setattr(ud.Transaction, "write_birth", by_the_clock)
    assert "after a repeat" in fleet.check().failures["converge.idempotency"].message


def test_a_child_that_goes_with_a_parent_deleted_elsewhere_is_caught(monkeypatch):
    def sync_and_delete_orphans(fleet):
        sync(fleet)
        for node in fleet.nodes:
            with node.transaction(fleet.now()) as tx:
                for orphan in ud.children(node, "/LostAndFound"):
                    ud.delete(tx, orphan)
        sync(fleet)

    only(monkeypatch, convergence.orphan)
    sync = SlowFleet.sync
    monkeypatch.setattr(SlowFleet, "sync", sync_and_delete_orphans)
    assert list(SlowFleet(2).check().failures) == ["converge.orphan"]


def test_a_digest_that_never_changes_is_caught(monkeypatch):
    only(monkeypatch, convergence.digests)
    monkeypatch.setattr(Digests, "digest", lambda self: "0" * 32)
    assert list(SlowFleet(2).check().failures) == ["converge.digest"]


def test_a_repair_that_favours_the_later_claim_is_caught(monkeypatch):
    fleet, claim = SlowFleet(2), tree._claim
    monkeypatch.setattr(tree, "_claim", lambda entry: (-claim(entry)[0], *claim(entry)[1:]))
    assert fleet.check().failures.keys() == {"converge.names", "converge.cycle"}


def test_nodes_that_do_not_replicate_are_caught():
    fleet = SlowFleet(2)
    fleet.deaf = True
    report = fleet.check()
    assert report.failures.keys() == {"converge.equal"}
    assert not report.left_behind


def test_two_daemons_named_by_folder_and_by_url_converge(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(runner, "PROBES", {probes.messages: "msgs.text"})
    monkeypatch.setattr(runner, "_RACE_ROUNDS", 1)
    with Fleet(tmp_path) as fleet:
        first = fleet.found()
        second = fleet.join(first, "dc2")
        linked(first, second)
        monkeypatch.setenv("UD_TOKEN2", second.token)
        assert main(["conformance", str(second.data_dir), second.url]) == 1
        assert "are the same node" in capsys.readouterr().err
        status = main(["conformance", str(first.data_dir), second.url, "--sequences", "1"])
    output = capsys.readouterr().out
    assert status == 0, output
    assert re.search("^passed +converge.equal.*^passed +converge.digest", output, re.M | re.S)


def test_one_node_named_twice_is_refused_before_anything_is_written():
    fleet = SlowFleet(2)
    one, other = fleet.nodes
    usn = one.store.state.usn
    with pytest.raises(BadRequest, match=r"servers 1 and 3 .* are the same node"):
        check(fleet.client(one), fleet.client(other), fleet.client(one))
    assert one.store.state.usn == usn
