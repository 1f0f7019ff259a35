"""The manual's tasks work as they are printed."""

import json
import os
import shutil
from pathlib import Path

import pytest

from benchmarks.data import SUFFIX
from tests.manual.pages import Reader, blocks
from tests.server.certificates import self_signed
from tests.transfer.openldap import loaded_slapd, needs_openldap


@pytest.fixture
def reader(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    for name in {"UD_URL", "UD_TOKEN"} & set(os.environ):
        monkeypatch.delenv(name)
    reader = Reader()
    yield reader
    reader.kill_daemons()


@needs_openldap
def test_the_tour(reader):
    reader.follow("tour.md")


def test_three_nodes_are_set_up_lost_and_recovered(reader, tmp_path):
    self_signed(tmp_path)
    (line,) = blocks("production.md", "ini")
    options = line.split('"')[1].replace("/etc/udd/", "")
    reader.stand_ins["systemctl enable --now udd"] = f"udd --data-dir /var/lib/udd {options} &"
    reader.follow("production.md")
    reader.kill_daemons()
    for machine in "dc1", "dc2", "dc3":
        shutil.rmtree(machine)
    reader.follow("recovery.md")


@needs_openldap
def test_moving_from_openldap(reader, tmp_path):
    Path("old.ldif").write_text(
        f"dn: {SUFFIX}\nobjectClass: domain\ndc: example\n\n"
        f"dn: ou=People,{SUFFIX}\nobjectClass: organizationalUnit\nou: People\n\n"
        f"dn: uid=kit,ou=People,{SUFFIX}\nobjectClass: inetOrgPerson\nuid: kit\ncn: K\nsn: R\n\n"
        f"dn: cn=wiki,{SUFFIX}\nobjectClass: organizationalRole\n"
        "objectClass: simpleSecurityObject\ncn: wiki\nuserPassword: wiki pass\n"
    )
    loaded_slapd(tmp_path / "old", "old.ldif")
    dump = "slapcat -n 1 -l dump.ldif"
    reader.stand_ins[dump] = f"/usr/sbin/{dump} -f old/slapd.conf"
    reader.follow("migrating.md", until="What an import does")


def test_the_hr_feed(reader):
    reader.type("udd new --data-dir ud-data")
    reader.type("udd --data-dir ud-data &")
    reader.follow("hr-feed.md")
    assert json.loads(Path("report.json").read_text())["changes"] == []
    reader.type("ud get '/Sales/Al Poe' Std-disabled")
    reader.expect("true")
    reader.type("ud group members 'On call' --json")
    assert json.loads(reader.printed) == []


@pytest.mark.parametrize("example", ["$ false", "$ ud no-such-command", "$ echo one\ntwo"])
def test_a_failing_command_or_other_output_is_noticed(reader, tmp_path, example):
    (tmp_path / "page.md").write_text(f"```console\n{example}\n```\n")
    with pytest.raises((AssertionError, SystemExit)):
        reader.follow(tmp_path / "page.md")
