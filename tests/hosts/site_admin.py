"""A site's own scripts, which write users, groups and rules over LDAP."""

from itertools import count

from tests.ldap.company import GROUPS, PEOPLE, SUFFIX, Company
from ud_proto.syntax.password_hashes import SALT_BYTES, hash_password

FIRST_PASSWORD = "plum gravel otter"
SUDOERS = f"ou=SUDOers,{SUFFIX}"
_HASH = hash_password(FIRST_PASSWORD.encode(), bytes(SALT_BYTES))


class SiteAdmin(Company):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self._ids = count(20_000)
        self.add(SUDOERS, "organizationalUnit")

    def add(self, dn, classes, **attributes):
        assert self.admin.add(dn, classes.split(), attributes), self.admin.result
        return dn

    def change(self, dn, kind, **attributes):
        changes = {name: [(f"MODIFY_{kind.upper()}", one)] for name, one in attributes.items()}
        assert self.admin.modify(dn, changes), self.admin.result

    def posix_user(self, login):
        return self.add(
            f"uid={login},{PEOPLE}",
            "inetOrgPerson posixAccount shadowAccount",
            cn=login,
            sn=login,
            uidNumber=next(self._ids),
            gidNumber=500,
            homeDirectory=f"/home/{login}",
            userPassword=_HASH,
        )

    def posix_group(self, name, **attributes):
        return self.add(
            f"cn={name},{GROUPS}", "posixGroup", gidNumber=next(self._ids), **attributes
        )

    def sudo_rule(self, name, user, command, **attributes):
        attributes = {"sudoUser": user, "sudoHost": "ALL", "sudoCommand": command} | attributes
        return self.add(f"cn={name},{SUDOERS}", "sudoRole", **attributes)
