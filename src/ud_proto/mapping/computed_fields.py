"""Operational fields: an object's times and place, and its account's state in LDAP's idioms."""

from typing import Final

from ud_proto.access.account_status import is_active
from ud_proto.clock import US_PER_SECOND
from ud_proto.mapping.account_states import SHOWN_STATES, AccountState
from ud_proto.schema.matching import BOOLEAN, CASELESS, RULE_OF_SYNTAX, TIMESTAMP
from ud_proto.search.fields import ComputedField
from ud_proto.search.read_view import ReadView, Subject
from ud_proto.syntax import format_timestamp

SUBSCHEMA_DN: Final = "cn=Subschema"


def _whole_seconds(us: int) -> str:
    # What a filter compares must be what a client was shown, and LDAP clients expect seconds.
    return format_timestamp(us - us % US_PER_SECOND)


def _account_state(state: AccountState) -> ComputedField:
    def compute(subject: Subject, view: ReadView) -> str | None:
        if not subject.readable or subject.entry.class_id != view.ids["user"]:
            return None
        is_locked = not is_active(view.store, subject.entry, view.now_us)
        return state.locked if is_locked else state.open

    return ComputedField(state.name, state.syntax, RULE_OF_SYNTAX[state.syntax], compute)


def _has_subordinates(subject: Subject, view: ReadView) -> str:
    children = view.store.tree.children_by_name(subject.entry.id)
    return "true" if subject.readable and any(map(view.shows, children.values())) else "false"


COMPUTED_FIELDS: Final = (
    ComputedField(
        "createTimestamp",
        "timestamp",
        TIMESTAMP,
        lambda subject, _: _whole_seconds(subject.entry.created_us) if subject.readable else None,
    ),
    # Arrival on this node, or a client that polls for changes would miss a late one for good.
    ComputedField(
        "modifyTimestamp",
        "timestamp",
        TIMESTAMP,
        lambda subject, _: _whole_seconds(subject.entry.arrived_us) if subject.readable else None,
    ),
    ComputedField("hasSubordinates", "boolean", BOOLEAN, _has_subordinates),
    ComputedField("subschemaSubentry", "string", CASELESS, lambda *_: SUBSCHEMA_DN),
    *map(_account_state, SHOWN_STATES.values()),
)
