"""Fields that stand in for other directories' attributes, worked out from what we store.

An entry that holds a value under the same name, as an import may have left, shows that instead.
"""

from base64 import b64decode
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from typing import Final
from uuid import UUID

from ud_proto.access.account_status import is_active, locked_since
from ud_proto.clock import US_PER_SECOND
from ud_proto.mapping.account_states import WRITABLE_STATES, AccountState
from ud_proto.mapping.names import AttributeNames
from ud_proto.mapping.values import read_text
from ud_proto.naming import escape_dn_value
from ud_proto.naming.suffixes import login_at_domain
from ud_proto.schema.ldap_attributes import standard_attribute
from ud_proto.schema.matching import BINARY, CASELESS, rule_of_type
from ud_proto.schema.standard import DISABLED, LOGIN
from ud_proto.search.fields import Candidates, Field, union
from ud_proto.search.read_view import ReadView, Subject
from ud_proto.store.entry import Entry
from ud_proto.store.sorted_keys import Span
from ud_proto.syntax import format_timestamp

Compute = Callable[[Subject, ReadView], str | None]
Find = Callable[[str, ReadView], Candidates]

# By our class: Active Directory's category, and its sAMAccountType.
_KINDS: Final = {
    "user": ("Person", "805306368"),
    "group": ("Group", "268435456"),
    "computer": ("Computer", "805306369"),
    "organizationalUnit": ("Organizational-Unit", None),
    "domainRoot": ("Domain-DNS", None),
}
_CATEGORY_NAMES: Final = {
    **dict.fromkeys(("user", "inetorgperson", "organizationalperson"), "person"),
    "organizationalunit": "organizational-unit",
    "domaindns": "domain-dns",
}


class StandIn(Field):
    """It is returned only by name. ``find`` gives the candidates for a key."""

    def __init__(
        self, name: str, names: AttributeNames, compute: Compute, find: Find | None = None
    ) -> None:
        standard = standard_attribute(name)
        assert standard is not None
        rule = rule_of_type(standard.type)
        super().__init__(name, standard.type.syntax, rule, single_valued=True, operational=True)
        self.stored = names.meanings(name)
        self._compute, self._find = compute, find

    def values(self, subject: Subject, view: ReadView) -> Iterable[str]:
        if not subject.readable or (
            self.stored and any(s.id in subject.values for s in self.stored)
        ):
            return ()
        value = self._compute(subject, view)
        return () if value is None else (value,)

    def candidates(self, key: str, view: ReadView) -> Candidates:
        return self._find(key, view) if self._find else None


class AccountStateField(StandIn):
    """A write to it goes to the account's own attribute."""

    writable = True

    def __init__(self, state: AccountState, names: AttributeNames) -> None:
        super().__init__(state.name, names, self._shown)
        self.state, self.operational = state, not state.is_users
        self.shows_lockout = state.name == "pwdAccountLockedTime"

    def lockout_time(self, entry: Entry, view: ReadView) -> str | None:
        """What it shows of an account that is locked out, and otherwise in good standing."""
        since_us = locked_since(view.store, entry, view.now_us) if self.shows_lockout else None
        if since_us is None or not is_active(view.store, entry, view.now_us):
            return None
        return format_timestamp(since_us - since_us % US_PER_SECOND)

    def _shown(self, subject: Subject, view: ReadView) -> str | None:
        state, entry = self.state, subject.entry
        if state.attribute != DISABLED:
            ends = subject.values.get(view.ids[state.attribute])
            return state.show(ends[0]) if ends and state.show else None
        if entry.class_id != view.ids["user"]:
            return None
        if not is_active(view.store, entry, view.now_us):
            return state.locked
        return self.lockout_time(entry, view) or state.open


class _Category(StandIn):
    """Its value is a DN, and a filter may give the last name of that, or a class's."""

    def __init__(self, names: AttributeNames) -> None:
        super().__init__("objectCategory", names, _category, _of_kind(0))
        self.rule = CASELESS

    def key(self, text: str, view: ReadView) -> str:
        name = CASELESS.key(text.partition(",")[0].rpartition("=")[2])
        return CASELESS.key(_category_dn(_CATEGORY_NAMES.get(name, name), view))


