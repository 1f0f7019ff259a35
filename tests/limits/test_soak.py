"""A few seconds of the soak, and proof that each of its checks can fail."""

import pytest

from benchmarks import soak_checks
from benchmarks.soak import soaking
from benchmarks.soak_checks import Broken, Usage, check_writes, trends
from benchmarks.soak_work import Fact, Operation
from benchmarks.udd import Udd
from ud_client.records import RecordsClient


def test_a_short_soak_passes_and_notices_planted_faults(tmp_path):
    with soaking(tmp_path, users=20, seed=3) as soak:
        while not soak.shredded:  # The first round has nothing to shred yet.
            assert len(soak.samples) < 8
            soak.round(seconds=1, rate=400)
        assert soak.counts["kill"] >= 2
        assert all(soak.counts[kind] for kind in ("JSON write", "LDAP write", "records push"))

        first, second, _ = soak.nodes
        for node in soak.nodes:
            with RecordsClient(node.url, node.token) as client:
                client.create_collection("soak/empty")
        (second.data_dir / "records" / "stray").write_bytes(min(soak.shredded))
        with pytest.raises(Broken, match="still holds shredded text"):
            soak.check("soak/empty", [], [])

        with RecordsClient(first.url, first.token) as client:
            client.remove(*next(fact for fact in soak.held if fact.attribute == "displayName"))
        with pytest.raises(Broken, match="1 lost"):
            soak.check("soak/empty", [], [])

        with Udd(tmp_path / "stranger") as stranger:
            stranger.create_domain()
            stranger.start()
            with pytest.raises(Broken, match="digests differ"):
                soak_checks.check_digests([first, second, stranger])


def test_an_unanswered_write_counts_whole_or_not_at_all():
    old, new = Fact("/a", "displayName", "old"), Fact("/a", "displayName", "new")
    write = [Operation("replace", None, [new], [old])]
    check_writes({old}, [], write, {old})
    check_writes({old}, [], write, {new})
    for acknowledged, unsure, now in (
        (write, [], {old}),
        ([], write, set()),
        ([], write, {old, new}),
    ):
        with pytest.raises(Broken):
            check_writes({old}, acknowledged, unsure, now)


@pytest.mark.parametrize(("leak", "flat"), [(0, True), (0.03, False)])
def test_a_file_that_is_vacuumed_now_and_then_is_flat_unless_it_leaks(leak, flat):
    sizes = [5 + 0.3 * ((n + 6) % 14) + leak * n for n in range(80)]
    assert trends([Usage(100, 20, size, 1) for size in sizes])[2].flat is flat


def test_growth_is_not_flat_and_warming_up_is():
    samples = [Usage(100 + n, 20 + n % 3, min(n, 10), 0.1 * n) for n in range(40)]
    assert [trend.flat for trend in trends(samples)] == [False, True, True, False]
