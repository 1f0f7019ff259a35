import json
from types import SimpleNamespace

import pytest

from tests.transfer.files import given_values, members, reasons, signs_in

CLEAN = (
    "login,givenName,sn,mail,employeeNumber,Cost centre\n"
    'zoe,Zoë,"Doe, Jr",zoe@x,007,0042\n'
    "kit,Kit,Roe,kit@x,008,0043\n"
)
SEMICOLONS = CLEAN.replace(",", ";").replace('"Doe; Jr"', "Doe, Jr")
SAVINGS = {
    "clean": CLEAN,
    "byte-order mark and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "utf-16": CLEAN.encode("utf-16"),
    "big-endian utf-16": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "no last line break": CLEAN.rstrip(),
    "semicolons": SEMICOLONS,
    "declared separator": "sep=;\n" + SEMICOLONS,
    "tabs": SEMICOLONS.replace(";", "\t"),
    "title": "Staff list, by name;;;;;\n;;;;;\n" + SEMICOLONS,
    "empty rows and columns": CLEAN.replace("\n", ",,\n,,,\n\n"),
    "other headings": CLEAN.replace("login,givenName,sn,mail", "USER NAME, First name ,SN,E-Mail"),
    "padding": CLEAN.replace(",", " , ").replace("Doe , ", "Doe,").replace('" , ', '",'),
    "total row": CLEAN + "Total,,,,15,85\n",
    "repeated headings": CLEAN + CLEAN.partition("\n")[0],
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_a_file_as_people_save_it_reads_like_the_clean_one(load, client, saving):
    assert load(SAVINGS[saving])["created"] == 2
    assert given_values(client, "/zoe") == {
        "email": ["zoe@x"],
        "givenName": ["Zoë"],
        "Imported-costCentre": ["0042"],
        "Std-employeeNumber": ["007"],
        "Std-uid": ["zoe"],
        "surname": ["Doe, Jr"],
    }


def test_another_encoding_is_asked_for_by_name(load, client):
    saved = CLEAN.encode("cp1252")
    assert "line 2: : the text is not UTF-8: name its encoding with --encoding" in reasons(
        load(saved, status=1)["problems"]
    )
    load(saved, "--encoding", "cp1252")
    assert client.get("/zoe").values("givenName") == ["Zoë"]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("Vorname,Ort\nKit,Ulm\n", "--map"),
        ("name,部署\nKit,x\n", "--map '部署=NAME'"),
        ("name,mail\nKit,a@x,b@x\n", "line 2: : the row has more cells"),
        ('name,mail\nKit,"a@x\nAnn,b@x\n', "line 2: : the quotes"),
        ("name,title\n,Boss\n", "no name"),
        ("name,class\nKit,7B\n", "no class '7B'"),
        ("name\nKit\nkit\n", "line 3: /kit: line 2 has this entry already"),
        ("name,uidNumber\nKit,1.0E3\n", "not an integer"),
        ("name,accountExpires\nKit,01/02/2031\n", "RFC 3339"),
    ],
)
def test_an_unclear_file_is_refused(load, text, reason):
    assert reason in reasons(load(text, status=1)["problems"])


def test_rows_are_placed_linked_and_put_in_groups(load, client):
    boss = client.create("/", "Boss", "user", {"Std-uid": "boss"})
    client.create("/", "Staff", "group", {"member": boss})
    text = (
        "Name,Class,Abteilung,Login,Manager,Groups,Password,Disabled,ID\n"
        "Kit Roe,,Sales/North,kit,boss,Staff; On call; Typo, two words ,no,17\n"
        "On call,group,Sales\n"
    )
    report = load(text, "--map", "Abteilung=parent", "--update")
    kit = given_values(client, "/Sales/North/Kit Roe")
    assert (kit["Std-manager"], kit["Std-disabled"]) == ([boss.id], [False])
    assert kit["Imported-externalId"] == ["17"]
    assert members(client, "/Staff") == ["/Boss", "/Sales/North/Kit Roe"]
    assert members(client, "/Sales/On call") == ["/Sales/North/Kit Roe"]
    assert "group Typo" in reasons(report["leftOut"])
    assert signs_in(client, "kit", " two words ")
    assert load(text, "--map", "Abteilung=parent")["links"] == 0


def test_a_column_that_looks_secret_is_kept_only_on_request(load, client):
    text = "name,Initial password,Desk\nKit,hunter2,4\n"
    assert "initialPassword (1): it looks like a secret" in reasons(
        load(text, "--skip", "desk")["leftOut"]
    )
    assert given_values(client, "/Kit") == {}
    load(text, "--keep", "initialPassword")
    assert set(given_values(client, "/Kit")) == {"Imported-initialPassword", "Imported-Desk"}


def test_a_delegate_imports_into_their_own_unit(ud, client, server, tmp_path):
    sales = client.create("/", "Sales", "organizationalUnit")
    boss = client.create(sales, "Boss", "user", {"Std-uid": "boss"})
    client.add(sales, "Std-writers", boss)
    key = client.request("POST", f"/api/objects/{boss.id}/keys", {"scope": "write"})
    ud.server = SimpleNamespace(url=server.url, token=json.loads(key.body)["key"])
    (tmp_path / "new.csv").write_text("login,parent,manager\nkit,North,boss\n")
    ud("import", tmp_path / "new.csv", "--into", "/Sales")
    assert client.get("/Sales/North/kit").values("Std-manager") == [boss.id]
    assert "dn: CN=kit,OU=North,OU=Sales\n" in ud("export", "--base", "/Sales")


def test_skip_takes_a_heading_and_refuses_a_name_that_matches_nothing(load, client):
    text = "name,Yearly pay,Password,Email\nKit,1,hunter2,kit@x\n"
    assert "no values of 'Yealy pay'" in reasons(
        load(text, "--skip", "Yealy pay", status=1)["problems"]
    )
    report = load(text, "--skip", "Yearly pay", "--skip", "Password", "--skip", "email")
    assert (report["created"], report["passwords"]) == (1, 0)
    assert given_values(client, "/Kit") == {}
