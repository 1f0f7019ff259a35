"""The peer: Debian's OpenLDAP on back-mdb, durable, indexed and tuned."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

from benchmarks import ldap_wire
from benchmarks.data import PASSWORD, SUFFIX
from benchmarks.load import Endpoint
from benchmarks.process import Server, free_port

ADMIN_DN = f"cn=admin,{SUFFIX}"

# Overlays, each enabled only for the rows that need it, since they slow the others.
REPAIR_REFERENCES = [
    *("overlay memberof", "memberof-refint true"),
    *("overlay refint", "refint_attributes member"),
]
NESTED_GROUPS = [
    "overlay dynlist",
    "dynlist-attrset groupOfURLs memberURL member+memberOf@groupOfNames*",
]


class Slapd(Server):
    """``top`` and ``database`` are further configuration lines; change them between starts."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        (folder / "db").mkdir()
        self.port = free_port()
        self.url = f"ldap://127.0.0.1:{self.port}"
        self.ldap = Endpoint(self.port, ldap_wire.scan, ldap_wire.bind(ADMIN_DN, PASSWORD))
        self.top: list[str] = []
        self.database: list[str] = []

    def seed(self, ldif: Path, *options: str) -> None:
        """Load offline."""
        command = [
            "/usr/sbin/slapadd",
            "-q",
            "-b",
            SUFFIX,
            "-f",
            self._configure(),
            "-l",
            str(ldif),
        ]
        subprocess.run([*command, *options], check=True, capture_output=True)

    def command(self) -> Sequence[str]:
        return ["/usr/sbin/slapd", "-d0", "-f", self._configure(), "-h", self.url]

    def probe(self) -> None:
        self.ldap.connect().socket.close()

    def _configure(self) -> str:
        schemas = ("core", "cosine", "inetorgperson", "dyngroup")
        modules = ("back_mdb", "syncprov", "accesslog", "memberof", "refint", "dynlist")
        lines = [
            *(f"include /etc/ldap/schema/{name}.schema" for name in schemas),
            "modulepath /usr/lib/ldap",
            *(f"moduleload {name}" for name in modules),
            *("loglevel 0", "threads 8", "tool-threads 2", "sizelimit unlimited"),
            *("sortvals member", f"sockbuf_max_incoming_auth {2**26 - 1}"),
            *self.top,
            *("database mdb", f"suffix {SUFFIX}", f"directory {self.folder / 'db'}"),
            *(f"rootdn {ADMIN_DN}", f'rootpw "{PASSWORD}"', f"maxsize {2**33}"),
            "index objectClass,cn,uid,mail,member,entryCSN,entryUUID eq",
            "multival member 100,10",
            *self.database,
        ]
        path = self.folder / "slapd.conf"
        path.write_text("\n".join(lines) + "\n")
        return str(path)
