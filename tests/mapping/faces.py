"""One directory through its three faces: LDAP, import and export."""

from contextlib import ExitStack, contextmanager

import ud_server
from tests.client.drivers import Command
from tests.ldap.company import ADMIN, SUFFIX, Company, code, entries
from ud_client import Client
from ud_proto.mapping.ldif import read_ldif
from ud_proto.mapping.values import read_text, to_bytes

_OUR_OWN_LINES = ("entryUUID", "udSchema", "udMeta")


def as_text(value):
    return value if isinstance(value, str) else read_text(value)


class Faces(Company):
    def __init__(self, client, url, stack, is_new):
        if is_new:
            super().__init__(client, url, stack)
        else:
            self.client, self.url, self._stack = client, url, stack
            self.admin = self.connect(ADMIN)

    def by_ldap(self, ldif):
        """Returns the last result code, or the first that is not success."""
        for record in read_ldif(ldif.encode()):
            if record.change == "add":
                values = {
                    name: [to_bytes(as_text(value)) for value in values]
                    for name, values in record.attributes.items()
                }
                self.admin.add(record.dn, attributes=values)
            elif record.change == "modify":
                changes = {}
                for operation, name, values in record.modifications:
                    changes.setdefault(name, []).append((f"MODIFY_{operation.upper()}", values))
                self.admin.modify(record.dn, changes)
            else:
                self.admin.modify_dn(record.dn, *record.rename)
            if code(self.admin):
                break
        return code(self.admin)

    def by_import(self, ldif, *options):
        self.file.write_text(ldif)
        return self.ud.json("import", self.file, *options)

    def exported(self):
        self.ud("export", self.file)
        return self.file.read_text()

    def assert_export_is_what_ldap_shows(self):
        exported = {
            record.dn: {
                name: sorted(map(as_text, values))
                for name, values in record.attributes.items()
                if name not in _OUR_OWN_LINES
            }
            for record in read_ldif(self.exported().encode())
        }
        shown = entries(self.admin, attributes=["*"], base=SUFFIX)
        shown = {dn: shown[dn] for dn in shown if "Domain Cont" not in dn and "LostAnd" not in dn}
        for entry in shown.values():
            # An export gives each membership once, as ``member``.
            entry.pop("memberUid", None)
            entry.pop("uniqueMember", None)
            if "Std-accountExpires" in entry:  # which says it to the second
                del entry["shadowExpire"]
        for entry in (*shown.values(), *exported.values()):
            # Other servers do not know our own class names, so an export gives few of them.
            ours = {"user", "group", "computer", "domainRoot"}
            entry["objectClass"] = sorted(set(entry["objectClass"]) - ours)
        assert exported == shown


@contextmanager
def served(monkeypatch, capsys, tmp_path, is_new=True):
    with ud_server.ephemeral(ldap=True) as server, ExitStack() as stack:
        client = stack.enter_context(Client(server.url, token=server.token))
        faces = Faces(client, server.ldap_url, stack, is_new)
        faces.ud, faces.file = Command(server, monkeypatch, capsys), tmp_path / "file.ldif"
        yield faces
