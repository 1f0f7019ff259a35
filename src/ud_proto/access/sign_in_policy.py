"""The rules for signing in that the domain and groups set, and which of them bind an account."""

from collections.abc import Iterable
from typing import Any, Final, NamedTuple

from ud_proto.access.effective_grants import effective_grants
from ud_proto.schema.sign_in import LESS_IS_STRICTER, RULES
from ud_proto.store.entry import Entry
from ud_proto.store.store import Store


class SignInPolicy(NamedTuple):
    """The defaults apply where the domain sets nothing."""

    min_length: int = 12
    refuse_guessable: bool = True
    max_age_seconds: int | None = None
    passwords_remembered: int = 0  # the current one counts
    require_second_factor: bool = False
    require_ldap_code: bool = False
    lockout_failures: int | None = None
    lockout_seconds: int = 15 * 60


_DEFAULTS: Final = SignInPolicy()._asdict()


def rules_on(store: Store, holder: Entry) -> dict[str, Any]:
    """Those that the root or a group sets itself, by the names of ``SignInPolicy``."""
    rules: dict[str, Any] = {}
    held, ids = {*holder.shape.attributes, *holder.loose_attributes()}, store.ids
    for rule, row in RULES.items():
        if ids[row.name] in held and (text := holder.value(ids[row.name])) is not None:
            rules[rule] = rule_value(rule, text)
    return rules


def rule_value(rule: str, text: str) -> bool | int:
    return text == "true" if RULES[rule].syntax == "boolean" else int(text)


def combined_policy(domain: dict[str, Any], groups: Iterable[dict[str, Any]]) -> SignInPolicy:
    """The domain's rules replace the defaults, and a group's can only tighten the domain's."""
    rules = _DEFAULTS | domain
    for group in groups:
        for rule, value in group.items():
            stricter = min if rule in LESS_IS_STRICTER else max
            rules[rule] = value if rules[rule] is None else stricter(rules[rule], value)
    return SignInPolicy(**rules)


def is_tightened_by(policy: SignInPolicy, groups: Iterable[dict[str, Any]]) -> bool:
    return combined_policy(policy._asdict(), groups) != policy


def policy_through(store: Store, groups: Iterable[str]) -> SignInPolicy:
    root, alive = store.alive(store.state.domain_id), filter(None, map(store.alive, groups))
    domain = rules_on(store, root) if root else {}
    return combined_policy(domain, (rules_on(store, group) for group in alive))


def policy_of(store: Store, account: Entry | None, now_us: int) -> SignInPolicy:
    """An account that has yet to be created is in no group."""
    principals = [account.id] if account else []
    return policy_through(store, effective_grants(store, principals, now_us).memberships)
