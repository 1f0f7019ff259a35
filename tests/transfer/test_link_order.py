"""A large sync that stops among its members has given nobody what neither file did."""

import os
from itertools import count
from random import Random

import pytest

from tests.transfer.files import change, entry, group, members, unit
from tests.transfer.test_import_laws import shared_client  # noqa: F401
from tests.transfer.test_stopped_syncs import RULE, planned, start_afresh, stop_at
from ud_client.errors import ConnectionFailed
from ud_client.transfer import Options, link_order, plan_import, send_plan, sending

KIT, AL, TEAM = (f"member: cn={name},dc=x" for name in ("Kit", "Al", "Team"))
SEEDS = range(150 if os.environ.get("HYPOTHESIS_PROFILE") == "thorough" else 6)
STRICT = f"{RULE}: 3"


def dump(**groups):
    listed = (group(f"cn={name}", *lines) for name, lines in groups.items())
    return entry("cn=Kit") + entry("cn=Al") + "".join(listed)


@pytest.fixture(params=[1, -1], ids=["forwards", "backwards"])
def stops(request, shared_client, monkeypatch):  # noqa: F811
    """Yields after a stop at each batch."""
    monkeypatch.setattr(link_order, "BATCH_WEIGHT", 1)
    monkeypatch.setattr(sending, "BATCH_WEIGHT", 1)

    def stops(before, after, **options):
        for number in count():
            start_afresh(shared_client)
            send_plan(shared_client, planned(shared_client, before, **options))
            plan = planned(shared_client, after, **options)
            for stage in plan.stages:
                stage.writes = stage.writes[:: request.param if stage.independent else 1]
            if not stop_at(shared_client, plan, number, ConnectionFailed("gone")):
                send_plan(shared_client, plan)
                assert not [*planned(shared_client, after, **options).changes()]
                return
            yield shared_client

    return stops


@pytest.mark.parametrize(("team", "top"), [([], []), ([STRICT], []), ([], [STRICT])])
def test_a_member_leaves_before_the_group_gains(stops, team, top):
    before, after = dump(Team=[KIT, *team], Top=top), dump(Team=[AL, *team], Top=[TEAM, *top])
    for client in stops(before, after):
        assert not (members(client, "/Top") and "/Kit" in members(client, "/Team"))


def test_a_policy_is_joined_before_another_is_left(stops):
    before, after = dump(A=[KIT, STRICT], B=[AL, STRICT]), dump(A=[AL, STRICT], B=[KIT, STRICT])
    for client in stops(before, after):
        for user in ("/Kit", "/Al"):
            assert client.sign_in_status(user).policy.lockout_failures == 3


def standing(client):
    """Each user's groups, nested ones too, and the failures that their policy allows."""
    groups = {one.path: members(client, one) for one in client.search() if one.class_ == "group"}
    found = {}
    for user in (one.path for one in client.search() if one.class_ == "user"):
        above = [user]
        for one in above:
            above += [path for path in groups if one in groups[path] and path not in above]
        found[user] = set(above), client.sign_in_status(user).policy.lockout_failures or 99
    return found


def check_each_stop(stops, client, before, after, **options):
    """Everyone has no more than they had, under the same policy, or no more than they will."""
    start_afresh(client)
    send_plan(client, planned(client, before))
    ends = [standing(client)]
    send_plan(client, planned(client, after, **options))
    ends.append(standing(client))
    for _ in stops(before, after, **options):
        for user, (groups, failures) in standing(client).items():
            allowed = [end[user] for end in ends if user in end]
            assert any(groups <= most and failures <= limit for most, limit in allowed), user


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (dump(A=[KIT, STRICT], B=[AL, STRICT]), dump(A=[AL, STRICT], B=[KIT, STRICT])),
        (dump(Team=[KIT, STRICT], Top=[STRICT]), dump(Team=[AL, STRICT], Top=[TEAM, STRICT])),
        (dump(Team=[KIT], Top=[TEAM, STRICT]), dump(Team=[KIT, AL], Top=[KIT, STRICT])),
        (dump(A=[], B=[STRICT]), dump(A=[KIT], B=[KIT, STRICT])),
        (dump(Team=[KIT], Top=[TEAM]), dump(Team=[KIT, AL])),
        (dump(Team=[KIT], Top=[TEAM, STRICT]), dump(Team=[KIT, AL], New=[KIT, STRICT])),
        (
            dump(Team=[KIT]) + unit("ou=Old") + group("cn=Top,ou=Old", TEAM, STRICT),
            dump(Team=[KIT, AL], New=[KIT, STRICT]),
        ),
    ],
    ids=["swap", "nests", "unnests", "joins", "absent", "absent-policy", "absent-unit"],
)
def test_a_stop_leaves_everyone_as_before_or_as_after(stops, shared_client, before, after):  # noqa: F811
    check_each_stop(stops, shared_client, before, after)


