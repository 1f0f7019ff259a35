"""Hidden and self-service attributes: who sees and sets them, and how that is taken away."""

import shutil
import subprocess

import pytest

from tests.accounts.company import HOUR, SSH_KEY, outcome
from tests.core.harness import SCHEMA, refusal
from tests.ldap import wire
from ud_proto.replication import Replicator
from ud_proto.wal import load_snapshot, snapshot_pieces

KIT, HANA, BOSS = "/Sales/kit", "/HR/hana", "/Sales/boss"
READER, WRITER, ADMIN = "/Sales/reader", "/Sales/writer", "/Sales/admin"
KIT_DN = "CN=kit,OU=Sales,dc=ud,dc=internal"
SALARY, PHONE, SSH = "Acme-salary", "Std-telephoneNumber", "Std-sshPublicKey"
PASSWORD = "heron quilt anchor"


@pytest.fixture
def c(c):
    c.add_attribute("salary", "integer", Std_hidden="true")
    c.put(KIT, SALARY, "50000")
    c.put(KIT, PHONE, "555 0100")
    c.create("/Sales/payroll", "group", member=c.id(READER))
    return c


def sees(caller, attribute=SALARY):
    return bool(caller.values(KIT, attribute))


def test_only_admins_of_the_root_see_it_unopened(c):
    assert sees(c) and sees(c.signed_in(BOSS)) and sees(c.with_key(BOSS))
    others = [*map(c.signed_in, (KIT, READER, WRITER, ADMIN)), c.with_key(BOSS, "write")]
    assert not any(map(sees, others))


def test_a_built_in_is_hidden_and_shown_again(c):
    reader = c.signed_in(READER)
    assert c.hide(PHONE, WRITER)["openedTo"] == [{"id": c.id(WRITER), "path": WRITER}]
    assert not sees(reader, PHONE) and sees(c.signed_in(WRITER), PHONE)
    (summary,) = [a for a in reader.call("GET", "schema")["attributes"] if a["name"] == PHONE]
    assert summary["hidden"] and summary["withheld"]
    c.restart()
    assert not sees(c.signed_in(READER), PHONE)
    c.set_rights(PHONE, hidden=False)
    assert sees(c.signed_in(READER), PHONE)
    c.hide(PHONE)
    assert not sees(c.signed_in(WRITER), PHONE)


def test_an_opening_shows_it_only_on_what_can_be_read_and_ends_on_time(c):
    reader = c.signed_in(READER)
    c.hide(SALARY, "/Sales/payroll", hours=1)
    assert sees(reader) and sees(c.with_key(READER, "read"))
    assert outcome(reader.get, HANA) == "no-such-object"
    assert outcome(reader.put, KIT, SALARY, "1") == "forbidden"
    c.wait(HOUR)
    assert not sees(reader)


def test_a_writer_changes_it_only_once_it_is_opened(c):
    writer = c.signed_in(WRITER)
    assert "hidden from you" in refusal(writer.put, KIT, SALARY, []).message
    assert outcome(writer.create, "/Sales/new", Acme_salary="1") == "forbidden"
    c.hide(SALARY, WRITER)
    writer.put(KIT, SALARY, "2")
    assert c.values(KIT, SALARY) == ["2"]


@pytest.mark.parametrize(
    "name", ["Std-uid", "member", "Std-disabled", "Std-admins", "Std-password", "syntax", "expiry"]
)
def test_what_the_directory_works_by_is_neither_hidden_nor_self_service(c, name):
    assert outcome(c.hide, name) == "schema-violation"
    assert outcome(c.set_rights, name, selfService=True) == "schema-violation"
    assert outcome(c.put, c.store.ids[name], "Std-hidden", "true") == "schema-violation"


def test_settings_are_for_admins_of_the_root_and_change_nothing_else(c):
    c.grant("writers", WRITER, "/")
    writer, definition = c.signed_in(WRITER), f"{SCHEMA}/Acme/salary"
    assert outcome(writer.put, definition, "Std-hidden", "false") == "forbidden"
    assert outcome(writer.link, definition, "Std-openedTo", WRITER) == "forbidden"
    assert outcome(c.put, definition, "syntax", "string") == "schema-definition-immutable"
    assert outcome(c.hide, SALARY, "/Sales") == "syntax-violation"
    assert outcome(c.set_rights, PHONE, openTo=[{"value": c.id(KIT)}]) == "bad-request"


def test_a_delegate_cannot_reach_an_opening_through_its_group_or_its_holder(c):
    c.hide(SALARY, "/Sales/payroll")
    admin = c.signed_in(ADMIN)
    assert outcome(admin.join, "/Sales/payroll", ADMIN) == "forbidden"
    assert outcome(admin.key, READER) == "forbidden"
    c.hide(SALARY, ADMIN, hours=1)
    assert outcome(admin.key, READER) == "forbidden"
    c.hide(SALARY, ADMIN)
    assert outcome(admin.key, READER) == "ok"


