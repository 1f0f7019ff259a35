"""An undo on a node that has a write without its entry, or an entry without its write."""

import pytest

from tests.accounts.company import outcome
from tests.core.harness import as_values
from ud_proto.gip.keys import KeyPair, format_key
from ud_proto.syntax import format_timestamp

KIT, FAR = "/Sales/kit", "/Domain Controllers/far"
INCOMPLETE = "history-incomplete"


@pytest.fixture
def far(c):
    """An enrolled machine, which never answers unless the test puts it in ``heard``."""
    other = c.replica()
    key = format_key(KeyPair.generate(c.entropy).public)
    other.store.state.machine_id = c.create(FAR, "computer", machineKey=key)
    c.meet(other)
    return other


def put(node, attribute, unit="import-1"):
    target = f"objects/{node.id(KIT)}/attributes/{attribute}"
    node.call("PUT", target, {"values": as_values("wrong")}, {"ud-unit": unit})
    return node.last_change()


def undone(plan):
    return {value["attribute"] for change in plan["changes"] for value in change["values"]}


def test_writes_without_entries_are_not_called_unknown(c, far):
    change = put(far, "displayName")
    c.sync(far)
    assert outcome(c.undo, "import-1") == outcome(c.undo, change) == INCOMPLETE
    assert outcome(c.undo, "f" * 15 + "-0000") == "not-found"
    c.meet(far)
    assert outcome(c.undo, "import-2") == "not-found"
    assert undone(c.undo("import-1")) == {"displayName"}


def test_half_of_a_unit_is_not_undone(c, far):
    since = format_timestamp(far.now.wall_us)
    put(far, "surname", "long-ago")
    far.wait(7200)
    first = put(far, "displayName")
    c.meet(far)
    put(far, "givenName")
    c.sync(far)
    assert outcome(c.undo, "import-1") == INCOMPLETE
    assert outcome(c.undo, actor="admin-token", since=since) == INCOMPLETE
    assert c.values(KIT, "displayName") == ["wrong"]
    assert undone(c.undo(first, dryRun=True)) == {"displayName"}
    assert undone(c.undo("long-ago", dryRun=True)) == {"surname"}
    assert not c.undo(actor="admin-token", since=format_timestamp(far.now.wall_us + 10**6))["id"]

    c.history.heard = {c.id(FAR)}  # so it has nothing more, as when its file was lost
    assert undone(c.undo("import-1", dryRun=True)) == {"displayName"}
    c.history.heard = ()
    c.put(FAR, "machineKey", [])  # retired
    assert undone(c.undo("import-1", dryRun=True)) == {"displayName"}


def test_an_undo_waits_for_entries_and_for_writes(c, far):
    def resting(then):
        def rest():
            yield from ()
            then()

        return rest

    put(far, "displayName")
    c.sync(far)
    put(far, "givenName")
    c.history.rest = resting(lambda: c.history.copy_from(far.history))
    assert outcome(c.undo, "import-1") == INCOMPLETE
    assert c.values(KIT, "displayName") == ["wrong"]
    c.history.rest = resting(lambda: c.sync(far))
    assert undone(c.undo("import-1")) == {"displayName", "givenName"}


def test_a_machine_that_keeps_no_history_holds_up_no_undo(c, far):
    since = c.moment()
    far.wait(60)
    put(far, "displayName")
    c.sync(far)
    put(c, "givenName")
    assert undone(c.undo(actor="admin-token", since=since)) == {"givenName"}
