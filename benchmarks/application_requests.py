"""Applications' look-ups of one user, each with bytes that its answer must hold.

Those of sssd 2.8, Apache 2.4's mod_authnz_ldap and Gitea 1.25 are as captured from the programs.
Gitea's filter is the manual's, with a plain ``memberOf``, since slapd has no in-chain rule.
Authelia's were not captured: they use the kinds of filter that it is configured with.
"""

from collections.abc import Callable

from benchmarks import data
from benchmarks.ldap_wire import SUBTREE, all_of, any_of, equal, negated, paged, present, search
from benchmarks.load import Exchange
from benchmarks.posix_site import SITE_DN, login, project_dn, team_dn, user_dn

_SSSD_USER = """
    objectClass uid userPassword uidNumber gidNumber gecos homeDirectory loginShell
    krbPrincipalName cn memberOf modifyTimestamp modifyTimestamp shadowLastChange shadowMin
    shadowMax shadowWarning shadowInactive shadowExpire shadowFlag krbLastPwdChange
    krbPasswordExpiration pwdAttribute authorizedService accountExpires userAccountControl
    nsAccountLock host rhost loginDisabled loginExpirationTime loginAllowedTimeMap sshPublicKey
    userCertificate;binary mail
"""
_SSSD_GROUP = "objectClass cn userPassword gidNumber modifyTimestamp modifyTimestamp"


def sssd_user(number: int) -> Exchange:
    filter_ = all_of(
        equal("uid", login(number)),
        equal("objectclass", "posixAccount"),
        present("uid"),
        all_of(present("uidNumber"), negated(equal("uidNumber", "0"))),
    )
    return search(SITE_DN, SUBTREE, filter_, _SSSD_USER.split()), team_dn(number).encode()


def sssd_groups(number: int) -> Exchange:
    member = equal("member", user_dn(number))
    filter_ = all_of(member, equal("objectClass", "posixGroup"), present("cn"))
    request = search(SITE_DN, SUBTREE, filter_, _SSSD_GROUP.split(), controls=paged(1000))
    return request, project_dn(number).encode()


def apache(number: int) -> Exchange:
    filter_ = all_of(equal("objectClass", "person"), equal("uid", login(number)))
    return search(SITE_DN, SUBTREE, filter_, ["uid"], time_limit_s=60), user_dn(number).encode()


def gitea(number: int) -> Exchange:
    filter_ = all_of(
        equal("objectClass", "person"),
        equal("uid", login(number)),
        negated(equal("nsAccountLock", "TRUE")),
        equal("memberOf", team_dn(number)),
    )
    return search(SITE_DN, SUBTREE, filter_), data.user_mail(number).encode()


def authelia_user(number: int) -> Exchange:
    either = any_of(equal("uid", login(number)), equal("mail", login(number)))
    filter_ = all_of(either, equal("objectClass", "person"), negated(equal("pwdReset", "TRUE")))
    request = search(SITE_DN, SUBTREE, filter_, ["uid", "mail", "displayName"], size_limit=1)
    return request, data.user_mail(number).encode()


def authelia_groups(number: int) -> Exchange:
    either = any_of(equal("member", user_dn(number)), equal("uniqueMember", user_dn(number)))
    filter_ = all_of(either, negated(equal("pwdReset", "TRUE")))
    return search(SITE_DN, SUBTREE, filter_, ["cn"]), project_dn(number).encode()


LOOK_UPS: dict[str, Callable[[int], Exchange]] = {
    "sssd finds a user": sssd_user,
    "sssd finds a user's groups": sssd_groups,
    "Apache finds a user": apache,
    "Gitea finds a user": gitea,
    "Authelia finds a user": authelia_user,
    "Authelia finds a user's groups": authelia_groups,
}
