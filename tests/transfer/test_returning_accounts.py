"""An account that was closed, and then is open again."""

import pytest

from tests.transfer.files import reasons
from tests.transfer.test_hr_files import SYNC

EXPORT = "path,class,id,uid,employmentStatus;hidden,terminationDate;hidden\n"
ENDED = "2020-02-04T00:00:00Z"
GUID = "0b6f1c1e-5d0a-4c57-9a43-1f2e3d4c5b6a"


@pytest.mark.parametrize("cells", ["Terminated,", "Active,2020-02-03"])
def test_an_exported_row_is_not_closed_by_its_old_hr_columns(load, client, cells):
    file = f"{EXPORT}/bo,user,{GUID},bo,{cells}\n/cy,user,,cy,{cells}\n"
    load(file)
    closing = {"Std-disabled", "Std-accountExpires"}
    assert closing.isdisjoint(client.attributes("/bo"))
    assert not closing.isdisjoint(client.attributes("/cy"))  # whose row was added by hand
    assert client.attributes("/bo")["Imported-employmentStatus"] == [cells.split(",")[0]]
    assert load(file, "--update")["changes"] == []


def test_an_export_without_its_ends_opens_nobody(load, client):
    client.create("/", "bo", "user", {"Std-uid": "bo", "Std-accountExpires": ENDED})
    load(f"{EXPORT}/bo,user,{client.get('/bo').id},bo,Active,2020-02-03\n", "--update")
    assert "Std-accountExpires" in client.attributes("/bo")


def test_a_sync_stops_for_an_export_that_has_lost_its_ends(load):
    others = "".join(f"/u{number},user,,u{number},Active,,\n" for number in range(20))
    row = f"/bo,user,{GUID},bo,Active,2020-02-03"
    load(f"{EXPORT.strip()},Std-accountExpires\n{row},{ENDED}\n{others}", *SYNC)
    later = f"{EXPORT}{row}\n" + others.replace(",,\n", ",\n")
    assert "lost a column" in load(later, "--sync", status=1)["message"]


def test_a_hidden_column_that_is_mapped_counts(load, client):
    file = f"path,class,id,uid,leaver;hidden\n/bo,user,{GUID},bo,yes\n"
    load(file, "--map", "leaver=suspended")
    assert "Std-disabled" in client.attributes("/bo")


@pytest.mark.parametrize("heading", ["name", "first name"])
@pytest.mark.parametrize("leaving", ["", "kit,Kit,2020-02-03\n"])
@pytest.mark.parametrize(("name", "is_named"), [("Kit", False), ("Kitty", True)])
def test_a_leavers_login_that_returns_under_another_name_is_reported(
    load, heading, leaving, name, is_named
):
    file = f"login,{heading},leaving date\nal,Al,\n"
    load(f"{file}kit,Kit,\n", *SYNC)
    load(file + leaving, *SYNC)
    notes = reasons(load(f"{file}kit,{name},\n", *SYNC)["notes"])
    assert ("opened again under another name" in notes) == is_named
