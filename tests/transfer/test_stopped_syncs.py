"""A sync that is cut off or refused at any batch leaves nothing that the next cannot put right."""

import os
from itertools import count, groupby
from random import Random

import pytest

from tests.transfer.files import entry, group, ssha
from tests.transfer.test_import_laws import empty, shared_client, state  # noqa: F401
from ud_client.errors import ConnectionFailed
from ud_client.transfer import InvalidFile, Options, Unfinished, plan_import, send_plan, sending
from ud_client.transfer.credentials import _states
from ud_proto.api.payloads.imports import GivenSecrets
from ud_proto.errors import Forbidden

SEEDS = range(100) if os.environ.get("HYPOTHESIS_PROFILE") == "thorough" else (0, 1, 2, 7)
PASSWORDS = ("one long password", "another long password")
TOKEN = "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ"
RULE, LDAP_CODE = "Std-lockoutFailures", "Std-requireLdapCode"


def some(random, pool):
    return [one for one in pool if random.random() < 0.6]


def people(random):
    """Each keeps its number, and may take another's name and login."""
    names, logins = random.sample("ABCD", 3), random.sample("klmn", 3)
    everyone = [*zip("123", names, logins, strict=True)]
    return some(random, everyone) or everyone


def sheet(random):
    """It always speaks of passwords and never has a blank status: silence keeps what is there."""
    groups = some(random, ["Ops", "Dev"])
    optional = {
        "Title": lambda: random.choice(["", "x", "y"]),
        "Status": lambda: random.choice(["active", "suspended"]),
        "Groups": lambda: ";".join(some(random, ["Kept", *groups])),
        "End date": lambda: random.choice(["", "2001-01-31", "2999-01-31"]),
        "totpSecret": lambda: random.choice(["", "", TOKEN]),
    }
    columns = some(random, optional)
    rows = [["Class", "Employee number", "Name", "Login", "Parent", "Password", *columns]]
    rows += [["group", "", name, "", "", "", *[""] * len(columns)] for name in groups]
    for person in people(random):
        parent, password = (
            random.choice(["", "P", "P/Q"]),
            random.choice(["", *map(ssha, PASSWORDS)]),
        )
        rows.append(["user", *person, parent, password, *(optional[one]() for one in columns)])
    return "".join(",".join(row) + "\n" for row in rows)


def dump(random):
    rule = random.choice(["", f"{RULE}: 50\n", f"{RULE}: 70\n"])
    records, listed = [f"dn: dc=x\nobjectClass: domain\n{rule}\n"], ["memberUid: k"]
    for number, name, login in people(random):
        dn = f"cn={name}{random.choice(['', ',ou=P'])}"
        password = f"userPassword: {ssha(random.choice(PASSWORDS))}"
        lines = some(random, [password, random.choice(["title: x", "nsAccountLock: true"])])
        records.append(entry(dn, f"employeeNumber: {number}", f"uid: {login}", *lines))
        listed.append(f"member: {dn},dc=x")
    for name in some(random, ["Ops", "Dev"]):
        records.append(group(f"cn={name}", *some(random, [*listed, f"{RULE}: 30"])))
    return "".join(records)


def start_afresh(client):
    empty(client)
    for name in ("Std-importSource", RULE, LDAP_CODE):
        client.set("/", name, [])
    client.create("/", "Kept", "group")
    client.create("/", "Site", "organizationalUnit")


def access(client):
    users, secrets = [one for one in client.search() if one.class_ == "user"], {}
    for password in PASSWORDS:
        states = _states([GivenSecrets(one.id, ssha(password)) for one in users], client)
        for user, one in zip(users, states, strict=True):
            secrets[user.path, password] = one.password == "same", one.totp == "different"
    # A mark has the GUID of its place.
    objects = {dn: (*one[:2], *map(bool, one[2:])) for dn, one in state(client).items()}
    return objects | secrets


def planned(client, text, **options):
    return plan_import(client, text.encode(), Options(sync=True, source="hr", **options))


def one_for_each_object(parts):
    return [[*some] for _, some in groupby(parts, lambda one: id(getattr(one, "entry", one)))]


