"""After an import, nobody sees a secret, holds another's account or keeps an ended password."""

import shlex

import pytest

from tests.mapping.test_site_data import SITE_SCHEMA
from tests.transfer.files import entry, reasons, signs_in, ssha
from tests.transfer.test_attribute_rights import seen_by_a_reader
from ud_client.transfer.foreign import looks_secret


def test_password_columns_are_left_out_until_they_are_mapped(load, client):
    headings = ["password_plain", "Pass", "Kennwort", "PIN", "Access token"]
    text = f"login,{','.join(headings)}\nkit{',hunter2' * len(headings)}\n"
    report = load(text)
    assert reasons(report["leftOut"]).count("looks like a secret") == len(headings)
    assert report["defined"] == [] and "hunter2" not in repr(client.attributes("/kit"))
    load(text, "--map", "Pass=password")
    assert signs_in(client, "kit", "hunter2")


@pytest.mark.parametrize("name", ["passport", "secretary", "shipping", "passwordLastSet"])
def test_a_name_that_only_resembles_a_secrets_is_none(name):
    assert not looks_secret(name)


def test_what_an_import_defines_is_hidden_until_the_reports_command_is_run(load, client, ud):
    text = "login,Salary,Band;hidden\nkit,98765 pounds,top band\n"
    (command,) = load(text)["unhide"]
    assert "98765 pounds" not in seen_by_a_reader(client)
    client.delete("/reader")
    ud(*shlex.split(command)[1:])
    assert load(text, "--update")["unhide"] == []
    seen = seen_by_a_reader(client)
    assert "98765 pounds" in seen and "top band" not in seen


@pytest.mark.parametrize("now", ["{CRYPT}!$6$salt$abc", "{SASL}kit@realm", "*"])
def test_an_update_to_an_unusable_password_ends_the_old_one(load, client, now):
    load(entry("uid=kit", f"userPassword: {ssha('old secret')}"))
    load(entry("uid=kit", "sn: Roe"), "--update")
    load(entry("uid=kit", f"userPassword: {now}"))
    assert signs_in(client, "kit", "old secret")
    report = load(entry("uid=kit", f"userPassword: {now}"), "--update")
    assert "uid=kit,dc=x: any password" in reasons(report["notes"])
    assert not signs_in(client, "kit", "old secret")


def test_a_sites_attribute_is_hidden_by_the_import_that_first_fills_it(load, client, ud):
    ud("schema", "import", SITE_SCHEMA)
    client.create("/", "al", "user", {"Imported-siteLevel": 1})
    text = entry("uid=kit", "siteNick: top band", "siteLevel: 98765")
    (command,) = load(text)["unhide"]
    seen = seen_by_a_reader(client)
    assert "top band" not in seen and "98765" in seen
    client.delete("/reader")
    ud(*shlex.split(command)[1:])
    assert load(text, "--update")["unhide"] == [] and "top band" in seen_by_a_reader(client)


def test_a_row_of_data_is_not_taken_for_the_headings(load, client):
    text = "Vorname,Nachname,Land\nKit,Roe,DE\nLi,Wu,CN\nAl,Poe,FR\n"
    assert "--map" in reasons(load(text, status=1)["problems"])
    assert load(text, "--map", "Vorname=givenName", "--map", "Nachname=sn")["created"] == 3
    assert load("Exported,today\nlogin,mail\nkit,kit@x\n")["created"] == 1


@pytest.mark.parametrize("heading", ["Employment status", "Employee Status"])
def test_an_hr_systems_status_disables_those_who_have_left(load, client, heading):
    load(f"login,{heading}\nkit,Terminated\nal,Part-time\n")
    assert client.attributes("/kit")["Std-disabled"] == [True]
    assert "Std-disabled" not in (al := client.attributes("/al")) and "Part-time" in repr(al)
    load(f"login,{heading}\nkit,Active\nal,Inactive\n", "--update")
    assert "Std-disabled" not in client.attributes("/kit")
    assert client.attributes("/al")["Std-disabled"] == [True]
