"""When one end of a channel tells the other to ask."""

from ud_proto.history.copying import CLOSED, Answer, Copier, News


def exchange(asker, holder, wanted, heads, more=False):
    holder.handle_message(asker.ask(wanted, fresh=False))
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
