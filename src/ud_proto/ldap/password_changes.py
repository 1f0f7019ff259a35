"""Setting a password: by password modify, or as ``userPassword`` in an add or a modify."""

from base64 import urlsafe_b64encode
from collections.abc import Sequence
from typing import Final, NamedTuple

from ud_proto.access.sign_in_policy import policy_of
from ud_proto.access.writes import check_credentials, refuse_delegate
from ud_proto.auth import passwords
from ud_proto.clock import US_PER_SECOND
from ud_proto.directory.transaction import Transaction
from ud_proto.directory.values import canonical
from ud_proto.errors import AttributeNotPermitted
from ud_proto.ldap import ber, responses
from ud_proto.ldap.session import LdapSession
from ud_proto.mapping.logins import only_user
from ud_proto.mapping.lookup import entry_at
from ud_proto.mapping.net_changes import Modification, ModificationKind
from ud_proto.mapping.results import LdapError, Result
from ud_proto.mapping.values import read_text
from ud_proto.schema.levels import Level
from ud_proto.schema.policies import attributes_where
from ud_proto.search.read_view import ReadView
from ud_proto.steps import Steps
from ud_proto.store.entry import Entry
from ud_proto.syntax import password_hashes

_GENERATED_PASSWORD_BYTES: Final = 15
# A bind this recent has given the current password. A connection in a pool has not.
_BIND_PROVES_US: Final = 5 * 60 * US_PER_SECOND
(_HASHED,) = attributes_where(lambda policy: policy.takes_hash)
PASSWORD_NAMES: Final = ("userpassword", _HASHED.lower(), "2.5.4.35")


class Password(NamedTuple):
    """No hash removes the password. One that came ready-made needs an admin of the root."""

    hashed: str | None
    ready_made: bool = False


def modify_password(session: LdapSession, value: bytes | None) -> Steps[bytes]:
    """RFC 3062. With no new password given, one is made up and returned."""
    match ber.split(value or b"\x30\x00"):
        case [(0x30, content)]:
            fields = dict(ber.split(content))
        case _:
            raise ber.ProtocolError("malformed password modify request")
    identity, old, new = (fields.get(tag) for tag in (0x80, 0x81, 0x82))
    if session.caller is not None or session.expired_caller is None or old is None:
        return (yield from _modify_password(session, identity, old, new))
    session.caller = session.expired_caller  # for this operation alone
    try:
        return (yield from _modify_password(session, identity, old, new))
    finally:
        session.caller = None


def _modify_password(
    session: LdapSession, identity: bytes | None, old: bytes | None, new: bytes | None
) -> Steps[bytes]:
    view = session.view(session.rights(before_password_change=True))
    entry = _identified(view, read_text(identity)) if identity else session.own_entry()
    generated = b""
    if new is None:
        least = policy_of(view.store, entry, session.now.wall_us).min_length
        new = urlsafe_b64encode(session.node.entropy(max(_GENERATED_PASSWORD_BYTES, least)))
        generated = responses.extended_value(ber.sequence(ber.element(0x80, new)))
    assert session.caller is not None
    change = _change(session, new, old)
    yield from passwords.set_password(
        session.accounts, session.caller, entry.id, change, session.visitor()
    )
    stay_bound(session)
    yield from session.durable()
    return responses.SUCCESS + generated


def _identified(view: ReadView, identity: str) -> Entry:
    """A DN, ``dn:`` and a DN, or a login with or without ``u:``."""
    if "=" in identity and not identity.startswith("u:"):
        return entry_at(view, identity.removeprefix("dn:"))
    if (found := only_user(view, identity.removeprefix("u:"))) is None:
        raise LdapError(Result.NO_SUCH_OBJECT, "no user has this login")
    return found


def _change(session: LdapSession, new: bytes | None, old: bytes | None) -> passwords.PasswordChange:
    assert session.caller is not None
    is_recent = session.now.monotonic_us - session.bound_us < _BIND_PROVES_US
    is_proved = is_recent and session.caller.via == "password"
    return passwords.PasswordChange(new, old, is_proved=is_proved)


def stay_bound(session: LdapSession) -> None:
    """Call right after a write of a password, which ends all other logins of its account."""
    caller = session.caller
    assert caller is not None and caller.principal is not None
    lapses = session.accounts.lapses.count(session.node.store, caller.principal)
    session.caller = caller._replace(lapses=lapses)


def changed_password(
    session: LdapSession, dn: str, changes: Sequence[Modification]
) -> Steps[Password]:
    """Deleting a value proves the old password. An add replaces, since there is only one."""
    rights = session.rights(before_password_change=True)
    entry = entry_at(session.view(rights), dn)
    check_credentials(rights, entry, Level.RESET)
    for change in changes:
        if change.kind > ModificationKind.REPLACE or (
            change.kind == ModificationKind.ADD and not change.values
        ):
            raise LdapError(Result.PROTOCOL_ERROR, "userPassword can be added, deleted or replaced")
    old = [
        value
        for change in changes
        if change.kind == ModificationKind.DELETE
        for value in change.values
    ]
    settings = [c.values for c in changes if c.kind != ModificationKind.DELETE or not c.values]
    new = _only(settings[-1]) if settings and settings[-1] else None
    ready_made = _ready_made(new) if new else None
    asked = _change(session, None if ready_made else new, _only(old) if old else None)
    hashed = yield from passwords.prepare_change(
        session.accounts, rights.caller, entry.id, asked, session.visitor()
    )
    return ready_made or Password(hashed)


def _only(secrets: Sequence[bytes]) -> bytes:
    if len(secrets) > 1:
        raise LdapError(Result.CONSTRAINT_VIOLATION, "an account has one password")
    return secrets[0]


def _ready_made(secret: bytes) -> Password | None:
    text = read_text(secret)
    if password_hashes.is_lock_mark(text):
        return Password(None)
    return Password(text, ready_made=True) if password_hashes.looks_hashed(text) else None


def first_password(
    session: LdapSession, secrets: Sequence[bytes], names: Sequence[str]
) -> Steps[Password]:
    """For an entry that is being added, which has these names."""
    secret, accounts = _only(secrets), session.accounts
    return _ready_made(secret) or Password(
        (yield from passwords.hash_new_password(accounts, None, secret, session.now, names=names))
    )


def write_password(tx: Transaction, entry: Entry, password: Password) -> None:
    if entry.class_id != tx.store.ids["user"]:
        raise AttributeNotPermitted("only a user has a password")
    if password.hashed and password.ready_made:
        if tx.limits is not None:
            raise refuse_delegate("setting a ready-made hash")
        canonical(tx.store.schema.attribute_named(_HASHED), password.hashed)
    passwords.write_password(tx, entry, password.hashed)
