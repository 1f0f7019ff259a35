"""A ``memberUid`` that names no user here, but an account of the hosts themselves.

It is kept as text beside the members. So it never becomes one, even if a user takes that login.
"""

from collections.abc import Sequence
from typing import NamedTuple

from ud_proto.mapping.logins import only_user
from ud_proto.mapping.results import LdapError, Result
from ud_proto.mapping.values import read_text
from ud_proto.schema.matching import CASELESS
from ud_proto.search.read_view import ReadView


class Logins(NamedTuple):
    users: list[bytes]
    local: list[str]


def divide_logins(view: ReadView, values: Sequence[bytes], held: Sequence[str] = ()) -> Logins:
    """``held`` has the group's local members, which stay so."""
    divided, known = Logins([], []), set(map(CASELESS.key, held))
    for value in dict.fromkeys(values):
        if not (login := read_text(value)).strip():
            raise LdapError(Result.INVALID_ATTRIBUTE_SYNTAX, "a memberUid cannot be empty")
        if CASELESS.key(login) in known or only_user(view, login) is None:
            divided.local.append(login)
        else:
            divided.users.append(value)
    return divided
