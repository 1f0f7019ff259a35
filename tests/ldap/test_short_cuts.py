"""The short cuts of a write give what the general code does."""

from contextlib import suppress
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import astuple

from tests.core.harness import SCHEMA, Directory
from tests.ldap import wire
from ud_proto.directory.creation import create
from ud_proto.directory.placement import place
from ud_proto.directory.values import Value
from ud_proto.errors import DirectoryError
from ud_proto.ldap import ber, requests, responses
from ud_proto.ldap.requests import decode_message
from ud_proto.mapping.catalog import catalog_of
from ud_proto.mapping.lookup import name_for, parent_of_new, place_of_new, read_dn
from ud_proto.mapping.net_changes import Modification
from ud_proto.mapping.new_entry import _map_others, new_entry
from ud_proto.mapping.results import LdapError, Result
from ud_proto.naming import Rdn
from ud_proto.search.read_view import ReadView

UNIT = "organizationalUnit"


def outcome(action, *arguments):
    try:
        return action(*arguments)
    except (LdapError, DirectoryError) as error:
        return type(error), str(error)


def general_place(view, rdns):
    parent = parent_of_new(view, rdns)
    return parent, rdns[0], name_for(view, parent.id, rdns[0])


def test_a_new_entry_is_placed_alike_by_both_ways():
    d = Directory()
    d.create("/A", UNIT), d.create("/A, B", UNIT), d.create("/A/kit"), d.create("/A/Ann  Lee")
    d.create("/A/x (cn)", Std_rdn="cn=x"), d.create("/A/-home", Std_rdn="cn=/home")
    view = ReadView(d.store, None, 0)
    values = ["new", "kit", "KIT", "ann lee", "x", "/home", "-home", "a\\,b", "\u200b", "n+sn=b"]
    parents = ["ou=A,", "OU=a ,", "ou=A\\, B,", "cn=A,", "ou=none,", "cn=kit,ou=A,", ""]
    placed = 0
    for dn in [f"{kind}={v},{p}" for kind in ("cn", "uid") for v in values for p in parents]:
        for suffix in view.addresses.suffix_text, "dc=other":
            rdns = read_dn(dn + suffix)
            found = outcome(place_of_new, view, dn + suffix)
            assert found == outcome(general_place, view, rdns), dn
            placed += not isinstance(found[0], type)
    assert placed > 50


def test_a_name_conflict_that_ends_changes_the_dns_beneath_its_loser():
    d = Directory()
    winner, loser = d.create("/A", UNIT), d.create("/B", UNIT)
    kit, addresses = d.store.entries[d.create("/B/kit")], ReadView(d.store, None, 0).addresses
    d.wait(1)
    with d.node.transaction(d.now) as tx:
        place(tx, d.store.entries[loser], d.store.state.domain_id, "A")
    assert "CNF" in addresses.dn(kit)
    d.put(winner, "description", "no name changes")
    assert "CNF" in addresses.dn(kit)
    d.delete(winner)
    assert addresses.dn(kit) == f"CN=kit,OU=A,{addresses.suffix_text}"


@given(st.text("cn1\x04", max_size=130), st.lists(st.binary(max_size=130), max_size=2), st.data())
def test_an_attribute_is_read_alike_whatever_its_lengths(name, values, data):
    def add(attribute):
        body = ber.text("cn=a") + ber.sequence(ber.element(0x30, attribute))
        return decode_message(ber.count(1) + ber.element(0x68, body)).operation.attributes

    whole = ber.text(name) + ber.element(0x31, b"".join(ber.element(4, v) for v in values))
    assert add(whole) == [(name, values)]
    with suppress(ber.ProtocolError):
        cut = add(whole[: data.draw(st.integers(0, len(whole) - 1))])
        raise AssertionError(f"a cut attribute was read as {cut}")


@given(st.lists(st.sampled_from([0, 1, 2, 4, 0x30, 0x80, 0x81, 0x82]), max_size=9).map(bytes))
def test_two_elements_are_split_alike_by_both_ways(data):
    def parts(split):
        with suppress(ber.ProtocolError):
            return [*split(data)]

    assert parts(ber.split_two) == parts(ber.split)


@given(
    st.integers(0, 3), st.text("cn", max_size=125), st.lists(st.binary(max_size=130), max_size=2)
)
def test_a_change_is_read_alike_whatever_its_lengths(kind, name, values):
    def modify(changes):
        body = ber.text("cn=a") + ber.sequence(changes)
        return decode_message(ber.count(1) + ber.element(0x66, body)).operation.changes

    listed = ber.element(0x31, b"".join(ber.element(4, value) for value in values))
    whole = ber.sequence(ber.count(kind, 0x0A), ber.sequence(ber.text(name), listed))
    for times in 1, 2:
        assert modify(whole * times) == [Modification(kind, name, values)] * times
    for wrong in whole[:-1], whole + b"\0":
        with pytest.raises(ber.ProtocolError):
            modify(wrong)


@pytest.mark.parametrize("number", [0, 127, 128, 2**31 - 1])
def test_a_response_is_encoded_alike_whatever_its_lengths(number):
    for fields in map(bytes, range(140)):
        whole = ber.sequence(ber.count(number), ber.element(0x67, fields))
        assert responses.response(number, 0x67, fields) == whole