@pytest.mark.parametrize(
    "take_away",
    [
        lambda c: c.set_rights(SALARY, closeTo=[c.id("/Sales/payroll")]),
        lambda c: c.put("/Sales/payroll", "member", []),
        lambda c: c.delete("/Sales/payroll"),
    ],
)
def test_closing_and_hiding_reach_a_second_node_and_an_open_ldap_connection(c, take_away):
    c.hide(SALARY, "/Sales/payroll")
    c.set_password(READER, PASSWORD)
    other = c.replica()
    reader, line = other.signed_in(READER), wire.Line(other)
    line.ask(wire.bind("reader", PASSWORD))

    def shown():
        return wire.attribute_names(line.ask(wire.search(KIT_DN, attributes=[SALARY, PHONE])))

    assert len(shown()) == 2 and sees(reader)
    take_away(c)
    c.sync(other)
    assert len(shown()) == 1 and not sees(reader)
    c.hide(PHONE)
    c.sync(other)
    assert not shown() and not sees(reader, PHONE)


def test_taking_away_beats_later_writes_on_a_cut_off_node(c):
    c.hide(SALARY, READER)
    c.set_rights(PHONE, selfService=True)
    other = c.replica()
    c.hide(PHONE)
    c.set_rights(SALARY, closeTo=[c.id(READER), c.id(WRITER)])  # the second has yet to be opened
    c.set_rights(PHONE, selfService=False)
    other.wait(60)
    other.hide(SALARY, READER, WRITER, hours=1)
    other.put(other.store.ids[PHONE], "Std-selfService", [])
    other.set_rights(PHONE, selfService=True)
    other.set_rights(PHONE, hidden=False)
    c.sync(other)
    for node in (c, other):
        assert not sees(node.signed_in(READER)) and not sees(node.signed_in(WRITER))
        assert not sees(node.signed_in(READER), PHONE)
        assert outcome(node.signed_in(KIT).put, KIT, PHONE, "1") == "forbidden"


def test_no_part_of_a_pull_shows_a_value_ahead_of_what_hides_it(c):
    c.hide(SALARY, READER)
    other = c.replica()

    def take_away():
        c.hide(PHONE)
        c.hide("Acme-bonus")
        c.set_rights(SALARY, closeTo=[c.id(READER)])

    c.add_attribute("bonus", Std_hidden="true")
    take_away()
    for name in (SALARY, PHONE, "Acme-bonus"):
        c.put(KIT, name, "987654321")
    c.put(KIT, "displayName", "arrived")
    c.put(HANA, "displayName", "later")
    take_away()  # which moves each setting behind the values
    ends = [
        Replicator(side.node, side.now, max_chunk_bytes=1).open(peer.node.machine_id, side.now)
        for side, peer in ((c, other), (other, c))
    ]
    reader, midway = other.signed_in(READER), False
    for _ in range(600):
        for sender, receiver in (ends, ends[::-1]):
            if message := sender.poll_message(c.now):
                receiver.handle_message(message, c.now)
                for target in (f"objects/{c.id(KIT)}", "search"):
                    assert b"987654321" not in reader.send("GET", target).body
                midway |= sees(other, "displayName") and not other.values(HANA, "displayName")
    assert midway and other.values(HANA, "displayName")


@pytest.mark.parametrize("restarts", [False, True])
def test_a_late_change_moves_the_modify_timestamp_and_a_hidden_one_only_for_some(c, restarts):
    other = c.replica()

    def modified(caller):
        (hit,) = caller.call("GET", "search?filter=(uid=kit)&attributes=modifyTimestamp")["objects"]
        return hit["attributes"]["modifyTimestamp"]

    arrivals = []
    for name in ("displayName", SALARY):
        c.put(KIT, name, "1")
        other.wait(60)
        c.sync(other)
        arrivals.append([other.in_hours(0)])
    if restarts:
        other.boot(load_snapshot(b"".join(snapshot_pieces(other.store, 1)), 1))
    assert [modified(other.signed_in(READER)), modified(other)] == arrivals


def test_a_value_whose_definition_is_gone_stays_hidden(c):
    c.add_attribute("bonus", Std_hidden="true")
    other = c.replica()
    other.put(KIT, "Acme-bonus", "987654321")
    for name in ("bonusOn", "bonusFacet", "bonus"):
        c.delete(f"{SCHEMA}/Acme/{name}")
    c.sync(other)
    target = f"objects/{c.id(KIT)}"
    assert b"987654321" in c.send("GET", target).body
    assert b"987654321" not in c.signed_in(READER).send("GET", target).body


