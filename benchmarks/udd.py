"""Our side: a real daemon with its default settings, and LDAP on."""

import os
import socket
import subprocess
import sys
from collections.abc import Iterable, Sequence
from compileall import compile_dir
from itertools import islice
from pathlib import Path
from time import sleep
from typing import Any
from urllib.parse import quote

import orjson

import ud_client
import ud_proto
import ud_server
from benchmarks import data, http_wire, ldap_wire
from benchmarks.load import Endpoint
from benchmarks.process import Server, free_port, wait_until

BIN = Path(sys.executable).parent
_QUIET_S = 3  # longer than the history waits between its writes


def run_as_installed() -> None:
    """An installer compiles what it installs, and a user's output is buffered."""
    for package in (ud_client, ud_proto, ud_server):
        compile_dir(package.__path__[0], quiet=1)
    os.environ.pop("PYTHONUNBUFFERED", None)


class Udd(Server):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.data_dir = folder / "data"
        self.http = Endpoint(free_port(), http_wire.scan)
        self.url = f"http://127.0.0.1:{self.http.port}"
        self.ldap_port = free_port()
        self.gip_address = f"127.0.0.1:{free_port(socket.SOCK_DGRAM)}"

    @property
    def token(self) -> str:
        return (self.data_dir / "admin-token").read_text().strip()

    def create_domain(self) -> None:
        self.run("udd", "new", "--domain", data.DOMAIN, "--address", self.gip_address)

    def join(self, other: "Udd") -> None:
        """Enrol in the other's domain, finish the first sync and start."""
        ticket = other.call("POST", "machines/invite", {"name": self.folder.name})["ticket"]
        self.run("udd", "join", "--ticket", ticket, "--address", self.gip_address)
        self.start()

    def check_same_as(self, other: "Udd") -> None:
        if self.call("GET", "digest") != other.call("GET", "digest"):
            raise RuntimeError("the replicas differ")

    def settle(self) -> None:
        """Wait until no snapshot rebuild is running or due."""

        def is_at_rest() -> bool:
            storage = self.call("GET", "storage")
            is_due = storage["erasureDebt"] or storage["durableBytes"] >= storage["rotationBytes"]
            # One snapshot and one log: nothing is sealed and waiting.
            return len(storage["files"]) == 2 and not is_due

        wait_until(is_at_rest, pause_s=0.05)

    def rest(self) -> None:
        """Wait out the work that a load leaves, which would take a core from both contenders."""
        self.settle()
        used_s = None
        while used_s != (used_s := self.children_cpu_s()):
            sleep(_QUIET_S)

    def complete_history(self) -> None:
        """A question about the history makes the node fetch what it lacks."""
        wait_until(lambda: not self.call("GET", "audit?limit=1").get("copying"))

    def run(self, program: str, *arguments: str) -> str:
        """Run ``ud`` or ``udd`` on this node's folder."""
        folder = ["--data-dir", str(self.data_dir)]
        ordered = [*folder, *arguments] if program == "ud" else [*arguments, *folder]
        done = subprocess.run([BIN / program, *ordered], capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"{program} {arguments[0]} failed: {done.stdout}{done.stderr}")
        return done.stdout

    def command(self) -> Sequence[str]:
        return [
            *(str(BIN / "udd"), "--data-dir", str(self.data_dir)),
            *("--listen", f"127.0.0.1:{self.http.port}"),
            *("--ldap-listen", f"127.0.0.1:{self.ldap_port}"),
        ]

    def probe(self) -> None:
        self.call("GET", "root")

    def call(self, method: str, path: str, body: object = None) -> Any:
        with self.http.connect() as connection:
            answer = connection.ask(http_wire.request(method, path, self.token, body))
        return orjson.loads(answer.partition(b"\r\n\r\n")[2] or b"null")

    def guid(self, path: str) -> str:
        guid: str = self.call("GET", f"path{quote(path)}")["id"]
        return guid

    def batch(self, operations: Iterable[dict[str, object]]) -> list[str]:
        operations, guids = iter(operations), []
        while some := list(islice(operations, 1000)):
            guids += [r["id"] for r in self.call("POST", "batch", {"operations": some})["results"]]
        return guids

    def create(self, parent: str, name: str, class_: str, **values: Iterable[str]) -> str:
        attributes = {key: [{"value": value} for value in each] for key, each in values.items()}
        operation = {"parent": parent, "name": name, "class": class_, "attributes": attributes}
        return self.batch([{"op": "create", **operation}])[0]

    def seed(self, users: int) -> None:
        for unit in range(data.UNITS):
            self.create("/", data.unit_name(unit), "organizationalUnit")
        self.batch(
            {"op": "create", "parent": f"/{data.unit_name(n)}", "id": data.user_guid(n)}
            | data.user_body(n)
            for n in range(users)
        )

    def account(self, login: str, grant: str) -> tuple[str, Endpoint]:
        """Make a user with a grant on the root. Returns its token, and LDAP bound as it."""
        guid = self.create("/", login, "user", **{"Std-uid": [login]})
        self.call("PUT", f"objects/{guid}/password", {"password": data.PASSWORD})
        self.batch([{"op": "edit", "id": "/", "attribute": grant, "add": [{"value": guid}]}])
        token = self.call("POST", "login", {"login": login, "password": data.PASSWORD})["token"]
        greeting = ldap_wire.bind(f"cn={login},{data.SUFFIX}", data.PASSWORD)
        return token, Endpoint(self.ldap_port, ldap_wire.scan, greeting)
