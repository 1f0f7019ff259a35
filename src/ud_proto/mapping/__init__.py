"""Between an LDAP entry and an object, for the LDAP face, import and export alike.

These need no store, so the client uses them too:

- ``names``: which attributes an LDAP name means, and which name an attribute goes by;
- ``values``: a value's stored form and its LDAP form;
- ``standard_classes`` and ``shape``: classes, RDN types and naming values, shown and stored;
- ``membership`` and ``account_states``: LDAP's idioms for members and for locked accounts.

The others apply those rules to a store: ``catalog``, its fields and ``wildcards`` for reading, and
``new_entry``, ``modifications`` and ``renames`` for writing.
"""
