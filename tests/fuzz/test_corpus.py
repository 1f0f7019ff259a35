"""Replays every fuzz target's seeds and kept faults, and a few fixed mutations of each."""

from contextlib import suppress
from random import Random

import pytest

from fuzz import catalogue
from fuzz.domain import fresh_store
from ud_proto.ldap import ber
from ud_proto.replication.messages import ProtocolError, decode_message
from ud_proto.wal import Damaged, replay_log


def mutations(data):
    random = Random(0)
    for _ in range(8 if data else 0):
        at = random.randrange(len(data))
        yield data[:at]
        yield data[:at] + random.randbytes(1) + data[at + 1 :]


def check(name, data):
    """A failing input is saved as the fuzzer saves one, and shown, since CI keeps no files."""
    try:
        catalogue.load(name).check(data)
    except Exception as error:
        error.add_note(f"saved as {catalogue.save_fault(name, data)}: {data.hex():.40000}")
        raise


@pytest.mark.parametrize("name", catalogue.target_names())
def test_target_survives_its_corpus(name):
    inputs = catalogue.inputs(name)
    assert inputs, "a target needs seeds"
    for data in [b"", *inputs, *(mutated for seed in inputs for mutated in mutations(seed))]:
        check(name, data)


def test_an_input_that_fails_is_saved_and_shown(monkeypatch, tmp_path):
    monkeypatch.setattr(catalogue, "corpus_folder", lambda name: tmp_path / name)
    monkeypatch.setattr(catalogue.load("ldap"), "check", lambda data: 1 / 0)
    with pytest.raises(ZeroDivisionError) as raised:
        check("ldap", b"\x30\xff")
    assert catalogue.inputs("ldap")[-1] == b"\x30\xff" and "30ff" in raised.value.__notes__[0]


@pytest.mark.parametrize("after", [b"\0", b"\x30\x05\x02\x01\x02\x42\x00"])
def test_ldap_lets_what_follows_a_long_search_end_it_only_if_it_has_arrived(after):
    ldap, terms = catalogue.load("ldap"), ber.element(0xA2, ber.text("mail", 0x87)) * 200
    options = b"\x0a\x01\x02\x0a\x01\x00\x02\x01\x00\x02\x01\x00\x01\x01\x00"
    base = ber.text("cn=Configuration,dc=ud,dc=internal")
    search = ldap._message(0x63, base, options, ber.element(0xA1, terms), ber.sequence())
    assert len(ldap._check_cut([search, after])) < len(ldap._converse([search, after], []))


def ldap_is_answered(data):
    answers = ber.split(catalogue.load("ldap")._converse([data], []))[1:]  # after the bind's
    return answers and all(ber.split(content)[0][1] != b"\0" for _, content in answers)


def replication_is_decoded(data):
    return decode_message(data)


def wal_is_replayed(data):
    return replay_log(fresh_store(), data, 1, newest=False).frames


@pytest.mark.parametrize("gets_in", [ldap_is_answered, replication_is_decoded, wal_is_replayed])
def test_structured_mutations_get_past_the_framing(gets_in):
    name = gets_in.__name__.partition("_")[0]
    target, random, got_in = catalogue.load(name), Random(0), 0
    seeds = list(target.seeds())
    for seed in random.choices(seeds, k=60):
        data = target.mutate(seed, random, lambda part: part[:-1] + b"x")
        check(name, data)
        with suppress(Damaged, ProtocolError):
            got_in += data != seed and bool(gets_in(data))
    assert got_in >= 15
