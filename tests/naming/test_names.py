import uuid

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ud_proto.errors import InvalidName
from ud_proto.naming import (
    Rdn,
    check_definition_name,
    check_name,
    check_namespace_name,
    derived_guid,
    escape_dn_value,
    is_keystring,
    new_guid,
    parse_dn,
    parse_guid,
    split_path,
    wire_name,
)

awkward_text = st.text(st.sampled_from(' #"+,;<>\\=aé\0\n') | st.characters(codec="utf-8"))


@pytest.mark.parametrize("name", ["Jack", "a, b=c", "x", "a" * 255, "é" * 127, "..", "a\u200bb"])
def test_legal_names(name):
    assert check_name(name) is None


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("", "empty"),
        ("a" * 256, "255 bytes"),
        ("é" * 128, "255 bytes"),
        ("a/b", "'/'"),
        ("a\n", "U\\+000A"),
        ("a\x7f", "control"),
        ("a\x85b", "control"),
        (" a", "whitespace"),
        ("a\u00a0", "whitespace"),
        ("a\ud800", "surrogate"),
    ],
)
def test_illegal_names_are_refused_with_the_cause(name, cause):
    with pytest.raises(InvalidName, match=cause):
        check_name(name)


@pytest.mark.parametrize("name", ["x", "X", "a-b", "1a", "a.b", "é", "a_b", ""])
def test_illegal_definition_names(name):
    with pytest.raises(InvalidName):
        check_definition_name(name)


@pytest.mark.parametrize("name", ["x", "GIP", "Ud", "a..b", "a.", ".a", "a.1", "a-b"])
def test_illegal_namespace_names(name):
    with pytest.raises(InvalidName):
        check_namespace_name(name)


def test_wire_names():
    check_namespace_name("com.acme.tools")
    check_definition_name("gip")
    assert wire_name("com.acme.tools", "badge2") == "com.acme.tools-badge2"
    assert wire_name(None, "email") == "email"
    assert is_keystring("a-1") and not is_keystring("a.b") and not is_keystring("a\n")


def test_paths():
    assert split_path("/") == []
    assert split_path("/Sales/Jack B/") == ["Sales", "Jack B"]


def test_escaping_follows_rfc_4514():
    assert escape_dn_value('#a "b"+c,d;<e>\\=#') == r"\#a \"b\"\+c\,d\;\<e\>\\=#"
    assert escape_dn_value(" a ") == r"\ a\ "


@given(st.lists(awkward_text, max_size=3))
def test_a_dn_reads_back_as_written(values):
    dn = ",".join(f"CN={escape_dn_value(value)}" for value in values)
    assert parse_dn(dn) == [Rdn("CN", value) for value in values]


@pytest.mark.parametrize(
    "dn",
    [r"cn=A\, B,ou=X", r" cn = A\2c B , ou=X ", 'cn="A, B";ou=X', "cn=#0404412c2042,ou=X"],
)
def test_spellings_of_one_dn(dn):
    assert parse_dn(dn) == [Rdn("cn", "A, B"), Rdn("ou", "X")]


def test_multi_valued_components_and_escaped_utf_8():
    assert parse_dn(r"cn=\C3\A9+2.5.4.4=b") == [Rdn("cn", "é", (("2.5.4.4", "b"),))]


@pytest.mark.parametrize(
    "dn", ["kit", "cn=a,", "=a", "cn=a\\", r"cn=\q", r"cn=\ff", "cn=#04", "cn=a+"]
)
def test_malformed_dns(dn):
    with pytest.raises(InvalidName, match="not a DN"):
        parse_dn(dn)


@given(awkward_text)
def test_leading_space_never_changes_how_a_dn_reads(text):
    def read(dn):
        try:
            return parse_dn(dn)
        except InvalidName:
            return None

    assert read("cn=" + text) == read(" cn=" + text)


@given(st.binary(min_size=16, max_size=16), st.text())
def test_guids_agree_with_the_standard_library(entropy, label):
    guid = new_guid(entropy)
    assert guid == str(uuid.UUID(bytes=entropy, version=4))
    assert derived_guid(guid, label) == str(uuid.uuid5(uuid.UUID(guid), label))
    assert parse_guid(guid.upper()) == guid
    assert parse_guid(guid + "\n") is None
