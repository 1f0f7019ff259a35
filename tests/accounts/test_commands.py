"""The client's operations and the ``ud`` commands, against real daemons."""

import io
import json
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pyotp
import pytest

import ud_server
from tests.accounts.company import OU
from tests.daemons import Udd, eventually, free_port, new_domain
from tests.manual.pages import blocks
from ud_client import Client
from ud_client.cli import main
from ud_client.cli.commands import credentials
from ud_proto.errors import Unauthorized


@pytest.fixture
def ud(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    for name in ("UD_URL", "UD_TOKEN"):
        monkeypatch.delenv(name, raising=False)

    def run(line, typed="", status=0):
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        try:
            ended = main(shlex.split(line))
        except SystemExit as exit_:
            ended = exit_.code
        printed = capsys.readouterr()
        assert ended == status, printed
        return printed.err if status else printed.out

    return run


@pytest.fixture
def admin(ud, monkeypatch):
    with ud_server.ephemeral() as server, Client(server.url, server.token) as client:
        monkeypatch.setenv("UD_URL", server.url)
        monkeypatch.setenv("UD_TOKEN", server.token)
        ud("create ou /Sales")
        ud(
            "user add '/Sales/Kit Marsh' --login kit --mail kit@example.org --password-stdin",
            "pw heron quilt\r\n",
        )
        ud("group create /oncall")
        yield client


def test_an_admin_delegates_for_eight_hours(ud, admin, monkeypatch, tmp_path):
    ud("user add /Sales/bo --posix --for 3d --set Std-title=Buyer")
    assert "until" in ud("group add oncall kit --for 8h")
    ud("grant write oncall /Sales")
    assert re.search(r"writer +/Sales +/oncall +20\d\d-", ud("why kit /Sales/bo"))
    assert re.search(r"/Sales +writer +/oncall", ud("grants"))
    assert re.search(r"bo +\d{7,} +active until", ud("user"))
    assert "/Sales/Kit Marsh" in ud("group members oncall --effective")

    with monkeypatch.context() as as_kit:
        as_kit.delenv("UD_TOKEN")
        assert "wrong" in ud("login kit", "guess\n", status=1)
        ud("login kit", "pw heron quilt\n")
        assert (tmp_path / "state/ud/logins.json").stat().st_mode & 0o777 == 0o600
        as_kit.delenv("UD_URL")
        assert ud("user groups") == "/oncall\n"
        ud("user disable bo")
        ud("user passwd", "pw heron quilt\nbetter heron quilt\n")
        assert "kit (/Sales/Kit Marsh)" in ud("whoami")
        assert "forbidden" in ud("journal", status=1)
        assert "ud whoami" in ud("tree", status=1)
        assert "no-such-object" in ud("group add oncall kit", status=1)
        ud("logout")
        assert "name a server" in ud("whoami", status=1)

    assert re.search(
        r"/Sales/Kit Marsh +put +/Sales/bo +Std-disabled", ud("audit --actor kit --since 1h")
    )
    assert "member +/Sales/Kit Marsh" in ud("audit /oncall --last 2")
    assert "not a direct member" in ud("group remove oncall bo", status=1)
    assert "ud why" in ud("grant write kit /Sales --remove", status=1)
    ud("group remove oncall kit")
    ud("grant write oncall /Sales --remove")
    assert "has no right" in ud("why kit /Sales/bo") and ud("grants") == ""
    ud("user enable bo")
    ud("user expire bo --until 2001-01-01")
    assert "expired" in ud("user list /Sales")
    ud("user expire bo --never")
    assert "expired" not in ud("user")


def test_keys_are_printed_once_and_revoked(ud, admin):
    with Client(admin.url, ud("key create kit --name ci --for 1d").strip()) as key:
        assert key.whoami().scope == "read"
        (listed,) = json.loads(ud("key list kit --json"))
        assert key.token not in ud("key list kit") and listed["name"] == "ci"
        ud(f"key revoke kit {listed['id']}")
        with pytest.raises(Unauthorized):
            key.whoami()
    assert "name a user" in ud("key create", status=1)
    ud("group create /Acme --handle acme")
    made = admin.request("POST", "/api/accounts/acme/collections", {"slug": "books"})
    confined = json.loads(ud("key create Acme --collection acme/books --json"))
    assert confined["collections"] == [json.loads(made.body)["id"]]
    assert "acme/none" in ud("key create Acme --collection acme/none", status=1)


def test_offboarding_shows_what_goes_and_asks_first(ud, admin):
    ud("group create /Sales/gone")
    for line in ("group add gone kit", "delete /Sales/gone", "grant writer kit /Sales"):
        ud(line)
    ud("key create kit")
    plan = ud("user offboard kit --dry-run")
    for text in ("Would disable", "1 API key", "writer right on /Sales", "/Sales/gone, which is"):
        assert text in plan
    assert "1 API key" in ud("user offboard kit", status=1)
    assert admin.offboard("/Sales/Kit Marsh", dry_run=True).api_keys == 1
    assert ud("user offboard kit --yes") == plan.replace("Would disable", "Disabled").replace(
        "and remove", "and removed"
    )
    assert "disabled" in ud("user list")
    again = json.loads(ud("user offboard kit --yes --json"))
    assert (again["removed"], again["apiKeys"], again["password"]) == ([], 0, False)


def test_names_are_never_guessed(ud, admin):
    ud("user add /kit --login kit2")
    assert "/Sales/Kit Marsh" in ud("user disable KIT")
    ud("group create /Sales/kit")
    assert "/Sales/Kit Marsh, /Sales/kit" in ud("grant admin kit /", status=1)
    for word in ("'*'", "'k*)(uid=*'", "nobody"):
        assert "no user is named" in ud(f"user disable {word}", status=1)
    for line in ("grant admin kit ''", "grant own kit /", "group add oncall kit --for 8"):
        ud(line, status=2)
    assert "no password" in ud("user passwd kit", "\n", status=1)


def test_a_saved_login_goes_only_to_its_server_and_never_turns_into_the_admin(ud, tmp_path):
    with Udd(new_domain(tmp_path / "ud-data")) as node, ud_server.ephemeral() as other:
        ud("user add /kit --password-stdin", "pw heron quilt")
        ud("login kit", "pw heron quilt")
        assert "kit" in ud("whoami") and "admin token" in ud("--data-dir ud-data whoami")
        assert "send a token" in ud(f"--url {other.url} whoami", status=1)
        node.client().set("/kit", "Std-disabled", True)
        assert "ud login" in ud("whoami", status=1)
        ud("logout")
        assert "admin token" in ud("whoami")


def test_printed_links_sign_in_once(ud, tmp_path):
    folder = new_domain(tmp_path / "ud-data")
    with Udd() as throwaway, Udd(folder, "--console-link") as node:
        links = [re.search(r"Console: (\S+)", daemon.output)[1] for daemon in (throwaway, node)]
        for link in (*links, ud("console").strip()):
            url, secret = link.split("/#link=")
            assert node.token not in link and throwaway.token not in link
            with Client(url) as browser:
                replies = [
                    browser.request("POST", "/api/login/link", {"secret": secret}) for _ in "12"
                ]
                assert [reply.status for reply in replies] == [200, 401]
                browser.token = json.loads(replies[0].body)["token"]
                assert browser.whoami().root_admin
    with Udd(folder) as node:
        assert "#link" not in node.output


def test_watch_and_the_audit_go_on_across_a_crash(tmp_path):
    listen = ("--listen", f"127.0.0.1:{free_port()}")
    with Udd(new_domain(tmp_path / "a"), *listen) as node, ThreadPoolExecutor(1) as pool:
        changes = node.client().watch(node.client().changes("now").next, outage_s=60)
        waiting = pool.submit(next, changes)
        node.client().create("/", "first", OU)
        first = waiting.result(60)
        node.client().request("POST", "/api/storage/rotate")
        eventually(lambda: all(file["generation"] > 1 for file in storage(node)["files"]))
        waiting = pool.submit(next, changes)
        node.kill()
        node.start().client().delete("/first")
        assert [first.kind, waiting.result(60).kind] == ["created", "deleted"]
        assert [e.action for e in node.client().audit(object=first.id)] == ["delete", "create"]
        options = ["--data-dir", node.data_dir, "--json", "--since", first.cursor, "--count", "1"]
        command = [sys.executable, "-m", "ud_client", "watch", *options]
        printed = subprocess.run(command, capture_output=True, timeout=60, check=True).stdout
        assert json.loads(printed)["kind"] == "deleted"


def storage(node):
    return json.loads(node.client().request("GET", "/api/storage").body)


def test_paged_iterators_give_everything(admin):
    users = [admin.create("/Sales", f"u{n}", "user", {"Std-manager": "/oncall"}) for n in range(5)]
    admin.add("/oncall", "member", users)
    guids = sorted(user.id for user in users)
    assert list(admin.iter_children("/Sales", page_size=2)) == admin.children("/Sales")
    assert [v.value for v in admin.iter_values("/oncall", "member", page_size=2)] == guids
    assert [r.id for r in admin.referenced_by("/oncall", page_size=2)] == guids
    admin.delete("/Sales")
    assert list(admin.iter_morgue(page_size=2)) == admin.morgue() != []


def test_the_manuals_commands_run(ud, monkeypatch):
    with ud_server.ephemeral() as server:
        monkeypatch.setenv("UD_URL", server.url)
        monkeypatch.setenv("UD_TOKEN", server.token)
        printed = [ud(line[3:]) for line in blocks("access.md", "sh")[0].splitlines()]
    assert "/Support/Kit Marsh is writer on /Support" in "".join(printed)


def test_the_signing_in_page_runs_as_printed(ud, admin):
    admin.delete("/Sales/Kit Marsh")
    printed = [
        ud(line.removeprefix("ud ")) for line in blocks("signing-in.md", "sh")[0].splitlines()
    ]
    assert re.search(r"lockout +10\n.*/admins.*min-length +16", printed[-2], re.S)
    assert "Invited until" in printed[-1]
    ud("policy unset all --group admins")
    assert "/admins" not in ud("policy")
    assert "name a rule" in ud("policy set", status=1)


def test_a_refused_password_leaves_no_user_in_the_way(ud, admin):
    assert "12 characters" in ud("user add /bo --password-stdin", "short", status=1)
    ud("user add /bo --password-stdin --starts 2099-01-01", "plum tractor vinyl")
    assert "not started until" in ud("user list")
    ud("user start bo --now")
    ud("login bo", "plum tractor vinyl")


def test_a_colleague_is_invited_and_adds_a_second_factor(ud, admin, monkeypatch):
    link = ud("user invite kit").strip()
    ud("policy set --second-factor")
    with monkeypatch.context() as as_kit:
        as_kit.delenv("UD_TOKEN")
        as_kit.delenv("UD_URL")
        assert "ud login kit" in ud(f"user accept {link}", "plum tractor vinyl")
        ud(f"--url {admin.url} login kit", "plum tractor vinyl")
        assert "enrolment-required" in ud("user list", status=1)
        assert "on the next line" in ud("user passwd", "only heron quilt", status=1)

        offers = []
        as_kit.setattr(credentials, "_show_offer", lambda _, offer: offers.append(offer))
        as_kit.setattr(credentials, "read_code", lambda: pyotp.parse_uri(offers[0].uri).now())
        codes = ud("user totp", "plum tractor vinyl").split()
        assert "needs a code" in ud("login kit", "plum tractor vinyl", status=1)
        ud("login kit", f"plum tractor vinyl\n{codes[0]}")
        ud(f"login kit --code {codes[1]}", "plum tractor vinyl")
        assert "Recovery codes left: 8" in ud("user status")
        assert len(ud("user recovery-codes", "plum tractor vinyl").split()) == 10
    ud("user clear-factors kit")
    assert "TOTP: no" in ud("user status kit")


def test_status_says_what_keeps_an_account_out(ud, admin):
    assert "The account" not in ud("user status kit")
    ud("user start kit --at 2999-01-01T00:00Z")
    ud("user expire kit --until 2998-01-01T00:00Z")
    ud("user disable kit")
    assert ud("user status kit").splitlines()[:3] == [
        "The account is disabled",
        "The account does not start until 2999-01-01T00:00:00Z",
        "The account expires at 2998-01-01T00:00:00Z",
    ]
    ud("user enable kit")
    ud("policy set --max-age 1d")
    for name in ("Std-accountStarts", "Std-accountExpires", "Std-passwordChanged"):
        admin.set("/Sales/Kit Marsh", name, "2020-01-01T00:00:00Z")
    assert ud("user status kit").splitlines()[:3] == [
        "The account expired at 2020-01-01T00:00:00Z",
        "Password: set 2020-01-01T00:00:00Z",
        "The password expired at 2020-01-02T00:00:00Z",
    ]


def test_writes_take_an_alias_even_from_a_user_with_no_grant(ud, admin, monkeypatch):
    ud("create user /Al mail=al@example.org email=al@example.com")
    assert sorted(ud("get /Al email").split()) == ["al@example.com", "al@example.org"]
    ud("user add /bo --posix --set loginShell=/bin/zsh")
    assert ud("get /bo Std-loginShell") == "/bin/zsh\n"
    assert "unknown-attribute" in ud("set /bo titel Chief", status=1)
    assert "unknown-attribute" in ud("schema hide titel", status=1)

    ud("schema self-service telephoneNumber")
    monkeypatch.delenv("UD_TOKEN")
    ud("login kit", "pw heron quilt")
    ud("set '/Sales/Kit Marsh' telephoneNumber 1 2")
    ud("add '/Sales/Kit Marsh' telephoneNumber 3")
    ud("remove '/Sales/Kit Marsh' telephoneNumber 1")
    assert sorted(admin.attributes("/Sales/Kit Marsh")["Std-telephoneNumber"]) == ["2", "3"]
