"""Which attributes' values are never shown."""

from ud_proto.naming import is_derived_guid
from ud_proto.schema.policies import POLICIES
from ud_proto.store.store import Store


def is_secret_attribute(store: Store, guid: str) -> bool:
    """A later release's built-in counts as one, and its values can arrive before its definition."""
    schema = store.schema
    if guid in schema.secrets:
        return True
    if guid in schema.attributes:
        return False
    definition = store.entries.get(guid)
    may_be_built_in = definition.system if definition else is_derived_guid(guid)
    return may_be_built_in and all(store.ids[name] != guid for name in POLICIES)
