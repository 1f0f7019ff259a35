from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ud_proto.errors import SyntaxViolation
from ud_proto.syntax import (
    MAX_VALUE_BYTES,
    SYNTAXES,
    Endpoint,
    PublicKey,
    format_timestamp,
    parse_endpoint,
    parse_public_key,
    parse_timestamp,
)

REFUSED = {
    "string": ["\ud800", "é" * (MAX_VALUE_BYTES // 2 + 1)],
    "integer": ["", "1.0", " 1", "1\n", "1_0", "٣", str(2**63), "9" * 5000],
    "boolean": ["", "1", "yes"],
    "reference": ["/Sales", "0" * 32],
    "timestamp": [
        "2027-01-01",
        "2027-01-01T00:00:00",
        "2027-02-30T00:00:00Z",
        "2027-01-01T24:00:00Z",
        "2027-01-01T00:00:00+24:00",
        "0001-01-01T00:00:00+01:00",
        "9999-12-31T23:59:60Z",
    ],
    "endpoint": [
        "",
        "quic://a",
        "a b",
        "a\n",
        "é.org",
        "-a",
        "a-",
        "a..b",
        "a.",
        "a_b",
        "a" * 64,
        "a." * 126 + "ab",
        "999.1.1.1",
        "01.1.1.1",
        "1.1.1",
        "a.1",
        "::1",
        "[fe80::1%eth0]",
        "[a]",
        "[1.1.1.1]",
        "a:",
        "a:0",
        "a:01",
        "a:65536",
        "a:+1",
        ":1",
    ],
    "publicKey": ["x25519:" + "A" * 64, "x25519:" + "a" * 63, "ed25519:" + "a" * 64, "a" * 64],
}


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_refusals(syntax):
    for text in REFUSED[syntax]:
        with pytest.raises(SyntaxViolation) as refusal:
            SYNTAXES[syntax](text)
        assert len(str(refusal.value)) < 300


@pytest.mark.parametrize(
    ("syntax", "text", "stored"),
    [
        ("integer", "+007", "7"),
        ("integer", "-0", "0"),
        ("integer", str(-(2**63)), str(-(2**63))),
        ("boolean", "TRUE", "true"),
        ("endpoint", "DC1.corp", "DC1.corp"),
        ("timestamp", "2027-01-01t01:00:00.000+01:00", "2027-01-01T00:00:00Z"),
        ("timestamp", "2016-12-31T23:59:60.1234567Z", "2017-01-01T00:00:00.123456Z"),
    ],
)
def test_stored_forms(syntax, text, stored):
    assert SYNTAXES[syntax](text) == stored


def test_a_value_may_fill_the_cap():
    assert len(SYNTAXES["string"]("a" * MAX_VALUE_BYTES)) == MAX_VALUE_BYTES


@given(st.sampled_from(sorted(SYNTAXES)), st.text() | st.text("019.:-+[]aTZ"))
def test_a_stored_form_is_stored_as_it_is(syntax, text):
    stored = None
    with suppress(SyntaxViolation):
        stored = SYNTAXES[syntax](text)
    assert stored is None or SYNTAXES[syntax](stored) == stored


@given(st.datetimes(datetime(2, 1, 1), datetime(9998, 1, 1)), st.integers(-1439, 1439))
def test_timestamps_agree_with_the_standard_library(local, east_minutes):
    moment = local.replace(tzinfo=timezone(timedelta(minutes=east_minutes)))
    us = parse_timestamp(moment.isoformat())
    assert datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=us) == moment
    assert datetime.fromisoformat(format_timestamp(us)) == moment


@given(st.ip_addresses(), st.integers(1, 65535))
def test_endpoints_read_back(address, port):
    endpoint = Endpoint(str(address), port)
    assert parse_endpoint(str(endpoint)) == endpoint


def test_the_port_defaults_to_gip():
    assert parse_endpoint("1a.corp") == Endpoint("1a.corp", 5390)


@given(st.binary(min_size=32, max_size=32))
def test_public_keys_read_back(key):
    assert parse_public_key(f"x25519:{key.hex()}") == PublicKey("x25519", key)
