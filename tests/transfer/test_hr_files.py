"""What an HR system's files say of leavers, and what a spreadsheet does to them on the way."""

import pytest

from tests.transfer.files import contents, entry, reasons, signs_in, ssha
from tests.transfer.test_import_sync import is_disabled

PASSWORD = "a long enough password"
HASH = ssha(PASSWORD)
SYNC = ("--sync", "--yes")


def end(client, path):
    return "".join(f"{one:%FT%T}" for one in client.attributes(path).get("Std-accountExpires", ()))


@pytest.mark.parametrize("heading", ["Termination date", "Leaving Date", "END_DATE"])
def test_a_leaving_date_ends_the_account(load, client, heading):
    def staff(left):
        return f"login,password,{heading}\nal,{HASH},{left}\nkit,{HASH},2999-02-03\n"

    load(staff("2020-02-03"), *SYNC)
    assert not signs_in(client, "al", PASSWORD) and signs_in(client, "kit", PASSWORD)
    assert end(client, "/kit") == "2999-02-04T00:00:00"
    assert load(staff("2020-02-03"), *SYNC)["changes"] == []
    lost = load(f"login,password\nal,{HASH}\nkit,{HASH}\n", "--sync", status=1)
    assert "lost a column" in lost["message"]
    load(staff(""), *SYNC)
    assert signs_in(client, "al", PASSWORD)


def test_leaving_dates_as_people_write_them(load, client):
    ends = {
        "01/02/2031": "2031-02-02T00:00:00",  # the next row has the day first
        "31/01/2031": "2031-02-01T00:00:00",
        "3 Feb 2031": "2031-02-04T00:00:00",
        "03-FEB-31": "2031-02-04T00:00:00",
        "20310203": "2031-02-04T00:00:00",
        "2031-02-03T00:00:00": "2031-02-04T00:00:00",
        "2031-02-03T17:00:00+01:00": "2031-02-03T16:00:00",
        "9999-12-31": "",
        "N/A": "",
    }
    load("login,End date\n" + "".join(f"u{n},{text}\n" for n, text in enumerate(ends)))
    assert [end(client, f"/u{n}") for n in range(len(ends))] == [*ends.values()]
    report = load("login,End date\nu1,\nal,01/02/2031\n", "--update")
    assert "the earlier of two days" in reasons(report["notes"])
    assert (end(client, "/u1"), end(client, "/al")) == ("", "2031-01-03T00:00:00")
    assert "is no date" in reasons(load("login,End date\nkit,soon\n", status=1)["problems"])


def test_an_end_date_that_is_not_a_leavers(load, client):
    load("login,End date\nal,2020-02-03\n", "--map", "End date=projectEnd")
    load("login,End date\nkit,2020-02-03\n", "--skip", "End date")
    load("name,class,End date\nTeam,group,soon\n")
    load(entry("uid=ann", "endDate: 2020-02-03"))
    assert {end(client, path) for path in ("/al", "/kit", "/Team", "/ann")} == {""}


@pytest.mark.parametrize("heading", ["Status", "Employment status", "Enabled"])
def test_a_blank_status_enables_nobody(load, client, heading):
    def sync(al, others):
        rows = f"login,{heading}\nal,{al}\nkit,{others}\nann,{others}\n"
        notes = reasons(load(rows, *SYNC)["notes"])
        closed = [is_disabled(client, path) for path in ("/al", "/kit", "/ann")]
        return closed, notes.count("status is blank")

    assert sync("inactive", "") == ([True, True, True], 2)
    assert sync("", "active") == ([True, False, False], 1)
    assert sync("active", "") == ([False, False, False], 2)


def test_a_blank_status_in_our_own_export_disables_nobody(load, client, ud):
    load("login,Employment status\nal,Part-time\n")
    client.unhide_attribute("Imported-employmentStatus")
    client.create("/", "bo", "user")
    exported = ud("export", "--format", "csv")
    for path in ("/al", "/bo"):
        client.delete(path)
    load(exported + "/kit,user,,,\n", "--new-ids")
    assert [is_disabled(client, path) for path in ("/al", "/bo", "/kit")] == [False, False, True]


def test_a_column_may_mark_only_the_leavers(load, client):
    load("login,Status\nal,left\nkit,\n", "--map", "Status=leaver status")
    load("login,Status\nann,\n", "--skip", "Status")
    assert [is_disabled(client, path) for path in ("/al", "/kit", "/ann")] == [True, False, False]


