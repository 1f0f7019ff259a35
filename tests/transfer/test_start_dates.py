"""A start date holds a joiner's account, and closes none that works."""

import pytest

from tests.transfer.files import reasons, signs_in
from tests.transfer.test_hr_files import HASH, PASSWORD, SYNC


def start(client, path):
    return "".join(f"{one:%FT%T}" for one in client.attributes(path).get("Std-accountStarts", ()))


def staff(al, heading="Start date"):
    return f"login,password,{heading}\nal,{HASH},{al}\nkit,{HASH},2020-02-03\n"


@pytest.mark.parametrize("mode", [SYNC, ("--update",)])
@pytest.mark.parametrize("heading", ["Start date", "HIRE_DATE"])
def test_a_joiner_waits_for_their_day(load, client, heading, mode):
    report = load(staff("2999-02-03", heading), *mode)
    assert "/al: cannot sign in until 2999-02-03" in reasons(report["notes"])
    assert not signs_in(client, "al", PASSWORD) and signs_in(client, "kit", PASSWORD)
    assert load(staff("2999-02-03", heading), *mode)["changes"] == []
    for cell in ("2999-03-04", "#####"):
        load(staff(cell, heading), *mode)
        assert start(client, "/al") == "2999-03-04T00:00:00"
    notes = reasons(load(staff("2020-01-01", heading), *mode)["notes"])
    assert "/al: was to start" in notes and "lets it start now" in notes
    assert signs_in(client, "al", PASSWORD)


def test_start_dates_as_people_write_them(load, client):
    starts = {
        "02/01/2991": "2991-01-02T00:00:00",  # the next row has the day first
        "31/01/2001": "",
        "3 Feb 2991": "2991-02-03T00:00:00",
        "2991-02-03T09:00:00+01:00": "2991-02-03T08:00:00",
        "9999-12-31": "",
        "N/A": "",
        "soon": "",
    }
    report = load("login,Hire date\n" + "".join(f"u{n},{one}\n" for n, one in enumerate(starts)))
    assert [start(client, f"/u{n}") for n in range(len(starts))] == [*starts.values()]
    assert "'soon' is no date" in reasons(report["notes"])
    load("login,Hire date\nal,01/02/2991\n")
    assert start(client, "/al") == "2991-02-01T00:00:00"


def test_an_account_that_works_is_not_closed(load, client):
    load(staff("2020-01-01"), *SYNC)
    assert "/al: stays open" in reasons(load(staff("2999-02-03"), *SYNC)["notes"])
    assert signs_in(client, "al", PASSWORD)


@pytest.mark.parametrize("left", ["", "al,,2020-01-01,2021-01-01\n"])
def test_someone_who_is_hired_again_waits(load, client, left):
    top = "login,password,Start date,End date\nkit,,,\n"
    for row in (f"al,{HASH},2020-01-01,\n", left, f"al,{HASH},2999-02-03,\n"):
        load(top + row, *SYNC)
    assert start(client, "/al") and not signs_in(client, "al", PASSWORD)


def test_a_start_that_has_come_is_removed_quietly(load, client):
    load(staff("2999-02-03"), *SYNC)
    assert "lost a column" in load("login\nal\nkit\n", "--sync", status=1)["message"]
    client.set("/al", "Std-accountStarts", "2020-01-01T00:00:00Z")
    assert "/al" not in reasons(load(staff("2020-01-01"), "--sync")["notes"])
    assert not start(client, "/al")


def test_a_start_date_that_is_not_a_joiners(load, client):
    load("login,Start date\nal,2999-02-03\n", "--map", "Start date=projectStart")
    load("login,Start date\nkit,2999-02-03\n", "--skip", "Start date")
    load("login,Position start date\nann,2999-02-03\n")
    assert {start(client, path) for path in ("/al", "/kit", "/ann")} == {""}


def test_an_end_that_was_set_here_counts_though_no_row_has_changed(load, client):
    file = "login,Start date\nal,2020-01-01\nbo,2020-01-01\ncy,2020-01-01\n"
    load(file, *SYNC)
    load(file := file.replace("cy,2020", "cy,2999"), *SYNC)
    for path, year in (("/al", 2998), ("/bo", 2998), ("/cy", 2001)):
        client.set(path, "Std-accountExpires", f"{year}-01-01T00:00:00Z")
    load(file, *SYNC)
    assert start(client, "/cy") == "2999-01-01T00:00:00"


@pytest.mark.parametrize("mode", [SYNC, ("--update",), ()])
@pytest.mark.parametrize("closing", ["Terminated,", "Active,2021-01-01"])
def test_an_account_that_the_same_row_closes_gets_its_start(load, client, closing, mode):
    top = "login,Start date,Status,End date\n"
    load(f"{top}al,,Active,\n", *mode)
    file = f"{top}al,2999-02-03,{closing}\n"
    assert "stays open" not in reasons(load(file, *mode)["notes"]) and start(client, "/al")
    assert load(file, *mode)["changes"] == []


def test_each_joiner_whom_an_unreadable_date_lets_in_is_named(load):
    notes = reasons(load("login,Start date\nal,TBD\nbo,TBD\n")["notes"])
    assert notes.count("can sign in at once") == 2
