import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

import ud_server
from tests.accounts.company import Company
from tests.conformance.in_process import client_of, engine
from tests.conformance.wrong_servers import WRONG
from tests.history.harness import Historied
from ud_client import Client, TransportError
from ud_client.cli import main
from ud_client.conformance import RULES, Profile, check, model, runner, scenarios
from ud_client.conformance.curl import as_script
from ud_client.conformance.exchanges import Examiner
from ud_client.conformance.shrinking import shrink
from ud_client.conformance.steps import Batch, Delete
from ud_client.errors import NoAnswer

# These need several nodes, or one with a fabric.
BEYOND_ONE_NODE = {name for name in RULES if name.startswith("converge.")} | {"msgs.text"}


@pytest.fixture(scope="module")
def server():
    with ud_server.ephemeral() as running:
        yield running


@pytest.fixture(scope="module")
def report(server):
    with Client(server.url, server.token) as client:
        return check(client, seed=1, sequences=25, seconds=600)


def test_the_server_meets_every_rule(report):
    assert report.ok, str(report)
    assert {rule.name for rule in report.rules} - report.passed <= BEYOND_ONE_NODE
    assert report.sequences == 25


def test_a_bare_domain_meets_the_lower_profiles_without_our_additions():
    serve, targets = engine(Company(bare=True)), set()

    def upstream(request):
        targets.add(f"{request.method} {request.target}")
        response = serve(request)
        if request.method == "GET" and response.body.startswith(b"["):
            response.body = b'{"items":%s}' % response.body
        elif request.method == "PATCH" and response.status == 200:
            response.status, response.body = 204, b""
        return response

    for profile in (Profile.API, Profile.UPSTREAM):
        report = check(client_of(upstream), profile=profile, seed=2, sequences=5, seconds=600)
        assert report.ok, str(report)
        assert {rule.name for rule in report.rules} - report.passed <= BEYOND_ONE_NODE
    assert not [t for t in targets if re.search("batch|search|subtree=|PATCH.*attributes", t)]
    assert "reply.shapes" in check(client_of(upstream), sequences=0, fail_fast=True).failures


def test_a_bare_domain_without_history_meets_the_rules_that_it_can(monkeypatch):
    monkeypatch.setattr(runner, "SCENARIOS", runner.SCENARIOS[-5:])
    report = check(client_of(engine(Company(bare=True))), seed=4, sequences=3, seconds=600)
    assert report.ok, str(report)
    assert not [rule for rule in report.passed if re.match("revocation|hidden|history", rule)]


def test_a_domain_that_has_forgotten_removals_passes(monkeypatch):
    monkeypatch.setattr(runner, "SCENARIOS", (scenarios.value_sets, scenarios.revocations))
    directory = Company()
    user = directory.create("/Kit", description="a")
    directory.put(directory.create("/Team", "group", member=user), "member", [])
    directory.put(user, "description", [])
    directory.wait(200 * 86_400)
    assert directory.call("POST", "gc")["purgeHorizon"]
    report = check(client_of(engine(directory)), sequences=0)
    assert report.ok, str(report)


@pytest.mark.parametrize("mistake", [None, "deletes_a_definition_in_use"])
def test_it_touches_nothing_else_and_leaves_only_skeletons(mistake, monkeypatch):
    directory = Historied.of(Company())
    directory.create("/Team", "group", member=directory.create("/Kit"))
    directory.delete(directory.create("/Gone"))
    store, serve, requests = directory.store, engine(directory), []
    before = {guid: (entry.usn_changed, entry.stage) for guid, entry in store.entries.items()}
    if mistake:
        WRONG[mistake][0](monkeypatch, serve)
        monkeypatch.setattr(runner, "_SHRINKING_REPLAYS", 10)  # enough to show that they clean up

    def watched(request):
        requests.append(request.target + request.body.decode())
        return serve(request)

    report = check(client_of(watched), seed=3, sequences=10, seconds=600)
    assert report.ok is (mistake is None), str(report)
    assert not report.left_behind
    for guid, entry in store.entries.items():
        if guid in before:
            assert (entry.usn_changed, entry.stage) == before[guid]
        else:
            assert entry.stage == "shredded"
    forbidden = "computer|machineKey|networkAddress|maxTimeApart|timeUntilShred|/gc|/storage"
    assert not [text for text in requests if re.search(forbidden, text, re.IGNORECASE)]


def test_a_seed_repeats_its_requests(monkeypatch):
    monkeypatch.setattr(runner, "SCENARIOS", ())
    monkeypatch.setattr(runner, "PROBES", {})

    def requests(seed):
        serve, seen = engine(), []

        def watched(request):
            seen.append(f"{request.method} {request.target} {request.body}")
            return serve(request)

        check(client_of(watched), seed=seed, sequences=6, seconds=600)
        return re.sub("(?i)conformance[0-9a-f]{12}|[-0-9a-f]{36}", "", "\n".join(seen))

    assert requests(7) == requests(7) != requests(8)


