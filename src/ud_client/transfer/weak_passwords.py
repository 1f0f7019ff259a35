"""The clear passwords that their users could not choose here, under the policy that a plan leaves.

They are kept, as they worked in the source. Nothing can tell how weak a hashed one is.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ud_client.transfer.desired_state import DesiredEntry
from ud_client.transfer.links import Link, link_to
from ud_client.transfer.lookups import Lookups
from ud_client.transfer.passwords import ClearPassword
from ud_client.transfer.report import Finding
from ud_client.transfer.rule_edits import RULE_FIELDS
from ud_client.transfer.writes import Create, Delete, Edit, Write
from ud_proto.access.sign_in_policy import SignInPolicy, combined_policy, rule_value
from ud_proto.auth.password_strength import NAME_ATTRIBUTES, weakness_of
from ud_proto.errors import PasswordTooShort
from ud_proto.syntax.password_hashes import password_bytes


def weak_passwords(
    desired: Iterable[DesiredEntry], writes: Sequence[Write], lookups: Lookups
) -> Iterator[Finding]:
    """The estimator's own reason is left out, since it would hint at the password."""
    clear = [
        (one, one.passwords[0])
        for one in desired
        if one.passwords and isinstance(one.passwords[0], ClearPassword)
    ]
    if not (clear and (root := lookups.at("/"))):
        return  # only an admin of the root imports a password
    policies = _PlannedPolicies(writes, root.id, lookups)
    for one, password in clear:
        entry = one.entry
        values = (entry.held.attributes if entry.held else {}) | one.values
        names = [entry.name, *(text for name in NAME_ATTRIBUTES for text in values.get(name, ()))]
        policy = policies.of(link_to(entry))
        if weakness := weakness_of(password_bytes(password), names, policy):
            is_short = isinstance(weakness, PasswordTooShort)
            why = f"under {policy.min_length} characters" if is_short else "easy to guess"
            reason = f"the file gives it a password that it could not choose here, as it is {why}"
            yield entry.finding(reason, "userPassword")


class _PlannedPolicies:
    def __init__(self, writes: Iterable[Write], root: str, lookups: Lookups) -> None:
        self._root, self._lookups = root, lookups
        self._rules: dict[Link, dict[str, Sequence[Link]]] = {}  # that change, by wire name
        self._joined: dict[Link, set[Link]] = {}
        self._left: dict[Link, set[Link]] = {}
        self._deleted: set[Link] = set()
        for write in writes:
            holder = link_to(write.entry)
            match write:
                case Create() if write.entry.class_ == "group":
                    self._rules[holder] = {**write.values}
                case Edit(attribute=name) if name in RULE_FIELDS:
                    self._rules.setdefault(holder, {})[name] = write.add
                case Edit(attribute="member"):
                    for member in write.add:
                        self._joined.setdefault(member, set()).add(holder)
                    for member in write.remove:
                        self._left.setdefault(member, set()).add(holder)
                case Delete():
                    self._deleted.add(holder)

    def of(self, user: Link) -> SignInPolicy:
        above = [user]
        for one in above:
            held = self._lookups.holders("member", one) if isinstance(one, str) else ()
            groups: set[Link] = {group.id for group in held}
            groups = groups.difference(self._left.get(one, ())).union(self._joined.get(one, ()))
            above += groups.difference(above, self._deleted)
        return combined_policy(self._rules_on(self._root), map(self._rules_on, above[1:]))

    def _rules_on(self, holder: Link) -> dict[str, Any]:
        held = self._lookups.get(holder) if isinstance(holder, str) else None
        values = {**(held.attributes if held else {}), **self._rules.get(holder, {})}
        return {
            field: rule_value(field, str(values[name][0]))
            for name, field in RULE_FIELDS.items()
            if values.get(name)
        }
