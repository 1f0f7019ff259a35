"""What a source remembers of ``--new-ids``, and who may tell it."""

import json

import pytest

from tests.transfer.files import entry, members, reasons
from tests.transfer.test_import_refusals import feed  # noqa: F401
from tests.transfer.test_out_of_reach import sync  # noqa: F401
from ud_client.transfer import new_ids
from ud_proto.errors import Forbidden

SYNC = ("--sync", "--yes", "--source", "old", "--format", "csv")
HEADINGS = "id,Name,Login,Groups\n"


def guid(number):
    return f"00000000-0000-4000-8000-{number:012}"


def sheet(size, first_id):
    return HEADINGS + "".join(f"{guid(first_id + n)},P{n},u{n},\n" for n in range(size))


def test_over_a_hundred_users_keep_their_accounts(load):
    load(sheet(101, 1000), *SYNC)
    load(sheet(101, 2000), *SYNC, "--new-ids")
    assert load(sheet(101, 2000), *SYNC).get("unit") is None


def test_a_source_that_cannot_remember_them_all_asks_for_the_option(load, monkeypatch):
    monkeypatch.setattr(new_ids, "_MAX_REMEMBERED", 2)
    load(sheet(3, 1000), *SYNC)
    load(sheet(3, 2000), *SYNC, "--new-ids")
    assert "add --new-ids" in reasons(load(sheet(3, 2000), *SYNC, status=1)["problems"])
    assert load(sheet(3, 2000), *SYNC, "--new-ids").get("unit") is None
    load(sheet(1, 2000), *SYNC[2:], "--new-ids")  # which is only a part of the source
    load(sheet(3, 2000), *SYNC, status=1)
    load(sheet(2, 2000), *SYNC, "--new-ids")
    assert load(sheet(2, 2000), *SYNC).get("unit") is None


def test_a_delegate_cannot_say_whose_a_uuid_is(sync, ud, client):  # noqa: F811
    client.create("/IT", "Board", "group")
    stored = json.loads(client.attributes("/Sales")["Std-importSource"][0])
    forged = json.dumps(stored | {"newIds": {guid(1): client.get("/Sales/P1").id}})
    refusal = None
    with type(client)(ud.server.url, ud.server.token) as delegate:
        try:
            delegate.set("/Sales", "Std-importSource", forged)
        except Forbidden as error:
            refusal = error
    own = client.get("/Sales/P1").id
    sync(f"{guid(1)},Chief,chief,Board\n", headings=HEADINGS[:-1] + ",Department\n", admin=True)
    assert client.get(*members(client, "/IT/Board")).id != own
    assert "only an admin of the root" in str(refusal)


@pytest.mark.parametrize("is_admin_first", [False, True])
def test_a_delegate_can_still_use_the_option(sync, client, is_admin_first):  # noqa: F811
    rows = [f"{guid(n)},P{n},u{n},\n" for n in range(1, 6)]
    options = {"headings": HEADINGS[:-1] + ",Department\n", "options": ["--new-ids"], "status": 0}
    sync(*rows[:4], **options, admin=is_admin_first)
    sync(*rows, **options)
    joiner = client.get("/Sales/P5").id
    assert sync(*rows, **options).get("unit") is None
    assert "/Sales/P5: is joined" in reasons(sync(*rows, **options, admin=True)["notes"])
    assert sync(*rows, headings=options["headings"], admin=True).get("unit") is None
    assert client.get("/Sales/P5").id == joiner


def test_after_an_undo_the_refusal_points_to_undoing_that(load, ud):
    file = entry("uid=kit", "entryUUID: b49c6012-9cae-1041-8f1f-79889e543901")
    ud("undo", load(file, "--sync")["unit"], "--yes")
    assert "undo that undo" in reasons(load(file, "--sync", status=1)["problems"])