def test_users_set_their_own_ssh_keys_and_nothing_else(c):
    kit = c.signed_in(KIT)
    kit.put(KIT, SSH, SSH_KEY)
    assert outcome(kit.put, KIT, PHONE, "1") == "forbidden"
    assert outcome(c.signed_in(READER).put, KIT, SSH, []) == "forbidden"
    lesser = (
        c.with_key(KIT, "read"),
        c.with_key(KIT, "write"),
        c.with_key(KIT, expiry=c.in_hours(1)),
    )
    assert {outcome(key.put, KIT, SSH, []) for key in lesser} == {"forbidden"}
    c.with_key(KIT).edit(KIT, SSH, remove=[SSH_KEY])
    assert c.values(KIT, SSH) == []


def test_a_hidden_self_service_attribute_is_its_own_users_alone(c):
    c.grant("readers", KIT, "/")
    c.put(HANA, PHONE, "555 0100")
    c.set_rights(PHONE, hidden=True, selfService=True)
    kit = c.signed_in(KIT)
    found = kit.call("GET", "search?filter=(telephoneNumber=5550100)")["objects"]
    assert [hit["path"] for hit in found] == [KIT]
    c.with_key(KIT, "write").put(KIT, PHONE, "1")
    assert outcome(c.with_key(KIT, "read").put, KIT, PHONE, "2") == "forbidden"
    assert kit.values(KIT, PHONE) == ["1"] and kit.values(HANA, PHONE) == []


def test_ending_self_service_reaches_a_second_node_and_an_open_ldap_connection(c):
    c.set_password(KIT, PASSWORD)
    other = c.replica()
    line = wire.Line(other)
    change = wire.replace(KIT_DN, "sshPublicKey", SSH_KEY)
    assert wire.codes(line.ask(wire.bind("kit", PASSWORD) + change)) == [0, 0]
    c.set_rights(SSH, selfService=False)
    c.sync(other)
    assert wire.codes(line.ask(change)) == [50]


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs openssh-client")
@pytest.mark.parametrize("kind", ["ed25519", "ecdsa", "rsa"])
def test_what_ssh_keygen_makes_is_taken_but_for_the_private_key(c, kind, tmp_path):
    def keygen(*arguments):
        return subprocess.check_output(["ssh-keygen", "-q", *arguments], cwd=tmp_path, text=True)

    keygen("-t", kind, "-N", "", "-C", "Zoë's laptop", "-f", "id")
    keygen("-s", "id", "-I", "kit", "id.pub")
    public, private = (tmp_path / "id.pub").read_text(), (tmp_path / "id").read_text()
    options = 'no-pty,command="echo \\"a b\\"" '
    certificate = (tmp_path / "id-cert.pub").read_text()
    c.put(KIT, SSH, [public, public.strip() + "\r\n", options + public, certificate])
    for text in (private, private.replace("\n", " "), public + private):
        message = refusal(c.put, KIT, SSH, text).message
        assert "private key" in message and private.split("\n")[2] not in message
    assert "ssh-keygen -i" in refusal(c.put, KIT, SSH, keygen("-e", "-f", "id.pub")).message
    for text in (public[:60], public + public, "# " + public, "".join(private.split("\n")[1:-2])):
        assert outcome(c.put, KIT, SSH, text) == "syntax-violation"


def test_a_security_keys_public_key_is_taken(c):
    blob = (
        "AAAAGnNrLXNzaC1lZDI1NTE5QG9wZW5zc2guY29tAAAAIEMyAuKNWQXMY3GRsi6lKyA/6qIxLHEFspGvoi3AWh8Y"
        "AAAABHNzaDo="
    )
    assert outcome(c.put, KIT, SSH, f"sk-ssh-ed25519@openssh.com {blob} kit") == "ok"


def test_a_refusal_says_what_is_wrong_and_whom_to_ask_as_far_as_the_caller_can_read(c):
    writer = c.signed_in(WRITER)
    assert refusal(writer.key, ADMIN).message == (
        "/Sales/admin has the admin right on /Sales and you do not, so you cannot make this "
        "change to it. Ask an admin of the whole directory."
    )
    assert refusal(writer.key, BOSS).message == (
        "this change affects a user or a group that has rights which you do not have. "
        "Ask an admin of the whole directory."
    )
    c.grant("readers", WRITER, "/")
    message = refusal(writer.key, BOSS).message
    assert "admin right on / and" in message and message.endswith("directory: /Groups/bosses.")
    c.grant("admins", WRITER, "/Sales", hours=1)
    assert "yours ends sooner" in refusal(writer.key, ADMIN).message
    assert "key with the admin scope" in refusal(c.with_key(BOSS, "write").key, ADMIN).message
