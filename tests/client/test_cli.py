"""The ``ud`` command against a real server."""

import io
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from ud_client.cli.parsers import command_parser
from ud_client.cli.table import COMMANDS


@pytest.fixture
def sales(ud):
    ud("create", "ou", "/Sales")
    ud("create", "user", "Sales/Kit", "email=a@x", "EMAIL=b@x")
    ud("create", "group", "/Sales/On call", "member=/Sales/Kit")


def type_in(monkeypatch, answer):
    terminal = io.StringIO(answer)
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stdin", terminal)


def test_browsing(ud, sales):
    assert ud("tree", "/Sales") == "/Sales\n├── Kit  (user)\n└── On call  (group)\n"
    assert "Schema" not in ud("tree")
    assert "Schema" in ud("tree", "--all")
    assert [child["name"] for child in ud.json("ls", "/Sales")] == ["Kit", "On call"]
    assert "member  /Sales/Kit\n" in ud("get", "/Sales/On call")
    assert ud("get", "/Sales/Kit", "email") == "a@x\nb@x\n"
    assert "unknown-attribute" in ud("get", "/Sales/Kit", "colour", status=1)
    assert ud.json("get", "/Nobody", status=1)["error"] == "no-such-object"
    assert "serving" in ud("status")
    assert ud.json("journal") == []


def test_editing_values(ud, sales):
    ud("add", "/Sales/On call", "member", "--meta", "expiry=2031-01-01T00:00:00Z", "/Sales/Kit")
    assert "/Sales/Kit  (expiry 2031-01-01T00:00:00Z)" in ud("get", "/Sales/On call")
    ud("remove", "/Sales/Kit", "email", "a@x")
    assert "--clear" in ud("set", "/Sales/Kit", "email", status=1)
    assert ud.json("get", "/Sales/Kit", "email") == ["b@x"]
    ud("set", "/Sales/Kit", "email", "--clear")
    assert ud.json("get", "/Sales/Kit", "email") == []
    ud("set", "/Sales/Kit", "description", "--", "--json")
    assert ud("get", "/Sales/Kit", "description") == "--json\n"


def test_moving(ud, sales):
    assert ud.json("move", "/Sales/Kit", "/Sales/KIT")["path"] == "/Sales/KIT"
    assert "name-in-use" in ud("move", "/Sales/Kit", "/Sales/On call", status=1)
    assert ud.json("move", "/Sales/Kit", "/")["path"] == "/KIT"
    assert ud.json("move", "/Kit", "/Sales", "--name", "Kat")["path"] == "/Sales/Kat"
    assert "no-such-object" in ud("move", "/Sales/Kat", "/Typo/", status=1)


def test_a_tombstone_is_found_and_restored_under_another_name(ud, sales):
    ud("delete", "/Sales", "--yes")
    assert [entry["name"] for entry in ud.json("morgue", "call", "on")] == ["On call"]
    ud("create", "ou", "/Sales")
    assert "another name" in ud("restore", "/Sales", status=1)
    assert ud.json("restore", "/Sales", "--name", "Old sales")["path"] == "/Old sales"


def test_a_subtree_delete_counts_and_asks(ud, sales, monkeypatch):
    assert "--yes" in ud("delete", "/Sales", status=1)
    type_in(monkeypatch, "\n")
    assert "Delete /Sales and the 2 objects under it?" in ud("delete", "/Sales", status=1)
    assert ud.json("morgue") == []
    type_in(monkeypatch, "y\n")
    undo = ud("delete", "/Sales").partition("To undo: ud ")[2]
    assert "/Sales/On call" in ud("morgue")
    assert ud(*undo.split()) == "Restored /Sales and the 2 objects under it\n"


def test_a_shred_counts_tombstones_and_always_asks(ud, sales):
    ud("delete", "/Sales/Kit")
    question = ud("shred", "/Sales", status=1)
    assert "2 live objects and 1 deleted object" in question
    assert "Backups" in question
    assert ud.json("shred", "/Sales/Kit", "--yes")["stage"] == "shredded"
    assert "empty" in ud("shred", "", "--yes", status=2)


def test_an_attribute_is_defined_in_one_command(ud, sales):
    ud("schema", "define", "Acme-badge", "--class", "user", "--multi")
    ud("set", "/Sales/Kit", "Acme-badge", "red", "blue")
    assert "Acme-badge" in ud("schema", "show", "user")
    assert "Acme-badge " not in ud("schema", "show", "group")
    assert "Acme-badgeOnUser" in ud("schema")
    assert "Acme-colour" in ud("schema", "define", "colour", "--class", "user", status=1)


def test_stored_text_cannot_drive_the_terminal(ud, sales):
    text = "\x1b[2J\x9b\u202e\nforged"
    ud("set", "/Sales/Kit", "description", text)
    assert r"\x1b[2J\x9b\u202e\nforged" in ud("get", "/Sales/Kit")
    assert ud.json("get", "/Sales/Kit", "description") == [text]
    assert ud.out.isascii()


def test_a_folder_without_its_daemon_gives_its_token_to_nobody(ud, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as squatter:
        (tmp_path / "url").write_text(f"http://127.0.0.1:{squatter.getsockname()[1]}\n")
        (tmp_path / "admin-token").write_text("secret\n")
        assert "no udd is serving" in ud("--data-dir", tmp_path, "ls", status=1)
        squatter.setblocking(False)
        with pytest.raises(BlockingIOError):
            squatter.accept()


def test_completion_offers_commands_options_and_objects(ud, sales):
    assert ud("--complete", "mor") == "morgue\n"
    assert ud("--complete", "restore", "--su") == "--subtree\n"
    assert ud("--complete", "schema", "define", "A-b", "--class", "us") == "user\n"
    assert ud("--complete", "--json", "set", "/Sales/Kit", "given") == "givenName\n"
    assert ud("--complete", "get", "/Sa") == "/Sales/\n"
    script = ud("completion", "bash") + 'COMP_WORDS=(ud get "/Sales/On\\ c"); COMP_CWORD=2; _ud'
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = ["bash", "-c", script + '; echo "$COMPREPLY"']
    assert (
        subprocess.check_output(command, env=os.environ | {"PATH": path}) == b"/Sales/On\\ call\n"
    )


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help(name):
    assert command_parser(name).format_help().startswith(f"usage: ud {name}")


def test_help_loads_no_library():
    code = (
        "import sys; from ud_client.cli import main; main([]);"
        "assert not {'attrs', 'cattrs', 'h11', 'anyio', 'ud_proto'} & sys.modules.keys()"
    )
    assert "commands:" in subprocess.check_output([sys.executable, "-c", code], text=True)


def test_removing_a_mistyped_value_is_not_reported_as_done(ud, sales):
    assert "nothing was removed" in ud("remove", "/Sales/Kit", "email", "typo@x", status=1)
    assert "Removed 1 value" in ud("remove", "/Sales/Kit", "email", "A@X")
    assert "that it had" in ud("remove", "/Sales/Kit", "email", "typo@x", "b@x")
    assert ud.json("get", "/Sales/Kit", "email") == []


def test_a_bare_name_as_a_reference_is_told_about_paths(ud, sales):
    assert "first slash" in ud("add", "/Sales/On call", "member", "Kit", status=1)


def test_an_export_to_a_mistaken_name(ud, tmp_path):
    assert "no folder" in ud("export", tmp_path / "absent" / "all.ldif", status=1)
    assert "name it .ldif, .csv" in ud("export", tmp_path / "all.xlsx", status=1)
    assert not (tmp_path / "all.xlsx").exists()
