"""The LDAP suffix, which every DN of a domain ends in."""

import re
from collections.abc import Iterable
from typing import Final

from ud_proto.errors import InvalidName
from ud_proto.naming.dn import Rdn, parse_dn

DEFAULT_LDAP_SUFFIX: Final = "dc=ud,dc=internal"

_DNS_NAME: Final = re.compile(r"[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)*")


def parse_suffix(text: str) -> list[Rdn]:
    """Raises ``InvalidName``."""
    rdns = parse_dn(text) if "=" in text else []
    if not rdns or any(rdn.others or not rdn.value for rdn in rdns):
        raise InvalidName(f"{text[:200]!r} is not a DN such as dc=example,dc=org")
    return rdns


def suffix_of(domain: str) -> str:
    """From a DNS name (RFC 2247) or a DN. Raises ``InvalidName``."""
    if _DNS_NAME.fullmatch(domain):
        return ",".join(f"dc={label}" for label in domain.split("."))
    parse_suffix(domain)
    return domain


def login_at_domain(login: str, suffix: Iterable[Rdn]) -> str:
    """Such as ``kit@example.org``. A login that is an address already stays as it is."""
    return login if "@" in login else f"{login}@{'.'.join(rdn.value for rdn in suffix)}"
