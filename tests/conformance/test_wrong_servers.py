import pytest

from tests.conformance.in_process import client_of, engine
from tests.conformance.wrong_servers import SHOWN_BY, WRONG
from ud_client.conformance import check, runner, scenarios


def wrong_server(name, monkeypatch):
    serve = engine()
    return client_of(WRONG[name][0](monkeypatch, serve) or serve)


@pytest.mark.parametrize("name", WRONG)
def test_the_fixed_checks_catch_a_wrong_server(name, monkeypatch):
    if (within := SHOWN_BY.get(name)) is scenarios.hiding:
        # Setting up a schema, a holder and a delegate takes a dozen requests in every replay.
        monkeypatch.setattr(runner, "_SHRINKING_REPLAYS", 0)
    if within:
        monkeypatch.setattr(runner, "SCENARIOS", [s for s in runner.SCENARIOS if s is within])
        monkeypatch.setattr(
            runner, "PROBES", {p: r for p, r in runner.PROBES.items() if p is within}
        )
    report = check(wrong_server(name, monkeypatch), seed=1, sequences=0, fail_fast=True)
    [(rule, failure)] = report.failures.items()
    assert rule in WRONG[name][1], report.explain(rule)
    assert within is scenarios.hiding or failure.script.count("curl") <= 12, report.explain(rule)


@pytest.mark.parametrize("name", ["leaves_no_absence", "restamps_an_unchanged_value"])
def test_the_state_machine_catches_one_unaided(name, monkeypatch):
    monkeypatch.setattr(runner, "SCENARIOS", ())
    monkeypatch.setattr(runner, "PROBES", {})
    report = check(wrong_server(name, monkeypatch), seed=1, seconds=600, fail_fast=True)
    [(rule, failure)] = report.failures.items()
    assert rule in WRONG[name][1], report.explain(rule)
    assert failure.script.count("curl") <= 12, report.explain(rule)
