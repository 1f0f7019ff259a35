"""A delegate's import says what it cannot see or do, and fails."""

import json

import pytest

from tests.transfer.files import members, reasons
from tests.transfer.test_import_refusals import HEADINGS, OPTIONS, disabled, feed, row  # noqa: F401
from ud_proto.errors import DirectoryError


@pytest.fixture
def sync(feed, ud, server, tmp_path):  # noqa: F811
    """Of the source of ``feed``, by its delegate or by an admin."""
    delegate = ud.server

    def sync(*rows, headings=HEADINGS, options=(), status=1, admin=False):
        ud.server = server if admin else delegate
        (tmp_path / "hr.csv").write_text(headings + "".join(rows))
        status = 0 if admin else status
        return ud.json("import", tmp_path / "hr.csv", *OPTIONS, *options, status=status)

    return sync


@pytest.fixture
def board(sync, client):
    client.create("/IT", "Board", "group")
    sync(row(1, groups="Board"), row(2), row(3), row(4), admin=True)


@pytest.mark.parametrize("remedy", ["sync", "delete", "release"])
def test_a_leaver_out_of_sight_is_reported_until_an_admin_deals_with_them(sync, client, remedy):
    client.move("/Sales/P3", parent="/IT")
    report = sync(row(1), row(2))
    assert (
        "1 " in reasons(report["refused"]) and "out of your sight" in report["refused"][0]["reason"]
    )
    assert "P3" not in json.dumps(report)
    assert [one["object"] for one in report["changes"]] == ["/Sales/P4"]
    sync(row(1), row(2), options=["--absent=keep"], status=0)
    if remedy == "sync":
        sync(row(1), row(2), admin=True)
    elif remedy == "delete":
        client.delete("/IT/P3")
    else:
        client.set("/IT/P3", "Std-importedFrom", [])
    sync(row(1), row(2), status=0)


def test_someone_out_of_sight_gets_no_second_account(sync, client):
    client.move("/Sales/P3", parent="/IT")
    sync(row(1), row(2), row(3, "new"), row(4), options=["--absent=keep"])
    assert len([*client.search("(name=P3)")]) == 1


@pytest.mark.parametrize("remedy", ["sync", "delete"])
def test_whoever_stays_in_a_group_out_of_sight_is_named(sync, board, client, remedy):
    rows = row(1), row(2), row(3), row(4)
    report = sync(*rows)
    assert [one["entry"] for one in report["refused"]] == ["/Sales/P1"]
    assert "Board" not in json.dumps(report)
    if remedy == "sync":
        sync(*rows, admin=True)
    else:
        client.delete("/IT/Board")
    sync(*rows, status=0)


@pytest.mark.parametrize("cell", ["board", "/IT/Board", '"Board, Team"', "Team;Board"])
def test_a_name_goes_on_meaning_the_group_out_of_sight(sync, board, client, cell):
    client.create("/Sales", "Board", "group")
    report = sync(row(1, groups=cell), row(2), row(3), row(4), status=0)
    assert "group" not in reasons(report["leftOut"])
    report = sync(row(1, groups=cell), row(2), row(3, groups=cell), row(4))
    assert [one["entry"] for one in report["refused"]] == ["/Sales/P3"]
    assert members(client, "/Sales/Board") == []


def test_a_delegate_learns_nothing_of_other_groups_or_places(sync, board, ud, client):
    secret = client.create("/IT", "Secret", "group")
    sync(row(1, groups="Board"), row(2), row(3), row(4), status=0)
    (stored,) = client.attributes("/Sales")["Std-importSource"]
    with type(client)(ud.server.url, ud.server.token) as delegate:
        with pytest.raises(DirectoryError, match="groups that you can read"):
            delegate.set(
                "/Sales",
                "Std-importSource",
                json.dumps(json.loads(stored) | {"groups": [secret.id]}),
            )
        client.grant("reader", "/Delegate", "/IT")
        body = {"place": client.get("/IT").id, "source": "hr", "groupNames": []}
        assert delegate.request("POST", "/api/import/unseen", body).status == 403


@pytest.mark.parametrize("number", [4, 5])
def test_a_password_is_refused_by_row_and_holds_up_no_leaver(sync, client, number):
    headings = HEADINGS.replace("\n", ",Password\n")
    rows = row(2), row(3), row(4), row(5)
    rows = [one.replace("\n", ",Tulip Zebra 93\n") if one == row(number) else one for one in rows]
    (refusal,) = sync(*rows, headings=headings)["refused"]
    assert (refusal["line"], refusal["entry"]) == (number, f"/Sales/P{number}")
    assert "--skip userPassword" in refusal["reason"] and disabled(client) == [1]
    sync(*rows, headings=headings, options=["--skip", "userPassword"], status=0)


def test_a_new_column_names_the_commands_that_it_needs(sync, ud, client):
    headings = HEADINGS.replace("\n", ",Termination date\n")
    command = "ud schema open Imported-terminationDate /Delegate"

    def rows(day):
        return row(1), row(2), row(3).replace("\n", f",{day}\n"), row(4)

    dry = sync(*rows("2031-01-31"), headings=headings, options=["--dry-run"])
    assert command in reasons(dry["notes"]) and command in ud.err
    assert "Std-accountExpires" not in client.attributes("/Sales/P3")
    assert command in reasons(sync(*rows("2031-01-31"), headings=headings)["refused"])
    assert "Std-accountExpires" in client.attributes("/Sales/P3")
    sync(*rows("2031-01-31"), headings=headings, admin=True)
    assert command in reasons(sync(*rows("2031-01-30"), headings=headings)["refused"])
    sync(*rows("2031-01-31"), headings=headings, admin=True)
    ud(*command.split()[1:])
    sync(*rows("2031-01-29"), headings=headings, status=0)


