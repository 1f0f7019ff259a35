"""A write that takes access away beats those made meanwhile, however it is sent."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.accounts.company import SSH_KEY
from tests.conformance.in_process import client_of
from tests.core.harness import DAY, refusal
from tests.ldap import wire
from tests.ldap.company import PASSWORD, SUFFIX
from tests.replication.harness import YEAR, Replica
from tests.transfer.files import ssha
from ud_client.transfer import Options, plan_import, send_plan
from ud_proto.auth.account_values import write_value
from ud_proto.auth.passwords import write_password
from ud_proto.directory.birth import create_domain, first_store
from ud_proto.directory.transaction import Transaction
from ud_proto.ldap import ber
from ud_proto.merge import tick
from ud_proto.schema.sign_in import PASSKEY
from ud_proto.testing.disk import Disk

DISABLED, ENDS, SSH = "Std-disabled", "Std-accountExpires", "Std-sshPublicKey"
KIT, TEAM = f"CN=kit,{SUFFIX}", f"CN=team,{SUFFIX}"
MACHINE_KEY = "x25519:" + "ab" * 32
CLOCK_ERRORS = [0, YEAR, -YEAR]


def year(number):
    return f"{number}-01-01T00:00:00Z"


def until(guid, number):
    return {"value": guid, "meta": {"expiry": [year(number)]}}


def pair(domain):
    a, b = domain.replicas(2)
    a.create("/kit")
    a.create("/team", "group")
    a.create("/box", "computer")
    domain.meet()
    return a, b


def password(node):
    return node.store.entries[node.id("/kit")].value(node.store.ids["Std-password"])


def change_own_password(node, hashed):
    kit = node.store.entries[node.id("/kit")]
    node.fleet.wait(1)
    with node.node.bookkeeping(node.machine.now, actor=kit.id) as tx:
        write_password(tx, kit, hashed)


def alarms(*nodes):
    return {kind for node in nodes for kind in node.alarms()}


def client(node):
    return client_of(lambda request: node.machine.api.answer(request, node.machine.now))


def batch(node, **operation):
    node.call("POST", "batch", {"operations": [operation]})


def load(node, text, **options):
    importer = client(node)
    plan = plan_import(importer, text.encode(), Options(**options))
    send_plan(importer, plan)
    return plan.report


def load_change(node, dn, kind, attribute, *values):
    lines = [f"dn: {dn}", "changetype: modify", f"{kind}: {attribute}"]
    report = load(node, "\n".join([*lines, *(f"{attribute}: {value}" for value in values), ""]))
    assert not report.changed


def ldap(node, dn, *changes):
    """Each change is a kind, an attribute and its values. Returns the result code."""
    admin = node.create("/admin", Std_password=ssha(PASSWORD))
    node.edit("/", "Std-admins", add=[admin])
    line = wire.Line(node.machine)
    assert wire.codes(line.ask(wire.bind(f"cn=admin,{SUFFIX}", PASSWORD))) == [0]
    encoded = (
        ber.sequence(
            ber.count(("add", "delete", "replace").index(kind), 0x0A),
            ber.sequence(ber.text(name), ber.element(0x31, b"".join(map(ber.text, values)))),
        )
        for kind, name, *values in changes
    )
    (code,) = wire.codes(line.ask(wire.message(2, 0x66, ber.text(dn), ber.sequence(*encoded))))
    return code


SECOND_DISABLES = {
    "put": lambda b: b.put("/kit", DISABLED, "true"),
    "edit": lambda b: b.edit("/kit", DISABLED, add=["true"]),
    "batch": lambda b: batch(
        b, op="put", id="/kit", attribute=DISABLED, values=[{"value": "TRUE"}]
    ),
    "client": lambda b: client(b).set("/kit", DISABLED, True),
    "ldap-replace": lambda b: ldap(b, KIT, ("replace", DISABLED, "TRUE")),
    "ldap-add": lambda b: ldap(b, KIT, ("add", DISABLED, "TRUE")),
    "import-change": lambda b: load_change(b, KIT, "replace", DISABLED, "TRUE"),
    "import-entry": lambda b: load(b, f"dn: {KIT}\nobjectClass: user\nnsAccountLock: true\n"),
}


@pytest.mark.parametrize("way", SECOND_DISABLES)
def test_a_second_disable_beats_an_enable(domain, way):
    a, b = pair(domain)
    a.put("/kit", DISABLED, "true")
    domain.meet()
    SECOND_DISABLES[way](b)
    domain.wait(60)
    a.put("/kit", DISABLED, "false")
    domain.converge()
    assert a.values("/kit", DISABLED) == ["true"]
    assert a.journal("write-discarded") + b.journal("write-discarded")
    assert not alarms(a, b)


REMOVALS = {
    "edit": lambda b: b.edit("/team", "member", remove=[b.id("/kit")]),
    "batch": lambda b: batch(b, op="edit", id="/team", attribute="member", remove=[b.id("/kit")]),
    "client": lambda b: client(b).remove("/team", "member", "/kit"),
    "ldap": lambda b: ldap(b, TEAM, ("delete", "member", KIT)),
    "ldap-memberUid": lambda b: ldap(b, TEAM, ("delete", "memberUid", "kit")),
    "import": lambda b: load_change(b, TEAM, "delete", "member", KIT),
}
CLEARINGS = {
    "put": lambda b: b.put("/team", "member", []),
    "put-another": lambda b: b.put("/team", "member", b.id("/box")),
    "ldap-replace": lambda b: ldap(b, TEAM, ("replace", "member")),
    "ldap-delete-all": lambda b: ldap(b, TEAM, ("delete", "member")),
    "import-replace": lambda b: load_change(b, TEAM, "replace", "member"),
    "import-delete-all": lambda b: load_change(b, TEAM, "delete", "member"),
}


@pytest.mark.parametrize("way", REMOVALS | CLEARINGS)
def test_removing_a_member_that_has_not_arrived(domain, way):
    a, b = pair(domain)
    kit = a.id("/kit")
    a.put(kit, "Std-uid", "kit")
    if way in CLEARINGS:
        a.edit("/team", "member", add=[kit])
        a.edit("/team", "member", remove=[kit])
    domain.meet()
    a.edit("/team", "member", add=[kit])
    (REMOVALS | CLEARINGS)[way](b)
    a.edit("/team", "member", add=[until(kit, 2040)])
    domain.converge()
    assert kit not in a.values("/team", "member")
    assert not alarms(a, b)


@pytest.mark.parametrize("error_s", CLOCK_ERRORS)
@pytest.mark.parametrize("arrived", [False, True])
@pytest.mark.parametrize(
    ("holder", "attribute", "value"),
    [
        ("/team", "member", None),
        *(("/", f"Std-{role}", None) for role in ("readers", "passwordResetters", "admins")),
        ("/team", "Std-writers", None),
        ("/kit", SSH, SSH_KEY),
        ("/box", "machineKey", MACHINE_KEY),
    ],
)
def test_a_removal_wins_whatever_the_clocks_say(domain, holder, attribute, value, arrived, error_s):
    a, b = pair(domain)
    kit = a.id("/kit")
    a.set_clock(error_s)
    a.edit(holder, attribute, add=[value or kit])
    if arrived:
        domain.meet()
    b.edit(holder, attribute, remove=[value or kit])
    for number in () if value else (2040, 2041):
        a.edit(holder, attribute, add=[until(kit, number)])
    domain.converge()
    assert a.values(holder, attribute) == []
    a.edit(holder, attribute, add=[value or kit])
    domain.converge()
    assert b.values(holder, attribute) == [value or kit]
    assert not alarms(a, b)


@pytest.mark.parametrize(
    "remove",
    [
        lambda b: ldap(b, KIT, ("delete", "sshPublicKey", SSH_KEY)),
        lambda b: load_change(b, KIT, "delete", "sshPublicKey", SSH_KEY),
    ],
)
def test_removing_an_ssh_key_that_has_not_arrived(domain, remove):
    a, b = pair(domain)
    a.put("/kit", SSH, SSH_KEY)
    assert remove(b) in (None, 16)
    domain.converge()
    assert a.values("/kit", SSH) == []


def test_an_ldap_modify_that_fails_after_a_write_records_nothing(domain):
    _, b = pair(domain)
    before = b.get("/team")
    assert ldap(b, TEAM, ("add", "description", "x"), ("delete", "member", KIT)) == 16
    assert b.get("/team") == before


def test_revoking_a_key_that_has_not_arrived(domain):
    a, b = pair(domain)
    keys = f"objects/{a.id('/kit')}/keys"
    key = a.call("POST", keys, {"scope": "read"})
    assert refusal(b.call, "DELETE", f"{keys}/{key['id']}").status == 404
    usn = b.store.state.usn
    assert refusal(b.call, "DELETE", f"{keys}/no-key-is-named-so").status == 404
    assert b.store.state.usn == usn
    domain.converge()
    assert a.call("GET", keys) == []


def test_removing_a_passkey_that_has_not_arrived(domain):
    a, b = pair(domain)
    kit = a.id("/kit")
    with a.node.transaction(a.machine.now) as tx:
        write_value(tx, a.store.entries[kit], PASSKEY, "stored", "its-id")
    assert refusal(b.call, "DELETE", f"objects/{kit}/passkeys/its-id").code == "no-such-object"
    domain.converge()
    assert a.store.entries[kit].values(a.store.ids[PASSKEY]) == []


@pytest.mark.parametrize(("held", "given"), [(None, 2030), (2035, 2030), (2030, 2030)])
def test_an_end_date_beats_extensions(domain, held, given):
    a, b = pair(domain)
    a.put("/kit", ENDS, [year(held)] if held else [])
    domain.meet()
    b.put("/kit", ENDS, year(given))
    for number in (2040, 2041) if held else ():
        a.put("/kit", ENDS, year(number))
    a.put("/kit", ENDS, [])
    domain.converge()
    assert [text[:4] for text in a.values("/kit", ENDS)] == [str(given)]
    assert not alarms(a, b)


@pytest.mark.parametrize(("first", "second", "alarm"), [(2030, 2031, True), (2031, 2030, False)])
def test_an_end_date_that_loses_to_a_later_one_is_an_alarm(domain, first, second, alarm):
    a, b = pair(domain)
    a.put("/kit", ENDS, year(first))
    b.put("/kit", ENDS, year(second))
    domain.converge()
    assert alarms(a, b) == ({"revocation-discarded"} if alarm else set())


@pytest.mark.parametrize("path", ["/kit", "/team", "/box"])
def test_a_second_delete_beats_a_restore(domain, path):
    a, b = pair(domain)
    guid = a.id(path)
    a.delete(guid)
    domain.meet()
    assert refusal(b.delete, guid).code == "already-deleted"
    a.restore(guid)
    domain.converge()
    assert a.get(guid)["stage"] == "deleted"
    a.restore(guid)
    domain.converge()
    assert b.get(guid)["stage"] == "alive"


def test_a_later_delete_beats_a_delete_and_its_restore_and_an_earlier_is_an_alarm(domain):
    a, b = pair(domain)
    kit, team = a.id("/kit"), a.id("/team")
    b.delete(team)
    for guid in kit, team:
        a.delete(guid)
        a.restore(guid)
    b.delete(kit)
    domain.converge()
    assert (a.get(kit)["stage"], a.get(team)["stage"]) == ("deleted", "alive")
    assert alarms(a, b) == {"revocation-discarded"}


@pytest.mark.parametrize("error_s", CLOCK_ERRORS)
@pytest.mark.parametrize("reset", ["new", "old", None])
def test_a_reset_beats_the_thiefs_changes_before_and_after_it(domain, reset, error_s):
    a, b = pair(domain)
    a.set_clock(error_s)
    a.put("/kit", "Std-password", ssha("old"))
    domain.meet()
    change_own_password(a, ssha("before"))
    b.put("/kit", "Std-password", [ssha(reset)] if reset else [])
    for guess in "after", "again":
        change_own_password(a, ssha(guess))
    domain.converge()
    assert password(a) == (reset and ssha(reset))
    assert not alarms(a, b)


@pytest.mark.parametrize(
    "write", [change_own_password, lambda n, h: n.put("/kit", "Std-password", h)]
)
def test_among_equals_the_later_change_wins_even_after_a_clock_a_year_ahead(domain, write):
    a, b = pair(domain)
    a.set_clock(YEAR)
    write(a, ssha("from the future"))
    a.set_clock(0)
    domain.meet()
    for text in "one", "two", "three":
        write(a, ssha(text))
    domain.wait(1)
    write(b, ssha("later"))
    domain.converge()
    assert password(a) == ssha("later")


def test_a_stronger_hash_replaces_a_reset_and_loses_to_the_next(domain):
    a, b = pair(domain)
    a.put("/kit", "Std-uid", "kit")
    a.put("/kit", "Std-password", ssha("old"))
    a.call("POST", "login", {"login": "kit", "password": "old"})
    domain.converge()
    assert password(b).startswith("{ARGON2}") and not alarms(a, b)
    a.put("/kit", "Std-password", ssha("weak"))
    domain.meet()
    b.put("/kit", "Std-password", ssha("reset"))
    a.call("POST", "login", {"login": "kit", "password": "weak"})
    domain.converge()
    assert password(a) == ssha("reset")


def test_an_imported_first_password_is_no_reset(domain):
    a, b = pair(domain)
    a.put("/kit", "Std-password", ssha("reset"))
    b.edit("/kit", "Std-password", add=[ssha("imported")])
    domain.converge()
    assert password(b) == ssha("reset")


@pytest.mark.parametrize(("other", "alarm"), [(2050, True), (2030, False), (None, False)])
def test_a_shortened_expiry_that_loses_access_back_is_an_alarm(domain, other, alarm):
    a, b = pair(domain)
    kit = a.id("/kit")
    a.edit("/team", "member", add=[until(kit, 2040)])
    domain.meet()
    a.edit("/team", "member", add=[until(kit, 2035)])
    b.put("/team", "member", [until(kit, other)] if other else [])
    domain.converge()
    assert alarms(a, b) == ({"revocation-discarded"} if alarm else set())


@pytest.mark.parametrize("error_s", CLOCK_ERRORS)
def test_a_forgotten_removal_beats_no_later_add_and_shields_none(domain, error_s):
    a, b = pair(domain)
    kit, box = a.id("/kit"), a.id("/box")
    a.edit("/team", "member", remove=[kit])
    domain.meet()
    domain.wait(200 * DAY)
    a.gc()
    assert "absent" not in a.attribute("/team", "member")
    b.machine.restart()
    b.set_clock(error_s)
    newcomer = Replica(domain, domain.join(a.machine))
    newcomer.edit("/team", "member", add=[kit, box])
    b.edit("/team", "member", remove=[box])
    domain.converge()
    assert b.values("/team", "member") == [kit]


def test_a_purged_guid_can_be_used_again_while_a_peer_holds_its_tombstone(domain):
    a, b = pair(domain)
    kit = a.id("/kit")
    a.delete(kit)
    domain.meet()
    domain.wait(200 * DAY)
    a.gc()
    a.create_with_guid(kit, "again")
    domain.converge()
    assert b.id("/again") == kit


def test_no_removal_names_what_has_been_shredded(domain):
    a, _ = pair(domain)
    kit = a.id("/kit")
    a.shred(kit)
    a.edit("/team", "member", remove=[kit])
    assert "absent" not in a.attribute("/team", "member")


def test_a_bare_domain_keeps_the_specifications_order(domain):
    domain.founder = domain.start(Disk.holding(first_store(domain.entropy)))
    del domain.machines[0]
    create_domain(domain.founder.node, domain.founder.now, machine_name="bare", bare=True)
    a, b = pair(domain)
    kit, box = a.id("/kit"), a.id("/box")
    a.edit("/team", "member", add=[kit])
    domain.meet()
    a.edit("/team", "member", remove=[kit, box])
    b.edit("/team", "member", add=[until(kit, 2040), box])
    b.delete(box)
    assert refusal(b.delete, box).code == "already-deleted"
    domain.converge()
    assert sorted(a.values("/team", "member")) == sorted([kit, box])
    assert alarms(a, b) == {"removal-discarded"}
    assert a.get(box)["existence"]["version"] == 2
    assert not any(atom.revocation for e in a.store.entries.values() for atom in e.atoms())


@given(st.lists(st.integers(0, 253_402_300_800_000_000), max_size=20))
def test_a_tick_rises_and_fits_the_wire_whatever_the_clock(times_us):
    number = 0
    for at_us in times_us:
        before, number = number, tick(number, at_us)
        assert before < number < 2**62


@pytest.mark.parametrize("heard_of_both", [False, True])
@pytest.mark.parametrize("order", [1, -1])
def test_undoing_one_of_two_equal_revocations_is_an_alarm_unless_both_were_heard_of(
    domain, heard_of_both, order
):
    a, b = pair(domain)
    c = Replica(domain, domain.join())
    a.put("/kit", DISABLED, "true")
    b.put("/kit", DISABLED, "true")
    domain.meet(b, c)
    domain.meet(*[a, c][::order])
    if heard_of_both:
        domain.meet(b, c)
    b.put("/kit", DISABLED, "false")
    domain.meet(*[b, c][::order])
    domain.converge()
    assert a.values("/kit", DISABLED) == ["false"]
    assert alarms(a, b, c) == (set() if heard_of_both else {"revocation-discarded"})


def test_a_delete_or_an_end_date_by_the_released_version_that_loses_is_an_alarm(
    domain, monkeypatch
):
    a, b = pair(domain)
    with monkeypatch.context() as patch:
        patch.setattr(Transaction, "make_revocation", lambda tx, atom: None)
        a.put("/kit", ENDS, year(2040))
        b.put("/kit", ENDS, year(2050))
        box = a.id("/box")
        a.delete("/box")
        b.delete("/box")
        b.call("POST", f"objects/{box}/restore")
    domain.converge()
    assert a.alarms() + b.alarms() == ["revocation-discarded"] * 2


def test_two_stronger_hashes_of_one_reset_password_raise_no_alarm(domain):
    a, b = pair(domain)
    a.put("/kit", "Std-uid", "kit")
    a.put("/kit", "Std-password", ssha(PASSWORD))
    domain.meet()
    for node in a, b:
        node.call("POST", "login", {"login": "kit", "password": PASSWORD})
    assert password(a) != password(b)
    domain.converge()
    assert not alarms(a, b)


@pytest.mark.parametrize("by_hand_first", [True, False])
def test_a_disable_by_hand_outlasts_a_feeds_that_it_had_not_heard_of(domain, by_hand_first):
    def sync(status):
        load(a, f"login,Status\nal,{status}\n", format="csv", sync=True, source="hr")

    a, b = pair(domain)
    sync("active")
    domain.meet()
    steps = [lambda: client(b).set("/al", DISABLED, True), lambda: sync("left")]
    for step in steps if by_hand_first else steps[::-1]:
        a.fleet.wait(1)
        step()
    domain.meet()
    sync("active")
    assert client(a).get("/al").values(DISABLED) == ["true"]
    assert not alarms(a, b)
    client(a).set("/al", DISABLED, False)
    for status in ("left", "active"):
        sync(status)
        domain.meet()
    assert client(b).get("/al").values(DISABLED) != ["true"]
