"""The floors for the rename and for the member add on a replica, whose samples follow idling.

Each is timed by the code that times ours, beside slapd doing all of its work.
"""

from collections.abc import Iterator
from pathlib import Path
from shutil import copytree
from time import sleep

from benchmarks import data, groups, http_wire, replicas
from benchmarks.bare_node import BareNode
from benchmarks.rows import Row
from benchmarks.slapd import Slapd

# A bare node's read gives its last write, so this puts there what the rename's read looks for.
_TOKEN = '"path":"/team"'


def rows(folder: Path, users: int) -> Iterator[Row]:
    yield _rename(folder, users)
    yield _member_add(folder, users)


def _rename(folder: Path, users: int) -> Row:
    with Slapd(folder / "slapd") as slapd, BareNode(folder / "bare") as bare:
        team = groups.seed_slapd(slapd, users)
        bare.start()
        times_ms = groups.rename_ms(slapd, bare.http, _TOKEN, data.user_guid(0), team[-1])
    name = "Floor: rename an OU and read a member, with no rules"
    return Row(name, *times_ms, "ms", groups.RENAME_TARGET)


def _member_add(folder: Path, users: int) -> Row:
    with (
        Slapd(folder / "slapd1") as slapd1,
        Slapd(folder / "slapd2") as slapd2,
        BareNode(folder / "replica") as replica,
        BareNode(folder / "origin", replica) as origin,
    ):
        replicas.pair_and_seed(slapd1, slapd2, users)
        # In place of its first sync, which takes minutes.
        copytree(slapd1.folder / "db", slapd2.folder / "db", dirs_exist_ok=True)
        for server in slapd1, slapd2, replica, origin:
            server.start()
        sleep(replicas.RECONNECT_S)
        peer = replicas.slapd_member_adds(slapd1, slapd2, users)
        bare: list[replicas.Trial] = []
        for guid in map(data.user_guid, range(replicas.ADDS)):
            write = http_wire.request("PATCH", "", _TOKEN, {"add": [{"value": guid}]})
            bare.append((write, (http_wire.request("GET", "", _TOKEN), guid.encode())))
        floor_ms = replicas.arrival_ms(origin.http, replica.http, bare, replicas.SETTLE_S)
        peer_ms = replicas.arrival_ms(slapd1.ldap, slapd2.ldap, peer, replicas.SETTLE_S)
    name = "Floor: one member add reaching a replica, with no rules"
    return Row(name, floor_ms, peer_ms, "ms", replicas.ADD_TARGET)
