"""LDAPv3 without IO: BER, messages, LDIF, and the directory as LDAP sees it."""
