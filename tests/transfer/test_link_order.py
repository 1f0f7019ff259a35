"""A large sync that stops among its members has given nobody what neither file did."""

from itertools import count

import pytest

from tests.transfer.files import entry, group, members
from tests.transfer.test_import_laws import shared_client  # noqa: F401
from tests.transfer.test_stopped_syncs import (
    RULE,
    one_for_each_object,
    planned,
    start_afresh,
    stop_at,
)
from ud_client.errors import ConnectionFailed
from ud_client.transfer import link_order, send_plan, sending

KIT, AL, TEAM = (f"member: cn={name},dc=x" for name in ("Kit", "Al", "Team"))
STRICT = f"{RULE}: 3"


def dump(**groups):
    listed = (group(f"cn={name}", *lines) for name, lines in groups.items())
    return entry("cn=Kit") + entry("cn=Al") + "".join(listed)


@pytest.fixture(params=[1, -1], ids=["forwards", "backwards"])
def stops(request, shared_client, monkeypatch):  # noqa: F811
    """Yields after a stop at each batch."""
    monkeypatch.setattr(link_order, "BATCH_WEIGHT", 1)

    def stops(before, after):
        for number in count():
            start_afresh(shared_client)
            send_plan(shared_client, planned(shared_client, before))
            plan = planned(shared_client, after)
            for stage in plan.stages:
                stage.writes = stage.writes[:: request.param if stage.independent else 1]
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(sending, "_batches", one_for_each_object)
                is_stopped = stop_at(shared_client, plan, number, ConnectionFailed("gone"))
            if not is_stopped:
                send_plan(shared_client, plan)
                assert not [*planned(shared_client, after).changes()]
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
