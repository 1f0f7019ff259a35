"""The connection as a machine, with no socket."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.core.harness import Directory, refusal
from tests.ldap import wire
from tests.ldap.company import PASSWORD, SUFFIX
from tests.ldap.wire import Line, attribute_names, codes, responses
from ud_proto.directory.placement import place
from ud_proto.ldap import ber
from ud_proto.ldap.session import Tls
from ud_proto.mapping.net_changes import ModificationKind
from ud_proto.merge import EXISTENCE, PLACEMENT, placement_value
from ud_proto.steps import PAUSE
from ud_proto.store.effects import Change

KIT = f"cn=kit,{SUFFIX}"
BIND = wire.bind(KIT, PASSWORD)


def with_kit():
    directory = Directory()
    kit = directory.create("/kit", Std_uidNumber="7")
    directory.call("PUT", f"objects/{kit}/password", {"password": PASSWORD})
    directory.edit("/", "Std-admins", add=[kit])
    return directory


def bound(directory):
    line = Line(directory)
    assert codes(line.ask(BIND)) == [0]
    return line


def crowd(directory, size):
    operations = [
        {"op": "create", "parent": "/", "name": f"u{n}", "class": "user"} for n in range(size)
    ]
    batches = (operations[start : start + 1000] for start in range(0, size, 1000))
    return [
        r["id"]
        for some in batches
        for r in directory.call("POST", "batch", {"operations": some})["results"]
    ]


@pytest.fixture(scope="module")
def shared():
    return with_kit()


@pytest.fixture(scope="module")
def crowded():
    directory = with_kit()
    directory.create("/everyone", "group", member=crowd(directory, 2500))
    return directory


def test_off_loopback_a_password_needs_tls(shared):
    line = Line(shared, loopback=False, tls=Tls.OFFERED)
    assert codes(line.ask(BIND + wire.bind("", ""))) == [13, 0]
    assert codes(line.ask(wire.start_tls())) == [0]
    assert codes(line.ask(BIND + wire.start_tls())) == [0, 1]


def test_clear_text_behind_start_tls_ends_the_connection(shared):
    line = Line(shared, loopback=False, tls=Tls.OFFERED)
    assert codes(line.ask(wire.start_tls() + BIND)) == [2] and line.closed


def test_a_node_that_is_still_joining_says_so():
    directory = with_kit()
    line = bound(directory)
    directory.store.state.joined = False
    assert codes(line.ask(wire.search(SUFFIX) + BIND + wire.search("", scope=0))) == [52, 52, 52]


@pytest.mark.parametrize("ending", ["disable", "expire", "delete", "reset"])
def test_a_bound_connection_is_checked_on_each_operation(ending):
    directory = with_kit()
    directory.put("/kit", "Std-accountExpires", "2027-01-16T00:00:00Z")
    line, kit = bound(directory), directory.id("/kit")
    assert codes(line.ask(wire.search(KIT))) == [0]
    {
        "disable": lambda: directory.put(kit, "Std-disabled", "true"),
        "expire": lambda: directory.wait(86_400),
        "delete": lambda: directory.delete(kit),
        "reset": lambda: directory.call(
            "PUT", f"objects/{kit}/password", {"password": "new heron quilt"}
        ),
    }[ending]()
    assert codes(line.ask(wire.search(KIT) + wire.replace(KIT, "sn", "a"))) == [49, 49]


def arrive(directory, guid, attribute, value, age_us):
    """As replication would bring it: stamped elsewhere, some time ago, and not checked."""
    entry = directory.store.entries[guid]
    with directory.node.bookkeeping(directory.now) as tx:
        atom = tx.value_atom(tx.store.schema.attribute_named(attribute), None, value, None, None)
        atom.at_us -= age_us
        tx.write_change(Change(guid, entry.class_id, False, entry.created_us, [atom]))


def test_the_modify_timestamp_is_the_arrival_on_this_node():
    directory = with_kit()
    directory.wait(86_400)
    arrive(directory, directory.id("/kit"), "surname", "Late", age_us=86_000_000_000)
    since = ber.element(0xA5, ber.text("modifyTimestamp") + ber.text("20270116080000.0Z"))
    assert attribute_names(bound(directory).ask(wire.search(SUFFIX, since, ["sn"]))) == ["sn"]


def test_the_later_claim_to_a_posix_id_is_withheld():
    directory = with_kit()
    directory.wait(1)
    arrive(directory, directory.create("/rival"), "Std-uidNumber", "7", age_us=0)
    line, seven = bound(directory), ber.element(0xA3, ber.text("uidNumber") + ber.text("7"))
    assert attribute_names(line.ask(wire.search(SUFFIX, seven))) == [
        "objectClass",
        "uidNumber",
        "cn",
    ]
    assert attribute_names(line.ask(wire.search(f"cn=rival,{SUFFIX}"))) == ["objectClass", "cn"]


def test_nobody_binds_while_a_merge_leaves_two_users_with_one_login():
    directory = with_kit()
    directory.put("/kit", "Std-uid", "kit")
    arrive(directory, directory.create("/rival"), "Std-uid", "KIT", age_us=0)
    assert codes(Line(directory).ask(BIND + wire.bind("kit", PASSWORD))) == [49, 49]
    directory.put("/rival", "Std-uid", "rival")
    assert codes(Line(directory).ask(BIND)) == [0]


def start_long_search(directory, **options):
    line = bound(directory)
    line.ask(wire.search(KIT))
    line.connection.handle_bytes(wire.search(SUFFIX, number=9, **options))
    data, step = line.connection.advance(directory.now)
    assert step is PAUSE and data and not codes(data)
    return line


def test_abandon_stops_a_search_and_spares_what_waits_behind_it(crowded):
    line = start_long_search(crowded)
    answer = line.ask(wire.search(KIT, number=10) + wire.message(11, 0x50, b"\x09"))
    assert [number for number, _, _ in responses(answer)] == [10, 10]


def test_a_search_ends_at_its_time_limit(crowded):
    line = start_long_search(crowded, time_limit_s=1)
    crowded.wait(2)
    assert codes(line.ask(b"")) == [3]


def test_a_search_does_not_outlast_its_grant(crowded):
    line, kit = start_long_search(crowded), crowded.id("/kit")
    crowded.edit("/", "Std-admins", remove=[kit])
    answer = line.ask(b"")
    crowded.edit("/", "Std-admins", add=[kit])
    assert len(responses(answer)) == 1 and codes(answer) == [32]


def test_a_large_group_is_encoded_in_slices_while_it_changes(crowded):
    line = bound(crowded)
    line.connection.handle_bytes(
        wire.search(f"cn=everyone,{SUFFIX}", attributes=["member"], scope=0)
    )
    assert line.connection.advance(crowded.now) == (b"", PAUSE)
    crowded.edit("/everyone", "member", add=[crowded.id("/kit")])
    assert line.ask(b"").count(b"CN=u") == 2500


@given(st.lists(st.integers(1, 40), min_size=1))
def test_requests_may_arrive_in_any_pieces(shared, sizes):
    stream = wire.search("", attributes=["a" * 200, "+"], scope=0) * 20 + wire.search(SUFFIX)
    line, answer, position = Line(shared), b"", 0
    for size in sizes:
        answer += line.ask(stream[position : position + size * size])
        position += size * size
    assert answer + line.ask(stream[position:]) == Line(shared).ask(stream)


@pytest.mark.parametrize(
    "junk",
    [
        b"GET / HTTP/1.1\r\n",
        b"\x30\x80",
        b"\x30\x84\x7f\xff\xff\xff",
        b"\x30\x83\x01\x00\x01",
        b"\x30\x03\x02\x01\x01",
        wire.message(1, 0x7F),
        wire.message(1, 0x63, b"\x04\x05"),
    ],
)
def test_what_is_not_ldap_gets_a_notice_and_nothing_more(shared, junk):
    line = Line(shared)
    ((number, tag, fields),) = responses(line.ask(junk))
    assert (number, tag, fields[0][1]) == (0, 0x78, b"\2") and line.closed
    assert line.ask(BIND) == b""


def test_requests_that_are_only_unsupported_leave_the_connection_open(shared):
    deep = wire.EVERYTHING
    for _ in range(2000):
        deep = ber.element(0xA2, deep)
    requests = (
        wire.message(1, 0x60, ber.count(2), ber.text(""), ber.text("", 0x80)),
        wire.message(1, 0x60, ber.count(3), ber.text(""), ber.element(0xA3, ber.text("PLAIN"))),
        wire.message(1, 0x77, ber.text("1.2.3", 0x80)),
        wire.search("", deep),
        wire.search("", scope=7),
        wire.search("", attributes=["a" * 100] * 400),
    )
    line = Line(shared)
    assert codes(line.ask(b"".join(requests))) == [2, 7, 2, 11, 2, 11] and not line.closed


def without_grants():
    directory = with_kit()
    directory.put("/", "Std-admins", [])
    return directory


def test_a_group_known_only_by_name_answers_for_any_attribute():
    directory = without_grants()
    directory.create("/staff", "group", member=directory.id("/kit"), description="hidden")
    asked = ("cn", "description", "member", "Std-rdnType", "Std-objectClass")
    answer = bound(directory).ask(wire.search(f"cn=staff,{SUFFIX}", attributes=asked))
    assert codes(answer) == [0] and attribute_names(answer) == ["cn"]


@pytest.mark.parametrize("tag", [0x4A, 0x68], ids=["delete", "add"])
def test_a_refused_write_tells_nothing_of_hidden_children(tag):
    directory = without_grants()
    person = ber.sequence(ber.text("objectClass"), ber.element(0x31, ber.text("person")))
    add = ber.text(f"cn=hidden,{KIT}") + ber.sequence(person)
    line, request = bound(directory), wire.message(2, tag, add if tag == 0x68 else KIT.encode())
    childless = line.ask(request)
    directory.create("/kit/hidden")
    assert codes(childless) == [50] and line.ask(request) == childless


@pytest.mark.parametrize("suffix", ["example.org", "dc=example,org", "dc=", "dc=a+dc=b"])
def test_a_suffix_that_is_no_dn_is_refused_rather_than_moving_every_entry(shared, suffix):
    refused = refusal(shared.put, "/Configuration", "Std-ldapSuffix", suffix)
    assert refused.code == "syntax-violation" and "is not a DN" in refused.message


def test_dns_under_a_ghost_take_its_prefix_once_its_class_arrives():
    directory = with_kit()
    namespace = directory.create("/Configuration/Schema/Acme", "schemaNamespace")
    site, oslo = (digit * 8 + namespace[8:] for digit in "12")
    with directory.node.bookkeeping(directory.now) as tx:
        facts = ((EXISTENCE, "alive"), (PLACEMENT, placement_value(directory.id("/"), "Oslo")))
        atoms = [tx.structural_atom(attribute, value, None) for attribute, value in facts]
        tx.write_change(Change(oslo, site, False, tx.at_us, atoms))
        place(tx, directory.store.entries[directory.id("/kit")], oslo, "kit")
    line, kit = Line(directory), f"cn=kit,x=Oslo,{SUFFIX}"
    assert codes(line.ask(wire.bind(kit, PASSWORD))) == [0]
    assert f"CN=kit,x=Oslo,{SUFFIX}".encode() in line.ask(wire.search(kit))
    create = {"op": "create", "parent": namespace, "name": "site", "class": "classDefinition"}
    create |= {"id": site, "attributes": {"dnPrefix": [{"value": "L"}]}}
    directory.call("POST", "batch", {"operations": [create]})
    assert codes(line.ask(wire.search(kit))) == [32]
    assert f"CN=kit,L=Oslo,{SUFFIX}".encode() in line.ask(wire.search(kit.replace("x=", "l=")))


def test_the_last_change_to_a_password_decides():
    directory = with_kit()
    changes = [
        ber.sequence(
            ber.count(kind, 0x0A), ber.sequence(ber.text("userPassword"), ber.element(0x31, values))
        )
        for kind, values in (
            (ModificationKind.REPLACE, ber.text("new")),
            (ModificationKind.DELETE, b""),
        )
    ]
    line = bound(directory)
    assert codes(line.ask(wire.message(2, 0x66, ber.text(KIT), ber.sequence(*changes)))) == [0]
    assert codes(line.ask(wire.bind(KIT, "new") + BIND)) == [49, 49]
