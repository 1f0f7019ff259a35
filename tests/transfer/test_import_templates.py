"""The CSV files of other directories, with no options."""

from hashlib import md5
from pathlib import Path

import pytest

from tests.transfer.files import members, reasons, signs_in

SAMPLES = Path(__file__).parent / "samples"
PASSWORD = "plum tractor vinyl"


@pytest.fixture
def sample(load):
    def sample(name):
        report = load((SAMPLES / f"{name}.csv").read_bytes())
        again = load((SAMPLES / f"{name}.csv").read_bytes())
        assert (again["created"], again["changed"], again["links"]) == (0, 0, 0)
        assert not [one for one in report["defined"] if "equired" in one or "assword" in one]
        return report

    return sample


def has(client, path, **wanted):
    held = {name.removeprefix("Std-"): values for name, values in client.attributes(path).items()}
    return {name: held.get(name) for name in wanted} == {
        name: None if value is None else [value] for name, value in wanted.items()
    }


def test_googles_template(sample, client):
    sample("google-template")
    zoe = "/Sales/North/zoe@example.org"
    assert has(client, zoe, givenName="Zoë", email="zoe@example.org", employeeNumber="007")
    assert has(client, zoe, title="Buyer", telephoneNumber="+1 555 0100", mustChangePassword=True)
    assert has(client, zoe, manager=client.resolve("/kit@example.org"))
    logins = [f"{name}@example.org" for name in ("kit", "zoe", "hashed", "gone")]
    assert [signs_in(client, login, PASSWORD) for login in logins] == [True, True, True, False]
    assert not signs_in(client, "hashed@example.org", md5(PASSWORD.encode()).hexdigest())


def test_googles_export_masks_passwords_which_then_stay(sample, load, client):
    sample("google-template")
    report = load((SAMPLES / "google-export.csv").read_bytes(), "--update")
    assert signs_in(client, "kit@example.org", PASSWORD)
    assert not signs_in(client, "zoe@example.org", PASSWORD)
    assert "kit@example.org: had a second factor" in reasons(report["notes"])


def test_entras_template(sample, client):
    report = sample("entra-template")
    assert report["created"] == 2 and "the template's example" in reasons(report["leftOut"])
    assert has(client, "/kit@example.org", displayName="Kit Roe", surname="Roe", l="Ulm", st="BW")
    assert signs_in(client, "kit@example.org", PASSWORD)
    assert not signs_in(client, "zoe@example.org", PASSWORD)


@pytest.mark.parametrize("case", [str, str.upper])
def test_entras_template_in_another_language(load, client, case):
    headings = (
        "Name [displayName] Erforderlich,Benutzername [userPrincipalName] Erforderlich,"
        "Kennwort [passwordProfile] Erforderlich,Anmeldung blockieren [accountEnabled] Erforderlich"
    )
    load(f"version:v1.0\n{case(headings)}\nAl,al@x,{PASSWORD},No\nBo,bo@x,{PASSWORD},Yes\n")
    assert [signs_in(client, login, PASSWORD) for login in ("al@x", "bo@x")] == [True, False]


def test_entras_export(sample, client):
    sample("entra-export")
    assert client.resolve("/kit@example.org") == "5b1f0c1e-6a57-4c0e-9d53-0a6a1f7e0001"
    assert has(client, "/kit@example.org", uid="kit@example.org", title="Boss", disabled=None)
    assert has(client, "/zoe_other.example#EXT#@example.org", disabled=True)


def test_oktas_template(sample, client):
    sample("okta-template")
    boss = client.resolve("/kit@example.org")
    assert has(client, "/zoe@example.org", givenName="Zoë", postalCode="01234", manager=boss)


def test_oktas_export(sample, client):
    sample("okta-export")
    assert has(client, "/kit@example.org", email="kit@example.org", surname="Roe", disabled=None)
    assert has(client, "/zoe@example.org", disabled=True)


