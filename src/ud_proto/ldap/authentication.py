"""Bind and who-am-I."""

from ud_proto.access.principals import index_logins
from ud_proto.access.uniqueness import index_claims
from ud_proto.auth import sign_in
from ud_proto.directory.lookup import check_joined
from ud_proto.errors import RateLimited
from ud_proto.ldap import responses
from ud_proto.ldap.requests import Bind
from ud_proto.ldap.session import LdapSession, Tls
from ud_proto.mapping.logins import shares_login
from ud_proto.mapping.lookup import read_dn
from ud_proto.mapping.results import LdapError, Result
from ud_proto.schema.matching import rdn_key
from ud_proto.schema.policies import POSIX_ID_ATTRIBUTES
from ud_proto.search.addresses import Addresses
from ud_proto.steps import AWAIT_DURABLE, Steps


def bind(session: LdapSession, request: Bind) -> Steps[bytes]:
    """The name is a DN, or with no ``=`` in it a login."""
    name, password = request.name, request.password
    if not password:
        if name:  # Many applications would take success for a sign-in (RFC 4513 §5.1.2).
            raise LdapError(Result.UNWILLING_TO_PERFORM, "a bind with a name needs a password")
        return responses.SUCCESS
    if not session.loopback and session.tls is not Tls.ACTIVE:
        raise LdapError(Result.CONFIDENTIALITY_REQUIRED, "a password needs StartTLS or LDAPS")
    check_joined(session.node.store)
    accounts, store = session.accounts, session.node.store
    proof, visitor = sign_in.Proof(password), session.visitor()
    try:
        if "=" in name:
            rdns = read_dn(name)
            yield from index_logins(store)
            found = store.derived(Addresses).find(name)
            # Every spelling of a DN counts against one allowance of failures.
            spelled = "/".join(value for rdn in rdns for _, value in rdn_key(rdn))
            entry = None if not found or shares_login(store, found) else found
            caller = yield from sign_in.sign_in(accounts, entry, spelled, proof, visitor)
        else:
            caller = yield from sign_in.log_in(accounts, name, proof, visitor)
    except sign_in.ExpiredBind as error:
        session.expired_caller = error.caller
        raise
    except RateLimited as error:
        # Not "busy", at which clients try another server or their cached passwords.
        raise LdapError(Result.INVALID_CREDENTIALS, str(error)) from None
    for attribute in POSIX_ID_ATTRIBUTES:  # here, where it can pause, for the searches that follow
        yield from index_claims(store, attribute)
    if caller.second_factor:
        yield AWAIT_DURABLE  # or a crash would make its code good again
    session.caller, session.bound_us = caller, session.now.monotonic_us
    session.count_today()
    return responses.SUCCESS


def who_am_i(session: LdapSession) -> bytes:
    identity = ""
    if session.caller is not None:
        view = session.view(session.rights(before_password_change=True))
        identity = "dn:" + view.addresses.dn(session.own_entry())
    return responses.SUCCESS + responses.extended_value(identity.encode())
