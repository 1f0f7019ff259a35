"""The LDAP and LDAPS listeners."""

from ud_server.ldap.server import serving_ldap

__all__ = ["serving_ldap"]
