"""Which built-in attributes have each policy, for code that has no definition in hand."""

from collections.abc import Callable
from typing import Final

from ud_proto.schema.base import BASE
from ud_proto.schema.builtin import Attribute, Policy, RevokedBy
from ud_proto.schema.standard import STANDARD

POLICIES: Final = {row.name: row.policy for row in (*BASE, *STANDARD) if isinstance(row, Attribute)}


def attributes_where(test: Callable[[Policy], object]) -> tuple[str, ...]:
    return tuple(name for name, policy in POLICIES.items() if test(policy))


UNIQUE: Final = attributes_where(lambda policy: policy.unique)
POSIX_ID_ATTRIBUTES: Final = attributes_where(lambda policy: policy.posix_id)
REVOKED_BY_REMOVAL: Final = attributes_where(lambda policy: policy.revoked_by is RevokedBy.REMOVAL)
GRANT_LEVELS: Final = {name: policy.grants for name, policy in POLICIES.items() if policy.grants}
GRANT_ATTRIBUTES: Final = {level: name for name, level in GRANT_LEVELS.items()}
UNAUDITED: Final = attributes_where(lambda policy: policy.unaudited)
BOOKKEEPING: Final = attributes_where(lambda policy: policy.bookkeeping)
SETTINGS: Final = attributes_where(lambda policy: policy.is_setting)