def run_script(script, server):
    if not all(map(shutil.which, ("bash", "curl", "jq"))):
        pytest.skip("needs bash, curl and jq")
    variables = {"UD_TOKEN": server.token, "PATH": os.environ["PATH"]}
    done = subprocess.run(["bash", "-e"], input=script.encode(), env=variables, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


def test_the_script_of_a_failure_shows_it_again(server, monkeypatch, tmp_path, capsys):
    WRONG["allows_a_leading_zero_in_a_port"][0](monkeypatch, None)
    monkeypatch.setattr(runner, "SCENARIOS", [scenarios.syntax("endpoint")])
    monkeypatch.setenv("UD_TOKEN", server.token)
    junit = tmp_path / "junit.xml"
    line = ["conformance", server.url, "--seed", "9", "--fail-fast", "--junit", str(junit)]
    assert main(line) == 1
    output = capsys.readouterr().out
    assert re.search("^failed +syntax.endpoint", output, re.MULTILINE)
    assert re.search("^not exercised +converge.winner", output, re.MULTILINE)
    demanded = [rule for rule in RULES.values() if rule.profile <= Profile.EXTENDED]
    suite = ElementTree.parse(junit).getroot()
    assert (suite.get("failures"), suite.get("tests")) == ("1", str(len(demanded) + 1))
    heading, _, script = suite.find("*[@name='syntax.endpoint']/failure").text.partition("\n")
    assert "seed 9" in heading and script in output
    assert '"value":"dc1.invalid:05390"' in run_script(script, server)


def test_a_script_carries_awkward_text_and_long_bodies(server):
    name = 'it\'s $HOME `a` \\ "é" !'
    with Client(server.url, server.token) as client:
        examiner = Examiner(client, Profile.EXTENDED, set())
        root = examiner.send("GET", "root").field("id")
        creates = [
            {"op": "create", "parent": root, "name": name + n, "class": "user"} for n in "12"
        ]
        answer = examiner.send("POST", "batch", {"operations": creates})
        first, second = (result["id"] for result in answer.field("results"))
        put = {"op": "put", "id": first, "attribute": "sid", "values": []}
        examiner.send("POST", "batch", {"operations": [put] * 1001})
        long_value = {"values": [{"value": "é" * 200_000}]}
        examiner.send("PUT", f"objects/{second}/attributes/sid", long_value)
        client.shred(first)
        client.shred(second)
        script = as_script(examiner.log, [server.url], with_token=True)
        assert len(script) < 2000
        assert "too-large" in run_script(script, server)
        assert client.get(f"/{name}2").attributes[0].values[0].value == "é" * 200_000


def test_a_server_that_stops_answering_is_reported(monkeypatch):
    monkeypatch.setattr(runner, "SCENARIOS", ())
    monkeypatch.setattr(runner, "PROBES", {})
    serve, patience = engine(), iter(range(100))

    def dying(request):
        if next(patience, None) is None:
            raise NoAnswer("the connection was closed")
        return serve(request)

    report = check(client_of(dying), seed=1, seconds=600)
    assert list(report.failures) == ["request.answered"]
    assert report.left_behind[0].startswith("/Conformance")
    with pytest.raises(TransportError):
        check(client_of(dying))


@pytest.mark.parametrize("body", [b"<html>", b"null", b"[1]", b'{"id":5,"error":[],"results":7}'])
@pytest.mark.parametrize("status", [200, 500])
def test_nonsense_answers_are_failures_not_crashes(status, body):
    serve = engine()

    def garbled(request):
        response = serve(request)
        if request.method != "GET" and not request.target.endswith("/shred"):
            response.status, response.body = status, body
        return response

    report = check(client_of(garbled), seed=1, sequences=1)
    assert report.failures and not report.left_behind
    ElementTree.fromstring(report.as_junit())


def test_the_command_succeeds_and_speaks_json(server, monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(runner, "SCENARIOS", ())
    monkeypatch.chdir(tmp_path)
    line = ["--url", server.url, "--json", "conformance", "--profile", "api", "--sequences", "1"]
    monkeypatch.setenv("UD_TOKEN", "wrong")
    assert main(line) == 1
    assert "needs the token of an admin" in capsys.readouterr().err
    monkeypatch.setenv("UD_TOKEN", server.token)
    assert main(line) == 0
    document = json.loads(capsys.readouterr().out)
    assert document["ok"] and document["rules"][0]["outcome"] == "passed"
    assert not list(tmp_path.iterdir())


def test_shrinking_keeps_only_what_matters():
    deletes = [Delete(f"@o{n}") for n in range(40)]
    needed = [deletes[n] for n in (3, 17, 18, 39)]

    def still_fails(steps):
        made = [w for step in steps for w in (step.writes if isinstance(step, Batch) else [step])]
        return all(write in made for write in needed)

    assert shrink([*deletes[:16], Batch(deletes[16:20]), *deletes[20:]], still_fails) == needed


def test_the_model_shares_no_code_with_the_engine():
    modules = [
        *Path(model.__file__).parent.glob("*.py"),
        Path(model.__file__).parents[1] / "steps.py",
    ]
    imported = {
        name
        for path in modules
        for name in re.findall(r"(?:from|import) (ud_\S+)", path.read_text())
    }
    assert imported and all(name.startswith("ud_client.conformance") for name in imported)


@pytest.mark.parametrize("during", ["/attributes/", "/shred"])
def test_an_interrupted_run_cleans_up(during):
    directory = Company()
    serve, interrupts = engine(directory), [KeyboardInterrupt()]

    def interrupted(request):
        if during in request.target and interrupts:
            raise interrupts.pop()
        return serve(request)

    before = directory.call("GET", "objects/" + directory.id("/") + "/children")
    with pytest.raises(KeyboardInterrupt):
        check(client_of(interrupted))
    assert directory.call("GET", "objects/" + directory.id("/") + "/children") == before
