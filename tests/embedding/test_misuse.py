"""A mistake raises, and whatever can be read is also in the log."""

import os
from datetime import UTC, datetime

import pytest

import ud_proto as ud
from ud_proto import errors

NOW = ud.Now(1_800_000_000_000_000, 0)


class Kept:
    """A node with a checkpoint."""

    def __init__(self):
        self.node = ud.new_domain(NOW, os.urandom)
        with self.node.transaction(NOW) as tx:
            self.kit = ud.create(tx, "/", "Kit", "user", {"Std-uid": "kit", "email": ["a", "b"]})
            self.team = ud.create(tx, "/", "Team", "group", {"member": "/Kit"})
        self.stored = ud.checkpoint(self.node, 1)

    def booted(self):
        self.stored = self.stored._replace(log=self.stored.log + self.node.take_log())
        return ud.boot(self.stored, NOW, os.urandom)

    def names(self):
        """Those in memory, having checked that a boot gives the same."""
        here, there = ([e.name for e in ud.children(n)] for n in (self.node, self.booted()))
        assert here == there
        return here


@pytest.fixture
def kept():
    return Kept()


def test_a_transaction_writes_only_inside_its_block_and_only_once(kept):
    before = kept.names()
    with pytest.raises(RuntimeError, match="belongs inside"):
        ud.create(kept.node.transaction(NOW), "/", "never", "user")
    with kept.node.transaction(NOW) as ended:
        pass
    with pytest.raises(RuntimeError, match="belongs inside"):
        ud.create(ended, "/", "late", "user")
    with pytest.raises(RuntimeError, match="is over"), ended:
        pass
    with kept.node.transaction(NOW):
        with pytest.raises(RuntimeError, match="belongs inside"):
            ud.delete(ended, "/Kit")
        with pytest.raises(RuntimeError, match="do not nest"), kept.node.transaction(NOW):
            pass
    assert kept.names() == before


def test_nothing_carries_off_a_write_that_may_yet_be_undone(kept):
    node = kept.node
    session = ud.Replicator(node, NOW).open("peer", NOW)
    for action in (
        lambda: ud.checkpoint(node, 2),
        lambda: session.poll_message(NOW),
        lambda: session.handle_message(b"", NOW),
        lambda: node.record_running_time(NOW),
        lambda: ud.set_password(node, "/Kit", "plum tractor vinyl", NOW),
    ):
        with pytest.raises(RuntimeError, match="inside a transaction"), node.transaction(NOW) as tx:
            ud.create(tx, "/", "undone", "user")
            action()
    assert "undone" not in kept.names()


@pytest.mark.parametrize("after_a_shred", [False, True])
def test_a_refusal_that_is_caught_inside_the_block_leaves_no_half_write(kept, after_a_shred):
    with kept.node.transaction(NOW) as tx:
        if after_a_shred:
            ud.shred(tx, "/Team")
        ud.create(tx, "/", "before", "user")
        with pytest.raises(ud.DirectoryError):
            ud.create(tx, "/", "twin", "user", {"Std-uid": "kit"})
        ud.create(tx, "/", "after", "user")
    assert {"before", "twin", "after"} & set(kept.names()) == {"before", "after"}


def test_an_entry_kept_across_a_boot_names_the_object_as_it_is_now(kept):
    node = kept.booted()
    with node.transaction(NOW) as tx:
        ann = ud.create(tx, "/", "Ann", "user")
        ud.edit_values(tx, "/Team", "member", add=ann)
    with node.transaction(NOW) as tx:
        ud.put_values(tx, kept.team, "member", [kept.kit])
    assert ud.values_of(node, kept.team, "member") == [kept.kit.id]
    with pytest.raises(errors.NoSuchObject), Kept().node.transaction(NOW) as tx:
        ud.delete(tx, kept.kit)


def test_the_documented_keywords_and_plain_values_work(kept):
    ends = datetime(2099, 1, 2, tzinfo=UTC)
    with kept.node.transaction(NOW) as tx:
        ud.put_values(tx, entry="/Kit", attribute="surname", values=[ud.Value(text="/Marlowe")])
        ud.put_values(tx, "/Kit", "Std-uidNumber", 7)
        ud.edit_values(tx, "/Kit", attribute="email", add="cd", remove="ab")
        ud.edit_values(tx, "/Team", "member", ud.Value("/Kit", meta={"expiry": ends}))
        ud.move(tx, entry="/Team", name="Crew", parent=None)
        ud.delete(tx, entry="/Crew")
        ud.restore(tx, entry=kept.team, subtree=True)
        ud.shred(tx, entry=ud.create(tx, parent="/", name="x", class_name="user", attributes=None))
    node = kept.booted()
    held = [ud.values_of(node, "/Kit", name) for name in ("surname", "Std-uidNumber", "email")]
    assert held == [["/Marlowe"], ["7"], ["a", "b", "cd"]]
    assert ud.members_of(node, "/Crew", NOW)
    assert not ud.members_of(node, "/Crew", ud.Now(int(ends.timestamp()) * 10**6, 0))


