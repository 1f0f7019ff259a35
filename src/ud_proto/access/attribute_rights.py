"""Which attributes a caller can write beyond, or in spite of, its grants."""

from ud_proto.access.effective_grants import FOREVER_US
from ud_proto.access.refusals import whom_to_ask
from ud_proto.access.rights import Rights
from ud_proto.errors import Forbidden
from ud_proto.schema.levels import Level
from ud_proto.schema.model import AttributeDef
from ud_proto.store.attribute_settings import AttributeSettings
from ud_proto.store.entry import Entry
from ud_proto.store.store import Store


def is_self_service(store: Store, definition: AttributeDef) -> bool:
    chosen = definition.id in store.derived(AttributeSettings).self_service
    return chosen and definition.policy.may_be_self_service


def may_serve_itself(rights: Rights, entry: Entry, definition: AttributeDef) -> bool:
    """Whether the caller can change this attribute because the entry is its own."""
    if entry.id != rights.principal or not is_self_service(rights.store, definition):
        return False
    if not rights.can_see(definition.id, entry):
        return False
    if definition.policy.identity:
        # An SSH key is a credential, which must not outrank or outlive the key that adds it.
        return rights.ceiling is Level.ADMIN and rights.caller.until_us == FOREVER_US
    return rights.ceiling >= Level.WRITE


def check_not_hidden(rights: Rights, definition: AttributeDef) -> None:
    """A write would tell of the values that it meets, and could erase what its author never saw."""
    if definition.id in rights.hidden:
        raise Forbidden(
            f"{definition.name} is hidden from you, so you cannot change it. {whom_to_ask(rights)}"
        )
