"""Names, the fold, GUIDs and DNs."""

from collections.abc import Iterator
from contextlib import suppress

from fuzz.inputs import as_text
from ud_proto import naming
from ud_proto.errors import InvalidName


def check(data: bytes) -> None:
    text = as_text(data)
    assert naming.fold(naming.fold(text)) == naming.fold(text)
    if guid := naming.parse_guid(text):
        assert naming.parse_guid(guid) == guid
    for rule in (naming.check_definition_name, naming.check_namespace_name):
        with suppress(InvalidName):
            rule(text)
    _check_name(text)
    _check_dn(text)


def _check_name(text: str) -> None:
    try:
        naming.check_name(text)
    except InvalidName:
        return
    assert naming.split_path(f"/a/{text}") == ["a", text]
    assert naming.parse_dn(f"CN={naming.escape_dn_value(text)}") == [naming.Rdn("CN", text)]


def _check_dn(text: str) -> None:
    try:
        rdns = naming.parse_dn(text)
    except InvalidName:
        return
    # The spaces send it through the general parser, also where the fast path read the original.
    rewritten = " , ".join(
        "+".join(f"{type_} ={naming.escape_dn_value(v)}" for type_, v in [rdn[:2], *rdn.others])
        for rdn in rdns
    )
    # Lone surrogates cannot be mixed with escapes, which work on UTF-8.
    if not any("\ud800" <= character <= "\udfff" for character in rewritten):
        assert naming.parse_dn(rewritten) == rdns


def seeds() -> Iterator[bytes]:
    for text in (
        "Straße",
        "com.acme.tools",
        "9f2c1b6e-0c1d-4e8a-9b1f-3a5c7e9d0b2f",
        r"CN=Unit\, Test+uid=\C3\A9,OU=\#1 ; OID.2.5.4.3=#04024869",
        'cn="a, b",dc=example',
    ):
        yield text.encode()