def calls(kept, tx):
    """Each public function with good arguments."""
    node, stored = kept.node, kept.stored
    request = ud.Request("GET", "/api/root")
    if tx:
        return [
            (ud.create, tx, "/", "n", "user", {}),
            (ud.move, tx, "/Kit", "n", "/"),
            (ud.put_values, tx, "/Kit", "surname", "n"),
            (ud.edit_values, tx, "/Kit", "email", "n", "a"),
            (ud.delete, tx, "/Kit"),
            (ud.restore, tx, "/Kit", True),
            (ud.shred, tx, "/Kit"),
        ]
    return [
        (ud.Now, 1, 1),
        (lambda *given: ud.Request(*given[:3], b"", given[3]), "GET", "/", {}, "client"),
        (ud.new_domain, NOW, os.urandom),
        (ud.new_replica, node.domain_id, NOW, os.urandom),
        (ud.checkpoint, node, 2),
        (ud.boot, stored, NOW, os.urandom),
        (ud.find, node, "/"),
        (ud.path_of, node, "/"),
        (ud.values_of, node, "/Kit", "email"),
        (ud.children, node, "/"),
        (ud.find_all, node, "(sn={})", "x"),
        (ud.groups_of, node, "/Kit", NOW),
        (ud.members_of, node, "/Team", NOW),
        (ud.authenticate, node, "kit", "x", NOW),
        (ud.set_password, node, "/Kit", "x", NOW),
        (ud.transaction_as, node, "/Kit", NOW),
        (node.transaction, NOW, None),
        (node.record_running_time, NOW),
        (ud.Replicator, node, NOW),
        (ud.Replicator(node, NOW).open, "peer", NOW),
        (ud.Replicator(node, NOW).open("peer", NOW).poll_message, NOW),
        (lambda node, token: ud.Api(node, admin_token=token), node, "secret"),
        (ud.Api(node, admin_token="secret").answer, request, NOW),
    ]


@pytest.mark.parametrize("wrong", [1.5, b"/Kit", [[None]]], ids=repr)
def test_every_argument_of_the_wrong_type_raises_and_writes_nothing(kept, wrong):
    def spoil(listed):
        for function, *good in listed:
            for place in range(len(good)):
                with pytest.raises(TypeError):
                    function(*good[:place], wrong, *good[place + 1 :])

    spoil(calls(kept, None))
    with kept.node.transaction(NOW) as tx:
        spoil(calls(kept, tx))
    assert kept.node.take_log() == b""


def test_storage_cannot_fail_without_a_reason(kept):
    with kept.node.transaction(NOW) as tx:
        ud.create(tx, "/", "queued", "user")
    with pytest.raises(TypeError):
        kept.node.fail_storage(None)
    assert "queued" in kept.names()


def test_bad_entropy_and_an_impossible_time_are_refused():
    with pytest.raises(ValueError, match="returned 4 bytes"):
        ud.new_domain(NOW, lambda count: b"four")
    with pytest.raises(ValueError, match="microseconds"):
        ud.Now(1_800_000_000_000_000_000, 0)
    with pytest.raises(ValueError, match="wall_us comes first"):
        ud.Now(*reversed(NOW))


def test_a_second_replicator_raises_no_rollback_alarm(kept):
    a, b = kept.node, ud.new_replica(kept.node.domain_id, NOW, os.urandom)
    for name in ("one", "two"):
        with a.transaction(NOW) as tx:
            ud.create(tx, "/", name, "user")
        ends = [ud.Replicator(x, NOW).open(y.machine_id, NOW) for x, y in ((a, b), (b, a))]
        for sender, receiver in [ends, ends[::-1]] * 10:
            while message := sender.poll_message(NOW):
                receiver.handle_message(message, NOW)
        assert ud.find(b, f"/{name}")
    assert [*a.store.alarms, *b.store.alarms] == []