@pytest.mark.parametrize(
    ("heading", "staying", "leaving", "meaning"),
    [
        ("Lifecycle", "Active", "Terminated", "status"),
        ("Assignment status", "Active", "Left", "status"),
        ("Active employee", "Y", "N", "status"),
        ("Is terminated", "no", "yes", "suspended"),
    ],
)
def test_a_status_under_an_unknown_heading(load, client, heading, staying, leaving, meaning):
    start = f"login,{heading}\nkit,{staying}\nal,"
    load(f"{start}{staying}\n", *SYNC)
    assert f"has '{leaving}'" in reasons(load(f"{start}{leaving}\n", *SYNC, status=1)["problems"])
    load(f"{start}{leaving}\n", *SYNC, "--map", f"{heading}=remark")
    assert not is_disabled(client, "/al")
    load(f"{start}{leaving}\n", *SYNC, "--map", f"{heading}={meaning}")
    assert is_disabled(client, "/al") and not is_disabled(client, "/kit")


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("Active employee", ["Y", "On leave", "N"]),
        ("Assignment status", ["Active - Payroll", "Inactive - No payroll"]),
    ],
)
def test_nor_do_further_words_hide_such_a_status(load, heading, cells):
    rows = "".join(f"u{number},{cell}\n" for number, cell in enumerate(cells))
    assert f"has '{cells[-1]}'" in reasons(load(f"login,{heading}\n{rows}", status=1)["problems"])


def test_other_statuses_are_plain_data(load, client):
    report = load("login,Marital status,Hand\nal,Separated,left\nkit,Single,right\n")
    assert "maritalStatus: disables nobody" in reasons(report["notes"])
    assert not is_disabled(client, "/al")


def test_people_are_not_taken_for_service_accounts(load):
    rows = {"al": "", "kit": "Customer Service", "ann": "Systems", "wiki": "Service accounts"}
    text = "".join(f"{login},{unit},{HASH}\n" for login, unit in rows.items())
    report = load("login,parent,password\n" + text)
    assert report["grants"] == ["ud grant read '/Service accounts/wiki' /"]
    person = entry("uid=li,ou=Field Service", "givenName: Li", f"userPassword: {HASH}")
    assert load(person)["grants"] == []


@pytest.mark.parametrize("column", ["login", "name"])
@pytest.mark.parametrize("options", [(*SYNC, "--key", "Employee number"), ("--update",)])
def test_lost_zeros_are_named_as_the_cause(load, client, column, options):
    load(f"Employee number,{column}\n0042,al\n1000,kit\n", *options)
    before = contents(client)
    (problem,) = load(f"Employee number,{column}\n42,al\n1000,kit\n", *options, status=1)[
        "problems"
    ]
    assert "'42', and /al has '0042': a spreadsheet drops leading zeros" in problem["reason"]
    assert contents(client) == before
    assert load(f"Employee number,{column}\n0042,al\n42,ann\n", *options)["created"] == 1


@pytest.mark.parametrize("heading", ["Employment status", "HR status", "Status"])
def test_only_a_known_status_leaves_an_account_open(load, client, heading):
    client.define_attribute("Acme-status", "user", aliases="status")
    at_work = ["Active", "Part-time", "Regular Full Time"]
    unknown = ["Garden leave", "Not active", "退職", "Full-time (ended)"]
    words = [*at_work, "Retired", "Resigned", *unknown]
    load(f"login,{heading}\n" + "".join(f"u{n},Active\n" for n in range(len(words))), *SYNC)
    text = f"login,{heading}\n" + "".join(f"u{n},{word}\n" for n, word in enumerate(words))
    notes = reasons(load(text, *SYNC)["notes"])
    assert [word for n, word in enumerate(words) if not is_disabled(client, f"/u{n}")] == at_work
    assert [word for n, word in enumerate(words) if f"/u{n}: is disabled" in notes] == unknown
    assert load(text, *SYNC)["changes"] == []


def test_an_unknown_word_in_a_directorys_own_status_is_reported_by_name(load, client):
    client.define_attribute("Acme-status", "user", aliases="status")
    text = entry("uid=al", "status: Alumnus") + entry("uid=kit", "status: Retired")
    assert "al,dc=x: is not disabled by its unknown status 'Alumnus'" in reasons(
        load(text)["notes"]
    )
    assert is_disabled(client, "/kit") and not is_disabled(client, "/al")


def test_a_word_in_another_script_is_no_empty_leaving_date(load):
    assert "is no date" in reasons(load("login,End date\nkit,уволен\n", status=1)["problems"])


def test_a_joiner_whose_second_factor_is_skipped_is_named(load):
    file = "login,TOTP secret\nal,\nbo,JBSWY3DPEHPK3PXPJBSWY3DPEHPK3PXP\n"
    notes = reasons(load(file, "--skip", "TOTP secret")["notes"])
    assert "/bo: needs no code" in notes and "/al" not in notes
