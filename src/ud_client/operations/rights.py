"""Granting rights, and explaining them."""

from datetime import datetime
from typing import Literal

from ud_client.calls import fetch
from ud_client.client_base import ClientBase, operation
from ud_client.operations.attributes import AttributeOperations
from ud_client.steps import Steps
from ud_client.targets import Target, object_target, resolve
from ud_client.values import with_meta
from ud_proto.api.payloads import MinimalReply
from ud_proto.api.payloads.accounts import Explanation
from ud_proto.schema.levels import ROLE_NAMES
from ud_proto.schema.policies import GRANT_LEVELS

Role = Literal["reader", "resetter", "writer", "admin"]

GRANT_ATTRIBUTES = {ROLE_NAMES[level]: attribute for attribute, level in GRANT_LEVELS.items()}


class RightsOperations(ClientBase):
    @operation
    def grant(
        self, role: Role, principal: Target, container: Target, *, expiry: datetime | None = None
    ) -> Steps[MinimalReply]:
        """Give a user or a group a right on a container and all beneath it."""
        guid = yield from resolve(principal)
        value = guid if expiry is None else with_meta(guid, expiry=expiry)
        return (yield from AttributeOperations.add.steps(self, container, _attribute(role), value))

    @operation
    def revoke(self, role: Role, principal: Target, container: Target) -> Steps[MinimalReply]:
        """Take back that one grant. ``why`` shows whether others still give the right."""
        guid, attribute = (yield from resolve(principal)), _attribute(role)
        return (yield from AttributeOperations.remove.steps(self, container, attribute, guid))

    @operation
    def why(self, principal: Target, target: Target) -> Steps[Explanation]:
        """The principal's right on an object, from those of its grants that the caller can read."""
        url = yield from object_target(target, "rights", (yield from resolve(principal)))
        return (yield from fetch(Explanation, "GET", url))


def _attribute(role: str) -> str:
    if role not in GRANT_ATTRIBUTES:
        raise ValueError(f"a role is one of {', '.join(GRANT_ATTRIBUTES)}, not {role!r}")
    return GRANT_ATTRIBUTES[role]
