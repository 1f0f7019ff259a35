"""LDIF files."""

from collections.abc import Iterator

from ud_proto.mapping.ldif import LdifError, read_ldif, write_entry


def check(data: bytes) -> None:
    try:
        records = list(read_ldif(data))
    except LdifError as refusal:
        assert 1 <= refusal.line <= data.count(b"\n") + data.count(b"\r") + 1
        return
    entries = [(record.dn, record.attributes) for record in records if record.change == "add"]
    written = "".join(write_entry(*entry) for entry in entries).encode("ascii")
    assert [(record.dn, record.attributes) for record in read_ldif(written)] == entries


def seeds() -> Iterator[bytes]:
    yield b"version: 1\n# note\ndn: cn=a,dc=b\ncn: a\ncn;lang-de:: w6Q=\nphoto:: /9j/\n 4A==\n\n"
    yield b"\xef\xbb\xbfdn:: Y249YQ==\r\ncontrol: 1.2 false\r\nchangetype: add\r\nsn: \xc3\xa4\r\n"
    yield b"dn: cn=a\nchangetype: modify\nadd: mail\nmail: a\n-\ndelete: sn\n-\nreplace: cn\ncn: b"
    yield b"dn: cn=a\nchangetype: modrdn\nnewrdn: cn=b\ndeleteoldrdn: 1\nnewsuperior: ou=c\n"
    yield b"dn: cn=a\nchangetype: delete\n\nsearch: 2\nresult: 0 Success\n"
