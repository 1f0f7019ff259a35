"""What another directory implies, and ours must hold: primary groups and password policies.

This edits and adds records, so the rest of an import treats them as the file's own.
"""

from collections.abc import Callable, Collection, Mapping

from ud_client.transfer.foreign import GROUPS_TYPE, sid_text
from ud_client.transfer.foreign_values import ForeignValues, every_entry
from ud_client.transfer.password_policies import PasswordPolicies, Policies
from ud_client.transfer.report import Findings
from ud_client.transfer.rows import Row
from ud_client.transfer.tree import Entry, Tree
from ud_proto.mapping.foreign_policies import (
    ForeignPolicy,
    laxest_policy,
    rules_not_carried,
    rules_of,
    strictest_policy,
)
from ud_proto.mapping.ldif import LdifValue, Record
from ud_proto.mapping.standard_classes import native_class
from ud_proto.mapping.values import to_bytes
from ud_proto.naming import escape_dn_value


def complete_tree(
    tree: Tree,
    descriptions: set[str],
    findings: Findings,
    *,
    skipped: Collection[str],
    domain: Entry | None,
) -> None:
    """``domain`` is the entry that becomes the root, if one does. ``descriptions`` grows."""
    unwanted = {name.lower() for name in skipped}

    def skips(description: str) -> bool:
        return description.lower() in unwanted

    _join_primary_groups(tree, descriptions, skips, findings)
    policies = PasswordPolicies(tree, descriptions, skips)
    for entry in policies.unreadable:
        findings.problems.append(entry.finding("a limit of this policy is no number"))
    if policies.limits:
        _PolicyCarrier(tree, policies, descriptions, findings).carry(domain)


def _join_primary_groups(
    tree: Tree, descriptions: set[str], skips: Callable[[str], bool], findings: Findings
) -> None:
    """Active Directory leaves a user out of the ``member`` of its primary group."""
    values = ForeignValues(descriptions, ("primarygroupid", "objectsid"), skips)
    names = [name for name, key in values.keys.items() if key == "primarygroupid"]
    if not names:
        return
    found = {entry: values.given(entry) for entry in every_entry(tree)}
    sids = {
        entry: str(sid_text(to_bytes(text)) if text.startswith("\1") else text)
        for entry, given in found.items()
        for text in given.get("objectsid", ())[:1]
    }
    holders = {sid: entry for entry, sid in sids.items()}
    for entry, given in found.items():
        if not (entry.record and "primarygroupid" in given):
            continue
        number = given["primarygroupid"][0]
        group = holders.get(f"{sids.get(entry, '').rpartition('-')[0]}-{number}")
        for name in names:
            entry.record.attributes.pop(name, None)
        if not (group and group.record):
            reason = "its group is not in the file, or no objectSid says which it is"
            findings.omitted[f"primaryGroupID {number}", reason] += 1
        elif _has_column(entry.record, GROUPS_TYPE) and not _has_column(group.record, "member"):
            _add(entry.record, GROUPS_TYPE, [group.dn], descriptions)
        else:
            _add(group.record, "member", [entry.dn], descriptions)


def _has_column(record: Record, name: str) -> bool:
    return isinstance(record, Row) and (name in record.attributes or name in record.blank)


def _add(record: Record, name: str, values: list[LdifValue], descriptions: set[str]) -> None:
    if name not in record.attributes:
        name = next((one for one in record.attributes if one.lower() == name.lower()), name)
        descriptions.add(name)
        if isinstance(record, Row):
            record.blank = {*record.blank} - {name}
    record.attributes.setdefault(name, []).extend(values)


class _PolicyCarrier:
    """Here a group's rules can only tighten the domain's. So the domain gets what every user is
    held to, and each policy that asks more becomes a group of its users."""

    def __init__(
        self, tree: Tree, policies: PasswordPolicies, descriptions: set[str], findings: Findings
    ) -> None:
        self._tree, self._policies = tree, policies
        self._descriptions, self._findings = descriptions, findings

    def carry(self, domain: Entry | None) -> None:
        policies, users = self._policies, self._users()
        common = ForeignPolicy()
        if domain and domain.record:
            common = laxest_policy([*map(policies.combined, {policies.default, *users})])
            if rules := rules_of(common):
                self._set(domain.record, rules)
                self._findings.note(
                    "every account here, imported or not, is held to what the file's password "
                    f"policies share: {_listed(rules)}"
                )
        if policies.default:
            names = " and ".join(one.label() for one in policies.default)
            self._findings.note(f"users who name no password policy are held to {names}")
        for policy, limits in policies.limits.items():
            members = [user for bound, some in users.items() if policy in bound for user in some]
            if members and rules_of(strictest_policy([common, limits])) != rules_of(common):
                self._add_group(policy, rules_of(limits), members)
            if not members and policy not in policies.default:
                reason = "its password policy, which binds no user in the file"
                self._findings.left_out.append(policy.finding(reason))
            elif lost := rules_not_carried(policies.given[policy]):
                reason = f"of its password policy, {', '.join(lost)}: there is no such rule here"
                self._findings.left_out.append(policy.finding(reason))

    def _users(self) -> dict[Policies, list[Entry]]:
        spelled = {one.lower(): one for one in self._descriptions}
        class_type, password_type = spelled.get("objectclass", ""), spelled.get("userpassword")
        users: dict[Policies, list[Entry]] = {}
        for entry in every_entry(self._tree):
            if entry.record and not entry.deleted_at and entry not in self._policies.given:
                attributes = entry.record.attributes
                classes = map(str, attributes.get(class_type, ()))
                if password_type in attributes or native_class(classes) == "user":
                    users.setdefault(self._policies.of(entry), []).append(entry)
        return users

    def _add_group(self, policy: Entry, rules: Mapping[str, str], members: list[Entry]) -> None:
        is_domain = policy.rdn.type.lower() == "dc" or policy.parent is None
        parent = policy if is_domain or policy.parent is None else policy.parent
        name = f"{'Password policy' if is_domain else policy.rdn.value} users"
        record = Record(policy.finding("").line, f"cn={escape_dn_value(name)},{parent.dn}", {})
        class_type = next(one for one in self._descriptions if one.lower() == "objectclass")
        _add(record, class_type, ["groupOfNames"], self._descriptions)
        _add(record, "member", [one.dn for one in members], self._descriptions)
        self._set(record, rules)
        self._tree.take(record)
        reason = f"its password policy is carried by the new group {record.dn}: {_listed(rules)}"
        self._findings.notes.append(policy.finding(reason))

    def _set(self, record: Record, rules: Mapping[str, str]) -> None:
        for name, limit in rules.items():
            record.attributes.setdefault(name, [limit])
        self._descriptions.update(rules)


def _listed(rules: Mapping[str, str]) -> str:
    return ", ".join(f"{name} {limit}" for name, limit in rules.items())
