"""Bind, who-am-I and password modify."""

from base64 import urlsafe_b64encode
from typing import Final

from ud_proto.access.caller import Caller
from ud_proto.access.levels import Level
from ud_proto.access.writes import check_credentials
from ud_proto.accounts import passwords
from ud_proto.accounts.claims import claimants, index_claims
from ud_proto.directory.entry import Entry
from ud_proto.directory.lookup import check_joined
from ud_proto.directory.store import Store
from ud_proto.errors import RateLimited
from ud_proto.ldap import ber, responses
from ud_proto.ldap.requests import Bind
from ud_proto.ldap.results import Refusal, Result
from ud_proto.ldap.session import POSIX_IDS, Session, Tls, entry_at, read_dn
from ud_proto.search.addresses import Addresses
from ud_proto.search.scene import Scene
from ud_proto.steps import Steps

_GENERATED_PASSWORD_BYTES: Final = 15


def bind(session: Session, request: Bind) -> Steps[bytes]:
    """The name is a DN, or with no ``=`` in it a login."""
    name, password = request.name, request.password
    if not password:
        if name:  # Many applications would take success for a sign-in (RFC 4513 §5.1.2).
            raise Refusal(Result.UNWILLING_TO_PERFORM, "a bind with a name needs a password")
        return responses.SUCCESS
    if not session.loopback and session.tls is not Tls.ACTIVE:
        raise Refusal(Result.CONFIDENTIALITY_REQUIRED, "a password needs StartTLS or LDAPS")
    check_joined(session.node.store)
    accounts, store = session.accounts, session.node.store
    try:
        if "=" in name:
            rdns = read_dn(name)
            yield from index_claims(store, "Std-uid")
            nearest, beyond = store.companion(Addresses).nearest(rdns)
            # Every spelling of a DN counts against one allowance of failures.
            spelled = "/".join(rdn.value for rdn in rdns)
            entry = None if beyond or not nearest or _shares_login(store, nearest) else nearest
            caller = yield from _check(session, entry, spelled, password)
        else:
            caller = yield from passwords.log_in(
                accounts, name, password, session.client, session.clock
            )
    except RateLimited as error:
        # Not "busy", at which clients try another server or their cached passwords.
        raise Refusal(Result.INVALID_CREDENTIALS, str(error)) from None
    for attribute in POSIX_IDS:  # here, where it can pause, for the searches that follow
        yield from index_claims(store, attribute)
    session.caller = caller
    return responses.SUCCESS


def _shares_login(store: Store, entry: Entry) -> bool:
    """Applications bind by DN but know users by login, and could admit one as the other."""
    login = entry.value(store.ids["Std-uid"])
    return login is not None and len(claimants(store, "Std-uid", login)) > 1


def _check(session: Session, entry: Entry | None, name: str, password: bytes) -> Steps[Caller]:
    return passwords.check_password(
        session.accounts, entry, name, password, session.client, session.clock
    )


def who_am_i(session: Session) -> bytes:
    identity = ""
    if session.caller is not None:
        scene = session.scene(session.rights())
        identity = "dn:" + scene.addresses.dn(_own_entry(session))
    return responses.SUCCESS + responses.extended_value(identity.encode())


def _own_entry(session: Session) -> Entry:
    assert session.caller is not None and session.caller.principal is not None
    return session.node.store.entries[session.caller.principal]


def modify_password(session: Session, value: bytes | None) -> Steps[bytes]:
    """RFC 3062. With no new password given, one is made up and returned."""
    match ber.split(value or b"\x30\x00"):
        case [(0x30, content)]:
            fields = dict(ber.split(content))
        case _:
            raise ber.ProtocolError("malformed password modify request")
    identity, old, new = (fields.get(tag) for tag in (0x80, 0x81, 0x82))
    scene = session.scene(session.rights())
    entry = _identified(scene, ber.read_text(identity)) if identity else _own_entry(session)
    generated = b""
    if new is None:
        new = urlsafe_b64encode(session.node.entropy(_GENERATED_PASSWORD_BYTES))
        generated = responses.extended_value(ber.sequence(ber.element(0x80, new)))
    if old is not None:
        yield from check_old_password(session, entry, old)
    assert session.caller is not None
    yield from passwords.set_password(
        session.accounts, session.caller, entry.id, new, session.clock
    )
    stay_bound(session)
    yield from session.durable()
    return responses.SUCCESS + generated


def _identified(scene: Scene, identity: str) -> Entry:
    """A DN, ``dn:`` and a DN, or a login with or without ``u:``."""
    if "=" in identity and not identity.startswith("u:"):
        return entry_at(scene, identity.removeprefix("dn:"))
    found = claimants(scene.store, "Std-uid", identity.removeprefix("u:"))
    if len(found) != 1 or not scene.can_read(found[0]):
        raise Refusal(Result.NO_SUCH_OBJECT, "no user has this login")
    return found[0]


def check_old_password(session: Session, entry: Entry, old: bytes) -> Steps[None]:
    check_credentials(session.rights(), entry, Level.RESET)
    yield from _check(session, entry, entry.id, old)


def stay_bound(session: Session) -> None:
    """Call right after a write of a password, which ends all other logins of its account."""
    caller = session.caller
    assert caller is not None and caller.principal is not None
    lapses = session.accounts.lapses.count(session.node.store, caller.principal)
    session.caller = caller._replace(lapses=lapses)
