"""When a domain's own attribute may answer to an LDAP name of a built-in one.

A domain can define ``mobile`` before a release builds it in, and must not lose it then.
"""

from typing import Final

from msgspec.structs import replace

from ud_proto.schema.builtin import ORDINARY, Policy
from ud_proto.schema.standard import NAMESPACE

# Built in from the first release, so no domain's own attribute has ever answered to them.
_NEVER_SHARED: Final = frozenset(
    {
        "employeenumber",
        "gidnumber",
        "homedirectory",
        "loginshell",
        "mail",
        "manager",
        "objectsid",
        "sn",
        "sshpublickey",
        "telephonenumber",
        "title",
        "uid",
        "uidnumber",
        "userpassword",
    }
)


def is_built_in(wire_name: str) -> bool:
    """Base names have no namespace, and no domain can define anything in ``Std``."""
    return wire_name.rpartition("-")[0] in ("", NAMESPACE)


def short_name(wire_name: str) -> str:
    """A built-in's name without its namespace. Any other name stays whole."""
    return wire_name.rpartition("-")[2] if is_built_in(wire_name) else wire_name


def may_share(alias: str, built_in: Policy) -> bool:
    """Not where the built-in promises something of its values that no other attribute keeps."""
    is_exclusive = built_in.secret or built_in.unique or built_in.grants
    return not is_exclusive and alias.lower() not in _NEVER_SHARED


def takes_writes(built_in: Policy) -> bool:
    """Whether a write by a shared name must go to the built-in, for its policy to act."""
    return built_in != ORDINARY


def guarded_like(own: Policy, built_in: Policy) -> Policy:
    """What shows under a built-in's name takes the same rights to write."""
    return replace(
        own,
        root_admin_only=own.root_admin_only or built_in.root_admin_only,
        identity=own.identity or built_in.identity,
    )