def unseen_groups(ud, client, *names):
    body = {"place": client.get("/Sales").id, "source": "hr", "groupNames": names}
    with type(client)(ud.server.url, ud.server.token) as delegate:
        return json.loads(delegate.request("POST", "/api/import/unseen", body).body)["groups"]


def test_a_user_listed_as_a_group_is_not_followed_out_of_sight(feed, ud, client):  # noqa: F811
    (stored,) = client.attributes("/Sales")["Std-importSource"]
    forged = json.loads(stored) | {"groups": [client.get("/Sales/P3").id]}
    with type(client)(ud.server.url, ud.server.token) as delegate:
        delegate.set("/Sales", "Std-importSource", json.dumps(forged))
    client.move("/Sales/P3", parent="/IT")
    assert unseen_groups(ud, client, "/IT/P3") == []


def test_a_repeated_name_is_answered_once(sync, board, ud, client):
    sync(row(1, groups="Board"), row(2), row(3), row(4), status=0)
    assert [one["names"] for one in unseen_groups(ud, client, *["board"] * 3)] == [["board"]]


def test_someone_disabled_and_out_of_sight_gets_no_second_account(sync, client):
    client.set("/Sales/P3", "Std-disabled", True)
    client.move("/Sales/P3", parent="/IT")
    report = sync(row(1), row(2), row(3, "new"), row(4), row(5))
    assert [one["entry"] for one in report["refused"]] == ["/Sales/P3"]
    assert "/IT" not in json.dumps(report) and len([*client.search("(name=P3)")]) == 1
    sync(row(1), row(2), row(4), row(5), status=0)


def test_a_delegate_can_ask_about_the_keys_of_their_source_alone(sync, ud, client):
    client.move("/Sales/P3", parent="/IT")
    client.set("/IT/Boss", "Std-employeeNumber", "9")
    keys = {"Std-employeeNumber": ["2", "3", "9"], "Std-uid": ["u3"]}
    keys["Imported-badge"] = ["3"]  # which the import has yet to define
    body = {"place": client.get("/Sales").id, "source": "hr", "groupNames": [], "newKeys": keys}
    with type(client)(ud.server.url, ud.server.token) as delegate:
        reply = delegate.request("POST", "/api/import/unseen", body)
    assert json.loads(reply.body)["takenKeys"] == {"Std-employeeNumber": ["3"]}


def test_a_login_that_is_taken_out_of_sight_needs_another(sync):
    rows = row(1), row(2), row(3), row(4), row(5, "boss")
    assert "with the rights" not in sync(*rows)["message"]
    report = sync(*rows, admin=True)
    assert "a login of their own" in reasons(report["leftOut"]) and report["notes"] == []


def test_a_refused_password_is_not_taken_for_one_that_was_given(sync):
    headings = HEADINGS.replace("\n", ",Password,Std-accountExpires\n")
    rows = [row(number).replace("\n", ",,\n") for number in (1, 2, 3)]
    for _ in range(2):
        last = row(4).replace("\n", ",Tulip Zebra 93,2090-01-01T00:00:00Z\n")
        assert "keeps any" not in reasons(sync(*rows, last, headings=headings)["notes"])


def test_an_end_that_is_still_there_is_not_noted_as_gone(sync):
    headings = HEADINGS.replace("\n", ",Std-accountExpires\n")
    rows = row(2), row(3), row(4)
    sync(row(1).replace("\n", ",2090-01-01T00:00:00Z\n"), *rows, headings=headings, status=0)
    report = sync(row(1), *rows, row(5, "boss"), headings=headings)
    assert report["notMade"] and "was to end" not in reasons(report["notes"])


def test_a_forged_key_tells_nothing_that_was_written_out_of_sight(sync, ud, client):
    client.move("/Sales/P3", parent="/IT")
    client.set("/IT/P3", "description", "on leave")
    keys = {"description": ["on leave"], "Std-uid": ["u3"]}
    keys["Imported-badge"] = ["3"]  # which the import has yet to define
    body = {"place": client.get("/Sales").id, "source": "hr", "groupNames": [], "newKeys": keys}
    with type(client)(ud.server.url, ud.server.token) as delegate:
        delegate.set("/Sales", "Std-importSource", json.dumps({"name": "hr", "keys": [*keys]}))
        reply = delegate.request("POST", "/api/import/unseen", body)
    assert json.loads(reply.body)["takenKeys"] == {"Std-uid": ["u3"]}


@pytest.mark.parametrize("column", ["Email", "id", "employeeID"])
def test_a_key_that_a_later_file_gave_is_taken_too(sync, ud, client, column):
    def run(heading, value, **how):
        headings = f"Name,{heading},Department\n"
        return sync(f"Kit,{value},\n", headings=headings, options=["--source=other"], **how)

    run("Login", "kit", admin=True)
    report = run(column, "kit@x", admin=True)
    for command in report["unhide"]:
        ud(*command.split()[1:])
    client.set("/Sales/Kit", "Std-disabled", True)
    client.move("/Sales/Kit", parent="/IT")
    assert "of someone from the source other" in reasons(run(column, "kit@x")["refused"])
    assert len([*client.search("(name=Kit)")]) == 1
