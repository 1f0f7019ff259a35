"""A write that the server refuses holds up none that takes access away, and lets none give it."""

import json
from types import SimpleNamespace

import pytest

from tests.transfer.files import members, reasons
from tests.transfer.test_import_sync import is_disabled
from ud_client.errors import ConnectionFailed, NoAnswer
from ud_client.transfer import sending

HEADINGS = "Employee number,Name,Login,Groups,Status,Department\n"
OPTIONS = ("--sync", "--yes", "--source", "hr", "--into", "/Sales", "--map", "Department=parent")


def row(number, login=None, groups="Team", status="active", unit=""):
    return f"{number},P{number},{login or f'u{number}'},{groups},{status},{unit}\n"


@pytest.fixture
def feed(ud, client, server, tmp_path):
    """Syncs as a writer of /Sales, where P2 has a right outside it."""
    for name in ("Sales", "IT"):
        client.create("/", name, "organizationalUnit")
    for name in ("Team", "Leads"):
        client.create("/Sales", name, "group")
    client.create("/IT", "Boss", "user", {"Std-uid": "boss"})
    client.grant("writer", client.create("/", "Delegate", "user"), "/Sales")
    ud.server = SimpleNamespace(url=server.url, token=client.create_key("/Delegate", "write").key)

    def feed(*rows, options=(), status=1, run=ud.json):
        (tmp_path / "hr.csv").write_text(HEADINGS + "".join(rows))
        return run("import", tmp_path / "hr.csv", *OPTIONS, *options, status=status)

    feed(row(1), row(2), row(3), row(4), status=0)
    client.grant("reader", "/Sales/P2", "/IT")
    return feed


def disabled(client):
    return [number for number in (1, 2, 3, 4) if is_disabled(client, f"/Sales/P{number}")]


def objects(changes):
    return [change["object"] for change in changes]


@pytest.mark.parametrize("leavers", [[], [row(n, status="terminated") for n in (1, 2, 3)]])
def test_a_refused_leaver_holds_up_no_other(feed, ud, client, leavers):
    report = feed(*leavers, row(4))
    assert disabled(client) == [1, 3]
    assert [one["entry"] for one in report["refused"]] == ["/Sales/P2"]
    assert report["error"] == "forbidden" and report["unit"] in report["message"]
    assert objects(report["changes"]) == ["/Sales/P1", "/Sales/P3"]
    assert objects(report["notMade"]) == ["/Sales/P2"]

    before = client.node().usn
    again = feed(*leavers, row(4))
    assert (again["refused"], again["changes"], again["unit"]) == (report["refused"], [], None)
    assert client.node().usn == before
    ud("undo", report["unit"], "--yes")
    assert disabled(client) == []


def test_a_leaver_disabled_after_a_refusal_is_enabled_on_return(feed, client):
    feed(row(3), row(4))
    assert disabled(client) == [1]
    feed(row(1), row(2), row(3), row(4), status=0)
    assert disabled(client) == []


@pytest.mark.parametrize("clash", [[row(4, "boss")], [row(4), row(5, "boss")]])
def test_a_login_that_is_taken_out_of_sight_holds_up_only_what_gives(feed, client, clash):
    rows = row(1, status="terminated"), row(2), row(3, groups="Leads"), *clash
    report = feed(*rows)
    assert "'boss'" in reasons(report["refused"])
    assert disabled(client) == [1]
    assert "/Sales/P3" not in members(client, "/Sales/Team")
    assert members(client, "/Sales/Leads") == []
    assert objects(report["changes"]) == ["/Sales/P1", "/Sales/Team"]
    assert "/Sales/Leads" in objects(report["notMade"])
    assert not any(change.get("remove") == ["/Sales/P3"] for change in report["notMade"])
    assert feed(*rows)["unit"] is None
    feed(*rows[:3], row(4), status=0)
    assert members(client, "/Sales/Leads") == ["/Sales/P3"]


def test_a_refused_group_holds_up_no_other_and_whoever_stays_in_it_is_named(feed, client):
    feed(row(1, groups="Team;Leads"), row(2), row(3), row(4), status=0)
    client.grant("reader", "/Sales/Leads", "/IT")
    report = feed(row(1, groups=""), row(2), row(3), row(4))
    assert [one["entry"] for one in report["refused"]] == ["/Sales/Leads"]
    assert "/Sales/P1" not in members(client, "/Sales/Team")
    (kept,) = report["notMade"]
    assert (kept["object"], kept["remove"]) == ("/Sales/Leads", ["/Sales/P1"])


