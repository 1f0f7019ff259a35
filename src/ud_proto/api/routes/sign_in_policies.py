"""The rules for signing in that the domain and its groups set."""

from typing import Final, get_args

from ud_proto.access.sign_in_policy import policy_of, rules_on
from ud_proto.api.call import Call, json_reply
from ud_proto.api.http import Response
from ud_proto.api.payloads.accounts import ObjectRef
from ud_proto.api.payloads.sign_in import PolicyChange, PolicyPayload, PolicyRules, RuleName
from ud_proto.api.routing import Access, Route
from ud_proto.directory.attributes import put_values
from ud_proto.directory.lookup import root
from ud_proto.directory.values import Value
from ud_proto.errors import AttributeNotPermitted, BadRequest
from ud_proto.naming import fold
from ud_proto.schema.sign_in import RULES
from ud_proto.steps import PAUSE, Steps, slices
from ud_proto.store.entry import Entry, Stage

_SCANNED_PER_SLICE: Final = 2000
_WIRE_NAMES: Final = dict(zip(RULES, get_args(RuleName), strict=True))


def _payload(call: Call, holder: Entry) -> PolicyPayload:
    store = call.store
    return PolicyPayload(
        ObjectRef(holder.id, store.tree.path(holder)),
        PolicyRules(**rules_on(store, holder)),
        PolicyRules(**policy_of(store, holder, call.now.wall_us)._asdict()),
    )


def list_policies(call: Call) -> Steps[Response]:
    """The domain's rules for signing in, and then those of each group that has any."""
    store, found = call.store, []
    group = store.ids["group"]
    for some in slices(list(store.entries.values()), _SCANNED_PER_SLICE):
        groups = (e for e in some if e.class_id == group and e.stage is Stage.ALIVE)
        found += [_payload(call, entry) for entry in groups if rules_on(store, entry)]
        yield PAUSE
    found.sort(key=lambda policy: fold(policy.on.path))
    return json_reply([_payload(call, root(call.store)), *found])


def change_policy(call: Call) -> Response:
    """Set or unset rules for signing in, on the root for the whole domain or on a group."""
    change: PolicyChange = call.body
    with call.transaction("policy") as tx:
        holder = call.target()
        if holder.id != call.node.domain_id and holder.class_id != tx.store.ids["group"]:
            raise AttributeNotPermitted("a policy is set on the root or on a group")
        for rule, row in RULES.items():
            value, is_unset = getattr(change, rule), _WIRE_NAMES[rule] in change.unset
            if value is not None and is_unset:
                raise BadRequest(f"{_WIRE_NAMES[rule]} is both given and unset")
            if value is not None or is_unset:
                put_values(tx, holder, row.name, [] if is_unset else [Value(str(value).lower())])
    return json_reply(_payload(call, holder))


ROUTES: Final = (
    Route(
        "GET", "/api/policies", list_policies, None, list[PolicyPayload], access=Access.ROOT_ADMIN
    ),
    Route(
        "PATCH",
        "/api/objects/{id}/policy",
        change_policy,
        PolicyChange,
        PolicyPayload,
        access=Access.ROOT_ADMIN,
    ),
)
