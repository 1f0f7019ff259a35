"""An account that was closed, and then is open again."""

import pytest

from tests.transfer.files import reasons
from tests.transfer.test_hr_files import SYNC

EXPORT = "path,class,id,uid,employmentStatus;hidden,terminationDate;hidden\n"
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


@pytest.mark.parametrize(("name", "is_named"), [("Kit,Roe", False), ("Kitty,Hale", True)])
def test_a_leavers_login_that_returns_under_another_name_is_reported(load, name, is_named):
    file = "login,first name,last name\nal,Al,Poe\n"
    load(f"{file}kit,Kit,Roe\n", *SYNC)
    load(file, *SYNC)
    notes = reasons(load(f"{file}kit,{name}\n", *SYNC)["notes"])
    assert ("enabled again under another name" in notes) == is_named