def stop_at(client, plan, number, error):
    """Sends the batches before that one. False if the plan has no more than those."""
    batches = [one for stage in plan.stages for one in sending._batches(stage.writes)]
    unsent, send = {id(write) for one in batches[number:] for write in one}, sending._Sender._send

    def fail(sender, writes, made):
        is_planned = made is sender._made  # or else these are revocations, which go on
        if is_planned and id(writes[0]) in unsent:
            raise sending._BatchFailed(error, None)
        send(sender, writes, made)

    if unsent:
        with pytest.MonkeyPatch.context() as patch, pytest.raises(Unfinished):
            patch.setattr(sending._Sender, "_send", fail)
            send_plan(client, plan)
    return bool(unsent)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_later_sync_ends_as_if_none_had_stopped(shared_client, monkeypatch, seed):  # noqa: F811
    client, random = shared_client, Random(seed)
    format_, file = [("csv", sheet), ("ldif", dump)][seed % 2]
    options = {"format": format_, "into": ["/", "/Site"][seed // 2 % 2]}
    first, second, third = (file(random) for _ in range(3))
    has_first, absent = random.random() < 0.7, random.choice(["disable", "delete"])
    print(first * has_first, second, absent, third, sep="\n----\n")
    if seed >= 3:  # as if the files were large
        monkeypatch.setattr(sending, "_batches", one_for_each_object)

    def second_plan():
        start_afresh(client)
        if has_first:
            send_plan(client, planned(client, first, **options))
        try:
            return planned(client, second, absent=absent, **options)
        except InvalidFile:  # a leaver keeps a login that it wants
            return planned(client, second, absent="delete", **options)

    def after_the_third():
        send_plan(client, planned(client, third, absent="delete", **options))
        return access(client)

    send_plan(client, second_plan())
    expected = after_the_third()
    for number in count():
        error = random.choice([ConnectionFailed("gone"), Forbidden("no")])
        if not stop_at(client, second_plan(), number, error):
            break
        print(f"batch {number}: {error}")
        assert after_the_third() == expected


KIT = "Class,Name,Login,Password,Status,Groups,Std-lockoutFailures\nuser,Kit,kit,{},{},{},\n"
STRICT = "group,Strict,,,,{},3\n"
HASH = ssha(PASSWORDS[0])
DOMAIN = f"dn: dc=x\nobjectClass: domain\n{RULE}: {{}}\n\n"


@pytest.mark.parametrize(
    ("before", "text"),
    [
        ("", KIT.format(HASH, "active", "Strict") + STRICT.format("")),
        ("", KIT.format(HASH, "active", "Kept") + "group,Kept,,,,Strict,\n" + STRICT.format("")),
        (
            KIT.format("", "active", "").replace("Kit,kit", "Al,al")
            + "group,Inner,,,,Strict,\n"
            + STRICT.format(""),
            KIT.format(HASH, "active", "Inner") + "group,Inner,,,,Strict,\n" + STRICT.format(""),
        ),
        (
            KIT.format(HASH, "suspended", ""),
            KIT.format(HASH, "active", "Strict") + STRICT.format(""),
        ),
        (KIT.format("", "active", ""), KIT.format(HASH, "active", "Strict") + STRICT.format("")),
        ("", DOMAIN.format(3) + entry("cn=Kit", f"userPassword: {HASH}")),
        (DOMAIN.format(9), DOMAIN.format(3) + entry("cn=Kit", f"userPassword: {HASH}")),
    ],
    ids=["new", "nested", "nested-here", "enabled", "first-password", "domain", "stricter-domain"],
)
def test_nobody_is_let_in_before_their_policy_binds_them(shared_client, before, text):  # noqa: F811
    client, options = shared_client, {"format": "ldif" if text.startswith("dn:") else "csv"}

    def allowed_failures():
        """Of Kit, if Kit can sign in."""
        statuses = (client.sign_in_status(one) for one in client.search("(name=Kit)"))
        return [
            one.policy.lockout_failures
            for one in statuses
            if one.password_changed_at and not one.disabled
        ]

    for number in count():
        start_afresh(client)
        if before:
            send_plan(client, planned(client, before, adopt=True, **options))
        if not stop_at(client, planned(client, text, adopt=True, **options), number, Forbidden("")):
            break
        assert allowed_failures() in ([], [3]), number
    send_plan(client, planned(client, text, adopt=True, **options))
    assert allowed_failures() == [3]


def ruled(domain, **groups):
    """A dump with Kit in each of these groups. A limit of 0 is none."""
    rules = {name: [f"{RULE}: {limit}"] * bool(limit) for name, limit in groups.items()}
    return (
        (DOMAIN.format(domain) if domain else "dn: dc=x\nobjectClass: domain\n\n")
        + entry("cn=Kit")
        + "".join(group(f"cn={name}", "member: cn=Kit,dc=x", *rules[name]) for name in rules)
    )


@pytest.mark.parametrize(
    ("before", "text"),
    [
        (ruled(9, Old=3), ruled(3)),
        (ruled(9, Old=3), ruled(3, Old=0)),
        (ruled(0, Old=3), ruled(0, Old=9, New=3)),
        (ruled(3), ruled(0, New=3)),
    ],
    ids=["group-deleted", "group-unruled", "group-weakened", "domain-unruled"],
)
def test_a_rule_that_changes_its_holder_binds_throughout(shared_client, before, text):  # noqa: F811
    client = shared_client
    for number in count():
        start_afresh(client)
        send_plan(client, planned(client, before))
        plan = planned(client, text)
        for stage in plan.stages:
            if stage.independent:  # so any of its batches may be the first
                stage.writes = stage.writes[::-1]
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(sending, "_batches", one_for_each_object)
            if not stop_at(client, plan, number, Forbidden("")):
                break
        assert client.sign_in_status("/Kit").policy.lockout_failures == 3, number


def test_an_old_password_needs_its_code_until_it_is_replaced(shared_client):  # noqa: F811
    client, text = shared_client, "Login,Password,totpSecret\nkit,{},{}\n"
    for number in count():
        start_afresh(client)
        send_plan(client, planned(client, text.format(HASH, TOKEN), format="csv"))
        plan = planned(client, text.format(ssha(PASSWORDS[1]), ""), format="csv")
        if not stop_at(client, plan, number, ConnectionFailed("gone")):
            break
        has_old_password, has_token = access(client)["/kit", PASSWORDS[0]]
        needs_code = has_token and client.sign_in_status("/kit").policy.require_ldap_code
        assert needs_code or not has_old_password, number
    send_plan(client, plan)
    assert not client.sign_in_status("/kit").policy.require_ldap_code
