"""Setting a password: by password modify, or as ``userPassword`` in an add or a modify."""

from base64 import urlsafe_b64encode
from collections.abc import Sequence
from typing import Final, NamedTuple

from ud_proto.access.writes import check_credentials
from ud_proto.auth import passwords
from ud_proto.directory.attributes import put_values
from ud_proto.directory.transaction import Transaction
from ud_proto.directory.values import Value
from ud_proto.ldap import ber, responses
from ud_proto.ldap.session import LdapSession
from ud_proto.mapping.logins import only_user
from ud_proto.mapping.lookup import entry_at
from ud_proto.mapping.modifications import Modification, ModificationKind
from ud_proto.mapping.results import LdapError, Result
from ud_proto.mapping.values import read_text
from ud_proto.schema.levels import Level
from ud_proto.schema.policies import attributes_where
from ud_proto.search.read_view import ReadView
from ud_proto.steps import Steps
from ud_proto.store.entry import Entry
from ud_proto.syntax import password_hashes

_GENERATED_PASSWORD_BYTES: Final = 15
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
    view = session.view(session.rights())
    entry = _identified(view, read_text(identity)) if identity else session.own_entry()
    generated = b""
    if new is None:
        new = urlsafe_b64encode(session.node.entropy(_GENERATED_PASSWORD_BYTES))
        generated = responses.extended_value(ber.sequence(ber.element(0x80, new)))
    if old is not None:
        yield from _check_old_password(session, entry, old)
    assert session.caller is not None
    yield from passwords.set_password(
        session.accounts, session.caller, entry.id, new, session.clock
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


def _check_old_password(session: LdapSession, entry: Entry, old: bytes) -> Steps[None]:
    check_credentials(session.rights(), entry, Level.RESET)
    yield from session.check_password(entry, entry.id, old)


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
    rights = session.rights()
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
    if old:
        yield from _check_old_password(session, entry, _only(old))
    settings = [c.values for c in changes if c.kind != ModificationKind.DELETE or not c.values]
    if not settings or not settings[-1]:
        return Password(None)
    return (yield from new_password(session, settings[-1]))


def _only(secrets: Sequence[bytes]) -> bytes:
    if len(secrets) > 1:
        raise LdapError(Result.CONSTRAINT_VIOLATION, "an account has one password")
    return secrets[0]


def new_password(session: LdapSession, secrets: Sequence[bytes]) -> Steps[Password]:
    secret = _only(secrets)
    if password_hashes.looks_hashed(text := read_text(secret)):
        return Password(text, ready_made=True)
    return Password((yield from passwords.hash_new_password(session.accounts, secret)))


def write_password(tx: Transaction, entry: Entry, password: Password) -> None:
    if password.hashed and password.ready_made:
        put_values(tx, entry, _HASHED, [Value(password.hashed)])
    else:
        passwords.write_password(tx, entry, password.hashed)
