"""Copying streams: when to ask, and what no head can vouch for."""

import pytest

from ud_proto.clock import US_PER_SECOND
from ud_proto.history.copying import CLOSED, Answer, Copier, News, pack
from ud_proto.history.events import Acknowledged
from ud_proto.history.recording import Omissions, record
from ud_proto.wal import log_header, read_frames
from ud_server.history.database import connect
from ud_server.history.writing import WritableArchive


def exchange(asker, holder, wanted, heads, more=False):
    holder.handle_message(asker.ask(wanted, fresh=False, tips={}))
    asker.handle_message(holder.answer(Answer(b"", more), heads))


def test_news_is_sent_once_and_only_of_what_the_peer_wants_and_was_not_sent():
    asker, holder = Copier(), Copier()
    assert holder.news({"a": 1}) is None  # its first ask is on the way
    exchange(asker, holder, {"own": CLOSED, "b": 7}, {"a": 1, "b": 2})
    assert holder.news({"a": 1, "b": 7, "own": 9, "forked": CLOSED}) is None
    assert asker.handle_message(holder.news({"a": 1, "new": 0})) == News()
    assert holder.news({"a": 2}) is None
    exchange(asker, holder, {"a": 1}, {"a": 2}, more=True)
    assert holder.news({"a": 3}) is None
    exchange(asker, holder, {"a": 2}, {"a": 3})
    assert holder.news({"a": 4}) and not asker.asking


def test_a_tip_is_checked_once_and_not_before_the_stream_has_reached_it():
    asker, holder = Copier(), Copier()
    for _ in range(2):
        holder.handle_message(asker.ask({}, fresh=False, tips={"a": (5, 1), "b": (5, 2)}))
        asker.handle_message(holder.answer(Answer(b"", False), {}))
    assert holder.take_tips({"a": 5, "b": 4}) == {"a": (5, 1)}
    assert holder.take_tips({"a": 9, "b": CLOSED}) == {}
    assert holder.take_tips({"a": 9, "b": 9}) == {"b": (5, 2)}


def archive_of(*places):
    archive = WritableArchive(connect(None))
    archive.take_stream("a", [Acknowledged("a", *place, "machine", []) for place in places])
    return archive


def test_a_tip_shows_a_fork_unless_it_is_held_or_may_have_expired():
    archive = archive_of((1, 10), (3, 30), (4, 40))
    assert archive.tips() == {"a": (4, 40)}
    assert archive.forks({"a": (3, 30), "unknown": (1, 1)}) == archive.forks({"a": (5, 50)}) == []
    assert archive.forks({"a": (2, 20)}) == ["a"]
    archive.take_answer(pack({"a": []}, expired_us=35))
    assert archive.forks({"a": (2, 20)}) == [] and archive.forks({"a": (3, 31)}) == ["a"]


@pytest.mark.parametrize("by", ["a start", "a salvage"])
def test_a_lost_file_gets_back_the_start_of_a_stream_whose_end_is_in_the_log(c, by):
    c.put("/Sales/kit", "surname", "compacted away")
    other = c.replica()
    c.put("/Sales/kit", "surname", "in the log")
    log = log_header(0) + c.node.take_log()
    archive = c.history.archive = WritableArchive(connect(None))
    omissions = Omissions.of(c.store)
    if by == "a start":
        archive.feed(log, 0, omissions, "the invocation after a restart")
    else:
        archive.take_recording(record((frame for _, frame in read_frames(log, 0)), omissions))
    assert archive.forks(other.history.archive.tips()) == []
    c.meet(other)
    assert c.audit() == other.audit() and "compacted away" in str(c.audit()[-2])


def test_a_tip_that_expired_on_its_way_here_shows_no_fork(c):
    away, unaware = c.replica(), c.replica()
    c.put("/Sales/kit", "surname", "the last that one peer has"), c.meet(away)
    c.history.archive.expire(c.now.wall_us, c.node.running_us(c.now), US_PER_SECOND)
    c.wait(60), c.put("/Sales/kit", "surname", "kept"), c.history.catch_up()
    c.history.archive.expire(c.now.wall_us, c.node.running_us(c.now), US_PER_SECOND)
    restored = WritableArchive(connect(None))
    restored.take_answer(c.history.archive.answer({}).packed)
    unaware.history.copy_from(c.history)
    for archive in c.history.archive, restored, unaware.history.archive:
        assert archive.forks(away.history.archive.tips()) == []