def test_a_file_for_new_aduser(sample, client):
    sample("powershell-new")
    assert has(client, "/Sales/Roe, Kit", uid="kit", l="Ulm", telephoneNumber="0100")
    assert has(client, "/Zoë Doe", uid="zoe")
    assert [signs_in(client, login, PASSWORD) for login in ("kit", "zoe")] == [True, False]


def test_what_get_aduser_exports(sample, client):
    report = sample("powershell-export")
    assert client.resolve("/Sales/Kit Roe") == "5b1f0c1e-6a57-4c0e-9d53-0a6a1f7e0001"
    assert has(client, "/Sales/Kit Roe", uid="kit", disabled=None, accountExpires=None)
    assert has(client, "/Sales/Zoe Doe", disabled=True)
    assert has(client, "/Sales/Night Shift", disabled=True)
    assert client.get("/Sales/Zoe Doe").values("Std-accountExpires") == ["2031-01-02T00:00:00Z"]
    assert "MemberOf (3): PowerShell wrote a type's name" in reasons(report["leftOut"])


def test_csvde(sample, client):
    sample("csvde")
    assert client.resolve("/Sales/Roe, Kit") == "5b1f0c1e-6a57-4c0e-9d53-0a6a1f7e0001"
    assert has(client, "/Sales/Roe, Kit", uid="kit", accountExpires=None, description="a; b")
    assert has(client, "/Sales/Roe, Kit", sid="S-1-5-21-1-2-3-1104", disabled=None)
    assert client.get("/Sales/Roe, Kit").values("Imported-otherTelephone") == ["0100", "0101"]
    assert has(client, "/Sales/Tëst", surname="Tëst", accountExpires=None, disabled=True)
    assert client.get("/Sales/Temp").values("Std-accountExpires") == ["2020-01-01T00:00:00Z"]
    assert members(client, "/Sales/Staff") == ["/Sales/Roe, Kit", "/Sales/Tëst"]
    assert members(client, "/Sales/Domain Users") == ["/Sales/Roe, Kit", "/Sales/Tëst"]
    assert has(client, "/Sales/Staff", uid=None)


def test_csvde_after_a_spreadsheet_has_had_it(load, client):
    load(
        "SAMACCOUNTNAME,dn,sn,description,accountExpires\n"
        "test,\"CN=Test,DC=x\",X'54c3ab7374',Away; back soon,9.22337E+18\n"
    )
    assert has(client, "/Test", surname="Tëst", description="Away; back soon", accountExpires=None)


def test_a_heading_of_a_template_means_nothing_in_another_file(load, client):
    load("name,State,Mobile phone\nKit,BW,0100\n")
    assert {"Imported-State", "Imported-mobilePhone"} <= set(client.attributes("/Kit"))


def test_skip_takes_a_templates_heading(load, client):
    load((SAMPLES / "google-template.csv").read_bytes(), "--skip", "Password [Required]")
    assert not signs_in(client, "kit@example.org", PASSWORD)


@pytest.mark.parametrize(
    ("top", "closed", "opened"),
    [
        ("Email Address [Required],New Status [UPLOAD ONLY]", "Suspended", "Active"),
        ("User name [userPrincipalName],Block sign in (Yes/No) [accountEnabled]", "Yes", "No"),
        ("userPrincipalName,accountEnabled", "False", "True"),
        ("profile.login,status", "SUSPENDED", "ACTIVE"),
        ("SamAccountName,Enabled", "False", "True"),
    ],
)
def test_a_blank_status_enables_nobody(load, client, top, closed, opened):
    def sync(cell):
        return load(f"{top}\nal@x,{cell}\nbo@x,{cell}\ncy@x,{cell}\n", "--sync", "--yes")

    sync(closed)
    report = sync("")
    assert report["changes"] == [] and reasons(report["notes"]).count("stays disabled") == 3
    sync(opened)
    assert has(client, "/al@x", disabled=None)


def test_googles_advanced_protection_is_a_second_factor(load):
    top = "Email Address [Required],Advanced Protection Program enrollment"
    notes = reasons(load(f"{top}\nal@x,True\nbo@x,False\n")["notes"])
    assert "al@x: had a second factor" in notes and "bo@x" not in notes