def test_whoever_has_yet_to_come_under_a_policy_is_named(feed, client):
    def named():
        report = feed(row(1, groups=""), row(2), row(3, groups="Leads"), row(4, "boss"))
        return [one["entry"] for one in report["notes"] if "sign-in policy" in one["reason"]]

    assert named() == []
    client.set("/Sales/Leads", "Std-lockoutFailures", "3")
    assert named() == ["/Sales/P3"]


def test_ctrl_c_says_how_to_go_on_or_back(feed, ud, monkeypatch):
    def press(call):
        raise KeyboardInterrupt

    monkeypatch.setattr(sending, "exchange", press)
    text = feed(row(2), row(3), row(4), run=ud, status=130)
    assert "run it again" in text and "ud undo import-" in text


def test_json_has_the_error_on_standard_error_too(feed, ud):
    feed(row(1), row(3), row(4))
    error = json.loads(ud.err)
    assert error.keys() == {"error", "message"}
    assert error["error"] == "forbidden" and "/Sales/P2" in error["message"]


def test_nobody_is_enabled_after_a_refusal(feed, client):
    feed(row(2), row(3), row(4), status=0)
    report = feed(row(1), row(3), row(4))
    assert disabled(client) == [1] and "/Sales/P1" in objects(report["notMade"])


def test_a_delete_takes_along_nobody_who_has_yet_to_move(feed, client):
    feed(row(1, unit="Old"), row(2), row(3), row(4), status=0)
    report = feed(row(1, unit="New"), row(2), row(4), row(5, "boss"), options=["--absent=delete"])
    assert [one["object"] for one in report["changes"] if one["action"] == "delete"] == [
        "/Sales/P3"
    ]
    assert not is_disabled(client, "/Sales/Old/P1")


def test_the_text_names_the_refusal_and_offers_only_what_helps(feed, ud):
    rows = row(1), row(2, status="terminated"), row(3), row(4, groups="None such")
    feed(*rows)
    text = feed(*rows, run=ud)
    assert "refused: line 3: /Sales/P2: " in text and "Nothing was written" in text
    assert not any(words in text for words in ("..", "ud undo", "run it again"))
    assert "/Sales/P4" in [one["entry"] for one in feed(*rows)["leftOut"]]


@pytest.mark.parametrize(("error", "has_unit"), [(NoAnswer, True), (ConnectionFailed, False)])
def test_an_interruption_offers_an_undo_if_a_write_may_stand(feed, monkeypatch, error, has_unit):
    def fail(call):
        raise error("cut off")

    monkeypatch.setattr(sending, "exchange", fail)
    report = feed(row(2), row(3), row(4))
    assert (report["error"], report["refused"]) == ("interrupted", [])
    assert bool(report["unit"]) == has_unit == ("ud undo" in report["message"])


@pytest.fixture
def interrupted(ud, tmp_path, monkeypatch):
    """Imports a text, but for the last batch."""
    send = sending._Sender._send

    def fail_at_the_end(sender, writes, made):
        if sender._plan.stages[-1].writes[-1] is writes[-1]:
            raise sending._BatchFailed(ConnectionFailed("gone"), None)
        send(sender, writes, made)

    def interrupted(text, *options):
        (tmp_path / "hr.csv").write_text(text)
        with monkeypatch.context() as patch:
            patch.setattr(sending._Sender, "_send", fail_at_the_end)
            return ud.json("import", tmp_path / "hr.csv", *options, status=1)

    return interrupted


def test_a_sync_takes_back_what_an_interrupted_one_gave(feed, client, interrupted):
    rows = row(1, groups="Team;Leads"), row(2), row(3), row(4)
    titled = HEADINGS.replace("\n", ",Title\n") + "".join(rows).replace("\n", ",Boss\n")
    interrupted(titled, *OPTIONS)
    assert members(client, "/Sales/Leads") and "Boss" in str(client.get("/Sales/P1"))
    feed(row(1), row(2), row(3), row(4), status=0)
    assert not members(client, "/Sales/Leads") and "Boss" not in str(client.get("/Sales/P1"))
    assert len(client.get("/Sales").values("Std-importSource")) == 1


@pytest.mark.parametrize("options", [[], ["--sync"]])
def test_a_sync_takes_back_what_an_interrupted_first_run_gave(
    ud, client, tmp_path, interrupted, options
):
    interrupted("Name,Login,Title\nKit,kit,Boss\n", *options)
    assert "Boss" in str(client.get("/Kit"))
    (tmp_path / "hr.csv").write_text("Name,Login\nKit,kit\n")
    ud("import", tmp_path / "hr.csv", "--sync", "--yes")
    assert "Boss" not in str(client.get("/Kit"))


