"""What is left in the file once its events have expired."""

from tests.core.harness import DAY
from tests.history.test_audit import KIT, WRITER, expire


def rows(c):
    tables = "events", "keys", "contests", "usage"
    query = "SELECT count(*) FROM {}"
    return {name: c.history.archive.db.execute(query.format(name)).fetchone()[0] for name in tables}


def shrunk_after(c, days):
    expire(c), c.wait(days * DAY), expire(c), c.history.archive.shrink()
    return rows(c)


def test_contests_and_allowances_go_with_their_events(c):
    other = c.replica()
    c.put(KIT, "displayName", "here"), other.put(KIT, "displayName", "there")
    c.put(WRITER, "displayName", "here"), other.put(WRITER, "displayName", "there")
    c.meet(other)
    before = shrunk_after(c, 0)
    assert all(before.values())
    assert shrunk_after(c, 399) == before | {"usage": 0}
    assert not any(shrunk_after(c, 2).values())


def test_an_erasure_outlasts_its_events_and_meets_one_that_comes_late(c):
    away = c.replica()
    away.put(KIT, "displayName", "written-while-away"), away.history.catch_up()
    c.shred(KIT)
    assert not shrunk_after(c, 401)["events"]
    c.history.copy_from(away.history)
    assert rows(c)["events"] and b"written-while-away" not in c.history.archive.db.serialize()
