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


@pytest.mark.parametrize("name", catalogue.target_names())
def test_target_survives_its_corpus(name):
    inputs = catalogue.inputs(name)
    assert inputs, "a target needs seeds"
    check = catalogue.load(name).check
    for data in [b"", *inputs, *(mutated for seed in inputs for mutated in mutations(seed))]:
        check(data)


def ldap_is_answered(data):
    answers = ber.split(catalogue.load("ldap")._converse([data]))[1:]  # after the bind's
    return answers and all(ber.split(content)[0][1] != b"\0" for _, content in answers)


def replication_is_decoded(data):
    return decode_message(data)


def wal_is_replayed(data):
    return replay_log(fresh_store(), data, 1, newest=False).frames


@pytest.mark.parametrize("gets_in", [ldap_is_answered, replication_is_decoded, wal_is_replayed])
def test_structured_mutations_get_past_the_framing(gets_in):
    target, random, got_in = catalogue.load(gets_in.__name__.partition("_")[0]), Random(0), 0
    seeds = list(target.seeds())
    for seed in random.choices(seeds, k=60):
        data = target.mutate(seed, random, lambda part: part[:-1] + b"x")
        target.check(data)
        with suppress(Damaged, ProtocolError):
            got_in += data != seed and bool(gets_in(data))
    assert got_in >= 15