class _AccountName(StandIn):
    """People pickers that were made for Active Directory search it by prefix."""

    def __init__(self, names: AttributeNames) -> None:
        super().__init__("sAMAccountName", names, _account_name, _with_account_name)

    def candidates_in(self, span: Span, view: ReadView) -> Candidates:
        logins = view.indexes.sorted_values(view.ids[LOGIN], self.rule).find(span)
        return union(logins, view.indexes.sorted_names().find(span), (view.store.tree.conflicted,))


def _class_name(subject: Subject, view: ReadView) -> str:
    class_ = view.store.schema.classes.get(subject.entry.class_id)
    return class_.name if class_ else ""


def _category_dn(name: str, view: ReadView) -> str:
    return f"CN={escape_dn_value(name)},CN=Schema,CN=Configuration,{view.addresses.suffix_text}"


def _category(subject: Subject, view: ReadView) -> str | None:
    kind = _KINDS.get(_class_name(subject, view))
    return _category_dn(kind[0], view) if kind else None


def _account_type(subject: Subject, view: ReadView) -> str | None:
    return _KINDS.get(_class_name(subject, view), (None, None))[1]


def _of_kind(column: int) -> Find:
    def find(key: str, view: ReadView) -> Candidates:
        name = key.partition(",")[0].removeprefix("cn=")
        classes = (one for one, kind in _KINDS.items() if (kind[column] or "").lower() == name)
        return [view.store.instances.get(view.ids[one], {}).keys() for one in classes]

    return find


def _login(subject: Subject, view: ReadView) -> str | None:
    return next(iter(subject.values.get(view.ids[LOGIN], ())), None)


def _with_login(key: str, view: ReadView) -> Sequence[Collection[str]]:
    login = view.store.schema.attributes.get(view.ids[LOGIN])
    return [view.indexes.equality(login).get(key)] if login else []


def _account_name(subject: Subject, view: ReadView) -> str | None:
    is_group = subject.entry.class_id == view.ids["group"]
    return view.store.tree.name(subject.entry) if is_group else _login(subject, view)


def _with_account_name(key: str, view: ReadView) -> Candidates:
    return [*_with_login(key, view), view.indexes.names().get(key)]


def _principal_name(subject: Subject, view: ReadView) -> str | None:
    login = _login(subject, view)
    return login and login_at_domain(login, view.addresses.suffix)


def _with_principal_name(key: str, view: ReadView) -> Candidates:
    return [*_with_login(key, view), *_with_login(key.rpartition("@")[0], view)]


def _guid(spell: Callable[[UUID], str], read: Callable[[str], UUID]) -> tuple[Compute, Find]:
    def find(key: str, view: ReadView) -> Candidates:
        with suppress(ValueError):
            return ((str(read(key)),),)
        return ()

    return lambda subject, _: spell(UUID(subject.entry.id)), find


def _in_eights(guid: UUID) -> str:
    return "-".join(guid.hex[at : at + 8] for at in range(0, 32, 8))


def stand_ins(names: AttributeNames) -> list[StandIn]:
    little_endian = _guid(
        lambda guid: BINARY.stored_form(read_text(guid.bytes_le)),
        lambda key: UUID(bytes_le=b64decode(key)),
    )
    return [
        *(AccountStateField(state, names) for state in WRITABLE_STATES),
        _Category(names),
        StandIn("sAMAccountType", names, _account_type, _of_kind(1)),
        _AccountName(names),
        StandIn("userPrincipalName", names, _principal_name, _with_principal_name),
        StandIn("objectGUID", names, *little_endian),
        StandIn("nsUniqueId", names, *_guid(_in_eights, UUID)),
        StandIn("ipaUniqueID", names, *_guid(str, UUID)),
    ]
