"""Bind and who-am-I."""

from ud_proto.accounts import passwords
from ud_proto.accounts.claims import claimants, index_claims
from ud_proto.directory.entry import Entry
from ud_proto.directory.lookup import check_joined
from ud_proto.directory.store import Store
from ud_proto.errors import RateLimited
from ud_proto.ldap import responses
from ud_proto.ldap.lookup import read_dn
from ud_proto.ldap.requests import Bind
from ud_proto.ldap.results import Refusal, Result
from ud_proto.ldap.session import POSIX_IDS, Session, Tls
from ud_proto.search.addresses import Addresses
from ud_proto.steps import Steps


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
            caller = yield from session.check_password(entry, spelled, password)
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


def who_am_i(session: Session) -> bytes:
    identity = ""
    if session.caller is not None:
        scene = session.scene(session.rights())
        identity = "dn:" + scene.addresses.dn(session.own_entry())
    return responses.SUCCESS + responses.extended_value(identity.encode())
