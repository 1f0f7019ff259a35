"""The two entries that describe the server, which anyone may read: root DSE and subschema."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Final

from ud_proto.directory.lookup import check_joined
from ud_proto.ldap import ber, oids, responses
from ud_proto.ldap.requests import Search
from ud_proto.ldap.session import LdapSession, Tls
from ud_proto.mapping.computed_fields import SUBSCHEMA_DN
from ud_proto.mapping.results import LdapError, Result
from ud_proto.mapping.subschema import subschema_attributes
from ud_proto.search.evaluator import Planner
from ud_proto.search.fields import Field
from ud_proto.search.junctions import verdict_in_slices
from ud_proto.search.query import Scope
from ud_proto.search.read_view import ReadView, Subject
from ud_proto.steps import Steps

# One term may read every definition in the schema, and a stranger may send hundreds of terms.
_TERMS_PER_SLICE: Final = 4
_SERVER_DNS: Final = ("", SUBSCHEMA_DN.lower())


class _FixedField(Field):
    def __init__(self, name: str, values: Sequence[str]) -> None:
        super().__init__(name)
        self._values = values

    def values(self, subject: Subject, view: ReadView) -> Iterable[str]:
        return self._values


class _FixedEntry:
    """The names that a filter on one of these entries can use."""

    def __init__(self, attributes: Mapping[str, Sequence[str]]) -> None:
        self._fields = {name.lower(): _FixedField(name, held) for name, held in attributes.items()}

    def field(self, name: str) -> Field | None:
        return self._fields.get(name.lower())

    def family(self, name: str) -> Sequence[Field]:
        return (field,) if (field := self.field(name)) else ()

    meanings = family

    def user_fields(self) -> Sequence[Field]:
        return list(self._fields.values())


def is_server_dn(dn: str) -> bool:
    return len(dn) < 20 and dn.replace(" ", "").lower() in _SERVER_DNS


def search(session: LdapSession, message_id: int, request: Search) -> Steps[None]:
    """``*`` gives everything, though it is all operational: sssd and browsers count on that."""
    check_joined(session.node.store)
    view = ReadView(session.node.store, None, session.now.wall_us)
    if request.base.strip():
        if request.scope not in (Scope.BASE, Scope.SUB):
            return
        dn, attributes = SUBSCHEMA_DN, (yield from subschema_attributes(view))
    elif request.scope == Scope.BASE:
        dn, attributes = "", _root_dse(session, view)
    else:
        raise LdapError(Result.NO_SUCH_OBJECT, f"search under {view.addresses.suffix_text}")
    test, _ = Planner(view, _FixedEntry(attributes)).plan(request.filter, indexed=False)
    subject = Subject(view.store.entries[view.ids["/"]], False, {})
    if (yield from verdict_in_slices(test, subject, _TERMS_PER_SLICE)):
        asked = {name.lower() for name in request.attributes}
        parts = [
            responses.attribute(ber.text(name), () if request.types_only else map(ber.text, values))
            for name, values in attributes.items()
            if not asked or not asked.isdisjoint(("*", "+", name.lower()))
        ]
        entry = ber.text(dn) + ber.sequence(*parts)
        session.output.append(responses.response(message_id, responses.SEARCH_ENTRY, entry))


def _root_dse(session: LdapSession, view: ReadView) -> dict[str, Sequence[str]]:
    start_tls = () if session.tls is Tls.UNAVAILABLE else (oids.START_TLS_OID,)
    return {
        "objectClass": ("top",),
        "namingContexts": (view.addresses.suffix_text,),
        "subschemaSubentry": (SUBSCHEMA_DN,),
        "supportedLDAPVersion": ("3",),
        "supportedControl": (
            oids.PAGED_RESULTS,
            oids.SORT_REQUEST,
            oids.MANAGE_DSA_IT,
            oids.PASSWORD_POLICY,
            oids.CONFIRM_LAST_ADMIN,
        ),
        "supportedExtension": (oids.WHO_AM_I, oids.PASSWORD_MODIFY, *start_tls),
        "supportedFeatures": (
            oids.ALL_OPERATIONAL_ATTRIBUTES,
            oids.ABSOLUTE_FILTERS,
            oids.INCREMENT,
        ),
        "vendorName": ("Universal Directory",),
    }