def test_an_undo_of_an_interrupted_sync_leaves_the_source_as_it_was(feed, ud, client, interrupted):
    before = client.get("/Sales").values("Std-importSource")
    report = interrupted(HEADINGS + row(1, groups="Leads") + row(2) + row(3) + row(4), *OPTIONS)
    assert len(client.get("/Sales").values("Std-importSource")) == 2
    ud("undo", report["unit"], "--yes")
    assert client.get("/Sales").values("Std-importSource") == before


def test_a_sync_empties_a_group_that_an_interrupted_one_created(ud, client, tmp_path, interrupted):
    text = "Name,Class,Login,Groups\nOps,group,,\nKit,user,kit,{}\n"
    interrupted(text.format("Ops"), "--sync")
    assert members(client, "/Ops") == ["/Kit"]
    (tmp_path / "hr.csv").write_text(text.format(""))
    ud("import", tmp_path / "hr.csv", "--sync", "--yes")
    assert members(client, "/Ops") == []
    assert len(client.get("/").values("Std-importSource")) == 1


def test_a_sync_misses_the_status_column_of_an_interrupted_one(ud, client, tmp_path, interrupted):
    # So many that one is not a tenth.
    others = "".join(f"u{number},active\n" for number in range(10))
    interrupted("Login,Status\nkit,suspended\n" + others, "--sync")
    (tmp_path / "hr.csv").write_text("Login\nkit\n" + others.replace(",active", ""))
    ud("import", tmp_path / "hr.csv", "--sync", status=1)
    assert "has lost a column" in ud.err and is_disabled(client, "/kit")


def test_a_stop_leaves_nobody_disabled_without_the_mark(feed, client, monkeypatch):
    send = sending._Sender._send

    def fail_once_disabled(sender, writes, made):
        if disabled(client):
            raise sending._BatchFailed(ConnectionFailed("gone"), None)
        send(sender, writes, made)

    with monkeypatch.context() as patch:
        patch.setattr(sending, "BATCH_WEIGHT", 2)
        patch.setattr(sending._Sender, "_send", fail_once_disabled)
        feed(row(1, "new"), row(2), row(3, status="terminated"), row(4, "newer"))
    feed(row(1), row(2), row(3), row(4), status=0)
    assert disabled(client) == []


def test_one_run_names_every_login_that_is_taken_out_of_sight(feed, client):
    for login in ("chief", "head"):
        client.create("/IT", login, "user", {"Std-uid": login})
    rows = row(1, "u4"), row(2), row(3, "head"), row(4, "u1"), row(5, "boss"), row(6)
    feed(*rows, row(7, "chief", unit="New"))
    before = client.node().usn
    report = feed(*rows, row(7, "chief", unit="New"))
    refused = sorted(one["entry"] for one in report["refused"])
    assert refused == ["/Sales/New/P7", "/Sales/P3", "/Sales/P5"]
    assert client.node().usn == before


def test_a_temporary_name_is_listed_just_if_it_stays(feed, client):
    swapped = row(1).replace("P1", "P3"), row(2), row(3).replace("P3", "P1"), row(4)
    report = feed(*swapped, row(5, "boss"))
    names = [one["to"] for one in report["changes"]]
    assert len(names) == 2 and all(map(client.get, names))
    feed(row(1), row(2), row(3), row(4), status=0)
    report = feed(*swapped, status=0)
    assert [one["to"] for one in report["changes"]] == ["/Sales/P3", "/Sales/P1"]


def test_the_limits_that_are_set_after_a_refusal_are_the_sources(feed, ud, client, tmp_path):
    def sync(text, *options):
        (tmp_path / "hr.csv").write_text(text)
        ud("import", tmp_path / "hr.csv", *options, status=1)

    limits = {1: ",yes,\n", 3: ",,2001-01-01T00:00:00Z\n", 4: ",,\n"}
    rows = "".join(row(number).replace("\n", cells) for number, cells in limits.items())
    sync(HEADINGS.replace("\n", ",Suspended,accountExpires\n") + rows, *OPTIONS)
    assert disabled(client) == [1] and "Std-accountExpires" in client.attributes("/Sales/P3")
    everyone = row(1), row(2), row(3), row(4)
    sync(HEADINGS + "".join(everyone), *(one for one in OPTIONS if one != "--yes"))
    assert "has lost a column" in ud.err and disabled(client) == [1]
    feed(*everyone, status=0)
    assert "Std-accountExpires" not in client.attributes("/Sales/P3")
