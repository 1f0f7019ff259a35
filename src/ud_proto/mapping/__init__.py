"""Between an LDAP entry and an object, for the LDAP face, import and export alike."""