@pytest.mark.parametrize("seed", SEEDS)
def test_so_it_does_however_the_groups_are_nested(stops, shared_client, seed):  # noqa: F811
    random = Random(seed)
    rules = {name: random.choice([[], [STRICT], [f"{RULE}: 5"]]) for name in "ABCD"}

    def file():
        names, groups = random.sample("ABCD", random.choice([3, 4, 4])), {}
        for name in sorted(names):
            pool = [KIT, AL, *(f"member: cn={one},dc=x" for one in groups)]
            groups[name] = [one for one in pool if random.random() < 0.4] + rules[name]
        return dump(**groups)

    check_each_stop(stops, shared_client, file(), file())


def test_a_leaver_is_deleted_before_their_group_gains(stops):
    def sheet(*rows):
        return "Class,Name,Groups\n" + "".join(f"{one}\n" for one in ("group,Top,", *rows))

    before, after = sheet("group,Team,", "user,Kit,Team"), sheet("group,Team,Top")
    for client in stops(before, after, format="csv", absent="delete"):
        assert not (members(client, "/Top") and "/Kit" in members(client, "/Team"))


def test_a_deleted_leaver_is_restored_without_the_group_that_dropped_them(stops, shared_client):  # noqa: F811
    after = entry("cn=Al") + group("cn=Team", AL, STRICT)
    before = dump(Team=[KIT, STRICT])
    for client in stops(before, after, absent="delete"):
        for kit in client.search("(name=Kit)"):
            assert client.sign_in_status(kit).policy.lockout_failures == 3
    start_afresh(shared_client)
    send_plan(shared_client, planned(shared_client, before))
    kit = shared_client.get("/Kit")
    send_plan(shared_client, planned(shared_client, after, absent="delete"))
    shared_client.restore(kit.id)
    assert members(shared_client, "/Team") == ["/Al"]


def test_a_change_record_deletes_a_policy_only_once_the_next_binds(shared_client):  # noqa: F811
    client = shared_client
    text = change("cn=New", "modify", "add: member", KIT) + change("cn=Old", "delete")
    for number in count():
        start_afresh(client)
        send_plan(client, planned(client, dump(Old=[KIT, STRICT], New=[STRICT])))
        plan = plan_import(client, text.encode(), Options())
        if not stop_at(client, plan, number, ConnectionFailed("gone")):
            break
        assert client.sign_in_status("/Kit").policy.lockout_failures == 3
    send_plan(client, plan)
    assert members(client, "/New") == ["/Kit"] and not [*client.search("(name=Old)")]


def test_changes_that_no_batch_holds_are_named_and_leave_first(stops, shared_client, monkeypatch):  # noqa: F811
    monkeypatch.setattr(link_order, "MAX_BATCH_OPERATIONS", 2)
    before, after = dump(Team=[KIT, STRICT], Top=[]), dump(Team=[AL, STRICT], Top=[TEAM, STRICT])
    for client in stops(before, after):
        assert not (members(client, "/Top") and "/Kit" in members(client, "/Team"))
    notes = planned(shared_client, before).report.notes
    named = {one.entry for one in notes if "than one batch holds" in one.reason}
    assert named == {"/Kit", "/Al", "/Team"}


def test_thousands_change_policies_in_batches_of_the_usual_size(load, client):
    def file(shift):
        users = [f"cn=u{number}" for number in range(3000)]
        listed = [[f"member: {one},dc=x" for one in users[(at + shift) % 2 :: 2]] for at in (0, 1)]
        groups = (group(f"cn=G{at}", STRICT, *listed[at]) for at in (0, 1))
        return "".join([*map(entry, users), *groups])

    send_plan(client, planned(client, file(0)))
    before = set(members(client, "/G0"))
    assert stop_at(client, planned(client, file(1)), 1, ConnectionFailed("gone"))
    one, other = set(members(client, "/G0")), set(members(client, "/G1"))
    assert one.isdisjoint(other) and len(one | other) == 3000 and 0 < len(one ^ before) < 3000
