"""Features with which an admin looks after accounts: the past, sign-ins, policies and finding."""

from collections.abc import Iterator
from datetime import UTC, datetime

from benchmarks import data, ldap_wire
from benchmarks.data import SUFFIX
from benchmarks.features.interfaces import Feature
from benchmarks.features.large import CROWD
from benchmarks.ldap_wire import SUBTREE
from benchmarks.udd import Udd
from ud_client import Client
from ud_proto.api.payloads.sign_in import PolicyRules


def cycles(udd: Udd, users: int) -> Iterator[list[Feature]]:
    guid, name = data.user_guid(users // 3), data.user_name(users // 3)
    yield from ([feature] for feature in _past(udd, guid, name, data.user_mail(users // 3)))
    yield [_undo(udd, guid)]
    yield from ([feature] for feature in _accounts(guid, name))
    yield from ([feature] for feature in _finding(udd, users))
    yield _dynamic_group(data.user_mail(users // 3), name)


def _past(udd: Udd, guid: str, name: str, mail: str) -> Iterator[Feature]:
    then = datetime.now(UTC)
    at, by_mail = ["--at", then.isoformat()], f"(mail={mail})"
    udd.create("/", "latecomer", "user")
    yield Feature("The extent of the history", lambda client: client.history())
    yield Feature(
        "The latest audit entries",
        lambda client: client.audit(since=then),
        ["audit", "--since", then.isoformat()],
        shows="latecomer",
    )
    yield Feature(
        "A user in the past",
        lambda client: client.at(then).get(guid),
        ["get", guid, *at],
        shows=name,
    )
    yield Feature(
        "A user's groups in the past",
        lambda client: client.at(then).groups(guid, attributes=["cn"]),
        ["user", "groups", guid, *at],
        shows="everyone",
    )
    yield Feature(
        "Search the past",
        lambda client: client.at(then).search(by_mail),
        ["search", by_mail, *at],
        shows=name,
    )


def _undo(udd: Udd, guid: str) -> Feature:
    """Every use adds a write to one unit, and takes that back."""

    def write() -> None:
        with Client(udd.url, udd.token) as client:
            client.unit("mistake").set(guid, "Std-title", "Wrong")

    return Feature(
        "Undo a write",
        lambda client: client.undo("mistake"),
        ["undo", "--yes", "mistake"],
        shows="Wrong",
        prepare=write,
        once=True,
    )


def _accounts(guid: str, name: str) -> Iterator[Feature]:
    yield Feature(
        "One account's sign-ins",
        lambda client: client.sign_ins("/operator"),
        ["signins", "operator"],
    )
    yield Feature(
        "Set a policy on the full group",
        lambda client: client.set_policy("/everyone", PolicyRules(min_length=14)),
        ["policy", "set", "--group", "everyone", "--min-length", "14"],
    )
    yield Feature("List the policies", lambda c: c.policies(), ["policy"], shows="everyone")
    yield Feature(
        "A user's sign-in status", lambda c: c.sign_in_status(guid), ["user", "status", guid]
    )
    yield Feature("List the inactive users", None, ["user", "list", "--inactive", "90d"])
    path = f"/{CROWD}/{name}"
    export = ["export", "--passwords"]
    yield Feature("Export one user with passwords", None, [*export, "--base", path], shows=name)
    yield Feature("Export everyone with passwords", None, export, shows=name)


def _finding(udd: Udd, users: int) -> Iterator[Feature]:
    last, ids = data.user_name(users - 1), ",".join(map(data.user_guid, range(min(users, 100))))
    members = f"/api/objects/{udd.guid('/everyone')}/attributes/member?text={last}"
    yield Feature(
        "Summaries of 100 users",
        lambda client: client.request("GET", f"/api/summaries?ids={ids}"),
        shows=data.user_name(0),
    )
    yield Feature("Search by free text", lambda client: client.search(text=last), shows=last)
    yield Feature(
        "Find a member of the full group by name",
        lambda client: client.request("GET", members),
        shows=last,
    )
    first = users // 2
    between = f"(&(sn>=Surname{first})(sn<=Surname{first}0))"
    yield Feature(
        "Search by a range with two ends",
        lambda client: client.search(between),
        ["search", between],
        shows=data.user_name(first),
    )


def _dynamic_group(mail: str, name: str) -> list[Feature]:
    url, dn = f"ldap:///{SUFFIX}??sub?(mail={mail})", f"cn=found,{SUFFIX}"
    return [
        Feature(
            "Create a dynamic group",
            lambda client: client.create("/", "found", "group", {"Std-memberURL": url}),
        ),
        Feature(
            "Search for its members",
            None,
            ldap=ldap_wire.search(SUFFIX, SUBTREE, ("memberOf", dn), ["cn"]),
            shows=name,
        ),
        Feature("Delete it", lambda client: client.delete("/found")),
    ]