def test_damaged_attributes_are_read_alike_by_both_ways():
    def read(attributes):
        with suppress(ber.ProtocolError):
            return attributes(damaged)

    whole = b"".join(
        ber.sequence(ber.text(name), ber.element(0x31, b"".join(map(ber.text, values))))
        for name, values in (("cn", ["a"]), ("sn", ["b", ""]), ("l", []), ("o", ["\0\0"]))
    )
    for at, byte, end in product(range(len(whole)), (*range(14), 0x31, 0x81), (None, -1)):
        damaged = (whole[:at] + bytes([byte]) + whole[at + 1 :])[:end]
        general = read(lambda data: [requests._attribute(one) for _, one in ber.split(data)])
        assert read(requests._attributes) == general, damaged


def test_an_add_is_mapped_alike_whatever_came_before_it():
    view = ReadView(Directory().store, None, 0)
    plans = catalog_of(view.store.schema).plans_of_adds
    adds = [
        (Rdn(kind, value), name, [("objectClass", classes), ("sn", surnames), *naming], password)
        for kind in ("cn", "CN", "commonName", "uid", "ou")
        for value, name in (("a", "a"), ("b", "b"), ("b", "b (cn)"), ("/c", "-c"), ("/c", "/c"))
        for classes in ([b"inetOrgPerson"], [b"device"], [b"unheardOf"])
        for surnames in ([b"x"], [value.encode(), b"y"])
        for own in ([], [(kind, [b"a"])], [(kind, [value.encode()])], [("cn", [b"b", b"z"])])
        for naming in (own, [*own, ("cn", [b"a"])])
        for password in (False, True)
    ]
    for *add, password in adds:
        general = outcome(_map_others, view, *add, (), password)
        assert outcome(new_entry, view, *add, password) == general, add
    assert {plan.name_stored_in for plan in plans.values() if plan.mapped} == {None, "Std-uid"}


def test_the_next_write_obeys_a_change_of_the_schema_or_of_rights():
    d = Directory()
    suffix, writer = ReadView(d.store, None, 0).addresses.suffix_text, d.create("/w", Std_uid="w")
    d.call("PUT", f"objects/{writer}/password", {"password": "a long enough password"})
    d.edit("/", "Std-writers", [writer])
    line = wire.Line(d)
    line.ask(wire.bind(f"cn=w,{suffix}", "a long enough password"))
    d.create(f"{SCHEMA}/Acme", "schemaNamespace")
    colour = d.define("Acme/colour")
    facet = d.create(f"{SCHEMA}/Acme/paint", "facetDefinition", attributes=colour)
    d.create(
        f"{SCHEMA}/Acme/painted", "classExtension", targetClass=d.store.ids["user"], facets=facet
    )

    def add_and_modify(name):
        pairs = ("objectClass", "inetOrgPerson"), ("cn", name), ("Acme-colour", "red")
        parts = (ber.sequence(ber.text(n), ber.element(0x31, ber.text(v))) for n, v in pairs)
        add = wire.message(2, 0x68, ber.text(f"cn={name},{suffix}"), ber.sequence(*parts))
        return wire.codes(line.ask(add + wire.replace(f"cn=a,{suffix}", "Acme-colour", name)))

    assert add_and_modify("a") == add_and_modify("b") == [Result.SUCCESS] * 2
    d.edit("/", "Std-readers", [writer]), d.edit("/", "Std-writers", remove=[writer])
    assert add_and_modify("c") == [Result.INSUFFICIENT_ACCESS_RIGHTS] * 2
    d.edit("/", "Std-writers", [writer])
    assert add_and_modify("c") == [Result.SUCCESS] * 2
    d.put(colour, "Std-hidden", "true")
    assert add_and_modify("d") == [Result.INSUFFICIENT_ACCESS_RIGHTS] * 2


@pytest.mark.parametrize("guid", [None, "00000000-0000-4000-8000-000000000001"])
def test_a_birth_leaves_what_its_replay_does(guid):
    d = Directory()
    root, group = d.store.entries[d.id("/")], d.create("/g", "group")
    many = [Value(f"Text {n}") for n in range(47)]
    for class_, attributes in [
        *(("user", {"description": text}) for text in ("", "É", "x" * 512, "x" * 513)),
        *(("user", {"description": many[:count]}) for count in (0, 2, 46, 47)),
        ("user", {"surname": "Lee", "Std-uid": "kit", "Std-disabled": "true"}),
        ("group", {"member": group}),
    ]:
        d.wait(1)
        before = d.store.state.usn, len(d.store.entries)
        with suppress(KeyboardInterrupt), d.node.transaction(d.now, action="create") as tx:
            create(tx, root, "Kit", class_, attributes, guid)
            raise KeyboardInterrupt
        assert (d.store.state.usn, len(d.store.entries)) == before
        with d.node.transaction(d.now, action="create") as tx:
            entry = create(tx, root, f"Kit {before}", class_, attributes, guid)
        replayed, guid = d.replayed(), guid and guid[:-3] + f"{before[0]:03x}"
        assert astuple(entry) == astuple(replayed.entries[entry.id])
        assert d.store.changes.atoms(entry.usn_changed, entry) == entry.atoms()
        assert d.id(f"/kit {before}") == entry.id
