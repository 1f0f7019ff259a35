"""Names, the pinned fold, DNs, paths and GUIDs."""

from ud_proto.naming.dn import Rdn, escape_dn_value, parse_dn
from ud_proto.naming.folding import fold
from ud_proto.naming.guids import derived_guid, is_derived_guid, new_guid, parse_guid
from ud_proto.naming.names import (
    MAX_NAME_BYTES,
    MAX_TREE_DEPTH,
    check_definition_name,
    check_name,
    check_namespace_name,
    is_keystring,
    split_path,
    wire_name,
)
from ud_proto.naming.suffixes import DEFAULT_LDAP_SUFFIX, parse_suffix, suffix_of

__all__ = [
    "DEFAULT_LDAP_SUFFIX",
    "MAX_NAME_BYTES",
    "MAX_TREE_DEPTH",
    "Rdn",
    "check_definition_name",
    "check_name",
    "check_namespace_name",
    "derived_guid",
    "escape_dn_value",
    "fold",
    "is_derived_guid",
    "is_keystring",
    "new_guid",
    "parse_dn",
    "parse_guid",
    "parse_suffix",
    "split_path",
    "suffix_of",
    "wire_name",
]
