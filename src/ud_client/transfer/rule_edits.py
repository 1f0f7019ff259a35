"""Edits of the sign-in rules of the domain or a group, and which way they go."""

from collections.abc import Sequence
from math import inf

from ud_client.transfer.links import Link
from ud_client.transfer.writes import Edit
from ud_proto.access.sign_in_policy import SignInPolicy
from ud_proto.schema.sign_in import LESS_IS_STRICTER, RULES

# The field of ``SignInPolicy`` that each sets, by wire name.
RULE_FIELDS = {rule.name: field for field, rule in RULES.items()}


def is_on_domain(edit: Edit) -> bool:
    return edit.entry.parent is None and edit.entry.path() == "/"


def tightens(edit: Edit) -> bool:
    field = RULE_FIELDS[edit.attribute]
    unset = getattr(SignInPolicy(), field) if is_on_domain(edit) else None

    def strictness(values: Sequence[Link]) -> float:
        value = str(values[0]) if values else unset
        if value is None:
            return -inf
        number = int(value == "true" if value in ("true", "false") else value)
        return -number if field in LESS_IS_STRICTER else number

    return strictness(edit.add) > strictness(edit.remove)
