import pytest
from hypothesis import given
from hypothesis import strategies as st

from ud_proto.errors import BadRequest
from ud_proto.gip.tickets import Ticket, format_ticket, parse_ticket

guids = st.uuids().map(str)
keys = st.binary(min_size=32, max_size=32)
addresses = st.lists(st.sampled_from(["dc1.example.org", "127.0.0.1:9", "[::1]:5390"]), max_size=4)
tickets = st.builds(
    Ticket, guids, guids, guids, keys, keys, st.integers(0, 2**63), addresses.map(tuple)
)


@given(tickets)
def test_a_ticket_survives_being_wrapped_and_shouted(ticket):
    text = format_ticket(ticket)
    assert text.isalnum()
    assert parse_ticket(text) == ticket
    assert parse_ticket(f" {text[:70]}\r\n  {text[70:]}\n".upper()) == ticket


@given(tickets, st.integers(0, 190))
def test_a_damaged_ticket_is_refused(ticket, at):
    text = format_ticket(ticket)
    for damaged in (text[:at], text[:at] + ("b" if text[at] == "a" else "a") + text[at + 1 :]):
        with pytest.raises(BadRequest):
            parse_ticket(damaged)


@given(st.text())
def test_arbitrary_text_is_refused(text):
    with pytest.raises(BadRequest):
        parse_ticket("udt1" + text)
