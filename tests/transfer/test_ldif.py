import pytest
from hypothesis import given
from hypothesis import strategies as st

from ud_proto.mapping.ldif import LdifError, LdifModification, Rename, read_ldif, write_entry

CLEAN = (
    "dn: cn=Zoë,dc=x\nsn:: w5Zyc3RlZA==\nmail: a@x\nmail: b@x\n\ndn: cn=b,dc=x\nsn: b\n".encode()
)


def entries(data):
    return [(record.dn, record.attributes) for record in read_ldif(data)]


def test_the_clean_file():
    assert entries(CLEAN) == [
        ("cn=Zoë,dc=x", {"sn": ["Örsted"], "mail": ["a@x", "b@x"]}),
        ("cn=b,dc=x", {"sn": ["b"]}),
    ]


SPELLINGS = {
    "crlf": CLEAN.replace(b"\n", b"\r\n"),
    "byte-order mark": b"\xef\xbb\xbf" + CLEAN,
    "raw utf-8": CLEAN.replace(b":: w5Zyc3RlZA==", ": Örsted".encode()),
    "folded base64": CLEAN.replace(b"w5Zyc3", b"w5Z\n yc3"),
    "folded inside a character": CLEAN.replace(b"\xc3\xab", b"\xc3\n \xab"),
    "comments": b"# top\n" + CLEAN.replace(b"mail: b", b"# a note: that\n folds\nmail: b"),
    "changetype": CLEAN.replace(b"dc=x\n", b"dc=x\nchangetype: add\n"),
    "version": b"version: 1\n" + CLEAN,
    "spare lines": b"\n\n" + CLEAN.replace(b"\n\n", b"\n\n\n") + b"\n\n",
    "no last line end": CLEAN[:-1],
    "spacing and case": CLEAN.replace(b"mail: b@x", b"MAIL:b@x  ").replace(b"dn: ", b"DN:  "),
    "ldapsearch": CLEAN + b"\nref: ldap://x/\n\n# search result\nsearch: 2\nresult: 0 Success\n",
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_file_as_tools_write_it_reads_like_the_clean_one(spelling):
    assert entries(SPELLINGS[spelling]) == entries(CLEAN)


@pytest.mark.parametrize(
    "spelling",
    [
        *SPELLINGS.values(),
        *(
            b"dn: cn=z,dc=x\nsn: s\nmail: a\nmail: b".replace(*change)
            for change in [
                (b"sn: s", b"sn:  s"),
                (b"sn: s", b"sn: s "),
                (b"sn: s", b"sn: "),
                (b"sn: s", b"sn: a: b"),
                (b"sn: s", b"sn:: cw=="),
                (b"mail: b", b" b"),
                (b"mail: b", b"sn: b"),
                (b"dc=x", b"dc=x "),
            ]
        ),
    ],
)
def test_an_entry_reads_the_same_after_many_of_its_kind(spelling):
    many = b"dn: cn=a,dc=x\nsn: s\nmail: a\nmail: b\n\n" * 300
    spelling = spelling.removeprefix(b"\xef\xbb\xbf")
    records = [*read_ldif(many + spelling)]
    assert all(one.attributes == {"sn": ["s"], "mail": ["a", "b"]} for one in records[:300])
    assert records[299].line_of("mail") == 299 * 5 + 3
    assert records[300:] == [*read_ldif(b"\n" * 1500 + spelling)]


def test_an_entry_that_is_not_utf_8_is_refused_after_many_of_its_kind():
    entry = b"dn: cn=a,dc=x\nsn: s\nmail: a\n\n"
    with pytest.raises(LdifError, match="line 1202: the text is not UTF-8"):
        entries(entry * 300 + entry.replace(b": s", b": \xff"))


def test_change_records():
    modify, rename, delete = read_ldif(
        b"dn: cn=a\nchangetype: modify\ndelete: sn\n-\nreplace: mail\nMail: m\n\n"
        b"dn: cn=a\nchangetype: modrdn\nnewrdn: cn=b\ndeleteoldrdn: 1\n\n"
        b"dn: cn=b\nchangetype: delete\n"
    )
    assert modify.modifications == [
        LdifModification("delete", "sn", []),
        LdifModification("replace", "mail", ["m"]),
    ]
    assert rename.rename == Rename("cn=b", True, None)
    assert (delete.change, delete.line) == ("delete", 13)


def test_lines_are_counted_as_an_editor_counts_them():
    (record,) = read_ldif(b"# one\n two\n\n\n# five\ndn: cn=a,\n dc=x\nsn: s\nUID: u\n")
    assert (record.line, record.line_of("uid")) == (6, 9)


@pytest.mark.parametrize(
    ("rest", "line", "reason"),
    [
        (b"photo:< file:///photo.jpg", 3, "photo is given as a URL"),
        (b"sn:: !!", 3, "not base64"),
        (b"sn: a\n b\nhunter2", 5, "no colon"),
        (b"sn: \xe9", 3, "not UTF-8"),
        (b"sn: a\ndn: cn=b", 4, "empty line"),
        (b"control: 1.2.3 true\nchangetype: delete", 3, "critical control"),
        (b"changetype: modify\nincrement: uidNumber", 4, "not increment"),
        (b"changetype: modify\nadd: sn\nsn: a\nadd: cn", 6, "- alone"),
        (b"changetype: modrdn\nnewrdn: cn=b", 3, "deleteoldrdn"),
        (b"\nsn: a", 4, "starts with dn"),
        (b"\nsearch: 2\nresult: 4 Size limit exceeded", 5, "Size limit"),
    ],
)
def test_a_fault_is_named_with_its_line(rest, line, reason):
    with pytest.raises(LdifError, match=reason) as raised:
        entries(b"dn: cn=a,\n dc=x\n" + rest)
    assert raised.value.line == line


VALUES = st.text() | st.text(" :<#a\n", max_size=200) | st.binary().map(lambda tail: b"\xff" + tail)
NAMES = st.sampled_from(["cn", "cn;lang-de", "com.acme-badge", "version", "add"])


@given(st.text(), st.dictionaries(NAMES, st.lists(VALUES, min_size=1)))
def test_what_is_written_reads_back(dn, attributes):
    assert entries(write_entry(dn, attributes).encode("ascii")) == [(dn, attributes)]
