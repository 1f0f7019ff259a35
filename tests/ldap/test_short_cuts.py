"""The short cuts of a write give what the general code does."""

from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from tests.core.harness import Directory
from ud_proto.directory.placement import place
from ud_proto.errors import DirectoryError
from ud_proto.ldap import ber
from ud_proto.ldap.requests import decode_message
from ud_proto.mapping.lookup import name_for, parent_of_new, place_of_new, read_dn
from ud_proto.mapping.results import LdapError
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
