"""RFC 4515 filters, and the evaluator behind them."""

from collections.abc import Iterator

from fuzz.inputs import as_text
from fuzz.small_directory import NOW, small_directory
from ud_proto.directory.lookup import root
from ud_proto.errors import BadRequest
from ud_proto.mapping.catalog import catalog_of
from ud_proto.search import Filter, build_filter, parse_filter
from ud_proto.search.filters import Equal, Not
from ud_proto.search.query import Query, matches
from ud_proto.search.read_view import ReadView, Subject

_STORE = small_directory().store


def check(data: bytes) -> None:
    text = data.decode(errors="replace")
    assert parse_filter(build_filter("(a={})", text)) == Equal("a", text)
    try:
        parsed = parse_filter(as_text(data))
    except BadRequest:
        return
    # No index serves a filter under NOT, so this compares the indexes with a scan.
    assert _found(parsed) == _found(Not(Not(parsed)))


def _found(filter_: Filter) -> set[str]:
    query = Query(filter_, root(_STORE), without=_STORE.ids["/Configuration"])
    found = matches(ReadView(_STORE, None, NOW.wall_us), catalog_of(_STORE.schema), query)
    return {each.entry.id for each in found if isinstance(each, Subject)}


def seeds() -> Iterator[bytes]:
    for text in (
        "(&(objectClass=posixAccount)(uid=KIT)(!(uidNumber<=0)))",
        r"(|(cn=k*\2a*t)(sn~=Stra\c3\9fe)(mail=*)(ou:dn:2.5.13.2:=lab)(memberUid=kit))",
        "(memberOf:1.2.840.113556.1.4.1941:=cn=team,dc=ud,dc=internal)",
        "(&(modifyTimestamp>=20270101000000.0Z)(member=/Lab/kit)(cn;lang-de=x))",
    ):
        yield text.encode()
