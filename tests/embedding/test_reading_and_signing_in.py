import json
import os
from datetime import UTC, datetime

import pyotp
import pytest

import ud_proto as ud
from ud_proto import errors

NOW = ud.Now(1_800_000_000_000_000, 0)
LATER = ud.Now(NOW.wall_us + 7200 * 10**6, 7200 * 10**6)
IN_AN_HOUR = datetime.fromtimestamp(1_800_003_600, UTC)
FIRST, SECOND = "plum tractor vinyl", "otter granite waffle"


@pytest.fixture
def node():
    node = ud.new_domain(NOW, os.urandom)
    with node.transaction(NOW) as tx:
        for unit in ("Sales", "Lab"):
            ud.create(tx, "/", unit, "organizationalUnit")
        ud.create(tx, "/Sales", "Kit", "user", {"Std-uid": "kit", "surname": "Marlowe"})
        ud.create(tx, "/Sales", "Bo", "user", {"surname": "*", "email": "bo@example.org"})
        ud.create(tx, "/Lab", "Ann", "user", {"surname": "Marlowe"})
        brief = ud.Value("/Sales/Kit", {"expiry": IN_AN_HOUR})
        ud.create(tx, "/Sales", "Inner", "group", {"member": [brief, "/Lab/Ann"]})
        ud.create(tx, "/Sales", "Outer", "group", {"member": "/Sales/Inner"})
        ud.edit_values(tx, "/Sales", "Std-writers", add="/Sales/Outer")
    return node


def names(entries):
    return [entry.name for entry in entries]


def ask(node, method, target, body):
    api = ud.Api(node, admin_token="secret")
    headers = {"authorization": "Bearer secret", "content-type": "application/json"}
    response = api.answer(ud.Request(method, target, headers, json.dumps(body).encode()), NOW)
    assert response.status < 300, response.body
    return json.loads(response.body or "null")


def test_search_and_children(node):
    assert names(ud.find_all(node, "(sn=marlowe)")) == ["Ann", "Kit"]
    assert names(ud.find_all(node, "(sn={})", "*")) == ["Bo"]
    assert names(ud.find_all(node, "(sn=marlowe)", base="/Lab", scope="one")) == ["Ann"]
    assert names(ud.children(node, "/sales/")) == ["Bo", "Inner", "Kit", "Outer"]


def test_expired_and_deleted_members_do_not_count(node):
    assert names(ud.members_of(node, "/Sales/Outer", NOW)) == ["Ann", "Inner", "Kit"]
    assert names(ud.groups_of(node, "/Sales/Kit", NOW)) == ["Inner", "Outer"]
    assert ud.groups_of(node, "/Sales/Kit", LATER) == []
    assert names(ud.find_all(node, "(memberOf=/Sales/Inner)", now=LATER)) == ["Ann"]
    with pytest.raises(TypeError, match="needs now="):
        ud.find_all(node, "(memberOf=/Sales/Inner)")
    with node.transaction(NOW) as tx:
        ud.delete(tx, "/Lab/Ann")
    assert names(ud.members_of(node, "/Sales/Outer", LATER)) == ["Inner"]
    assert ud.values_of(node, "/Sales/Inner", "member", now=LATER) == []


def test_a_filter_that_names_no_attribute_is_refused(node):
    for misspelt in "(surnme=x)", "(&(sn=*)(|(cn=a*)(!(surnme;lang-de=*))))", "(surnme:=x)":
        with pytest.raises(errors.UnknownAttribute, match="'surnme'"):
            ud.find_all(node, misspelt)
    with pytest.raises(errors.AttributeNotPermitted, match="secret"):
        ud.find_all(node, "(userPassword=*)")
    sound = "(|(2.5.4.4=marlowe)(SN;lang-de=x)(:caseIgnoreMatch:=x)(entryUUID=x)(pager=x))"
    assert names(ud.find_all(node, sound, now=NOW)) == ["Ann", "Kit"]


def test_a_user_reads_and_writes_only_what_their_rights_allow(node):
    ask(node, "PATCH", "/api/schema/attributes/email", {"hidden": True})
    kit = {"as_user": "/Sales/Kit", "now": NOW}
    assert names(ud.find_all(node, "(sn=marlowe)", **kit)) == ["Kit"]
    assert ud.find_all(node, "(mail=bo@example.org)", **kit) == []
    assert ud.values_of(node, "/Sales/Bo", "email", **kit) == []
    assert ud.values_of(node, "/Sales/Bo", "surname", **kit) == ["*"]
    assert names(ud.members_of(node, "/Sales/Inner", **kit)) == ["Kit"]
    with pytest.raises(errors.AttributeNotPermitted):
        ud.values_of(node, "/Sales/Kit", "Std-password", **kit)
    with pytest.raises(errors.NoSuchObject):
        ud.children(node, "/Lab", **kit)
    with ud.transaction_as(node, "/Sales/Kit", NOW) as tx:
        ud.put_values(tx, "/Sales/Bo", "surname", "Peep")
        with pytest.raises(errors.NoSuchObject):
            ud.delete(tx, ud.find(node, "/Lab/Ann"))
    with pytest.raises(errors.NoSuchObject), ud.transaction_as(node, "/Sales/Kit", LATER) as tx:
        ud.put_values(tx, "/Sales/Bo", "surname", "Late")
    assert ud.values_of(node, "/Sales/Bo", "surname") == ["Peep"]


def test_a_password_follows_the_policy_and_a_sign_in_ends_with_its_account(node):
    with pytest.raises(errors.PasswordTooShort):
        ud.set_password(node, "/Sales/Kit", "short", NOW)
    ud.set_password(node, "/Sales/Kit", FIRST, NOW, must_change=True)
    with pytest.raises(errors.Unauthorized):
        ud.authenticate(node, "kit", "wrong", NOW, new_password=SECOND)
    with pytest.raises(errors.PasswordChangeRequired):
        ud.authenticate(node, "kit", FIRST, NOW)
    with pytest.raises(errors.PasswordReused):
        ud.authenticate(node, "kit", FIRST, NOW, new_password=FIRST)
    kit = ud.authenticate(node, "KIT", FIRST, NOW, new_password=SECOND)
    assert ud.path_of(node, kit) == "/Sales/Kit" and ud.find(node, kit, now=NOW, as_user=kit)
    with pytest.raises(errors.CurrentPasswordRequired):
        ud.set_password(node, kit, FIRST, NOW, as_user=kit)
    with pytest.raises(errors.NoSuchObject):
        ud.set_password(node, "/Lab/Ann", FIRST, NOW, as_user=kit)
    with pytest.raises(errors.Unauthorized, match="another node"):
        booted = ud.boot(ud.checkpoint(node, 1), NOW, os.urandom)
        ud.children(booted, now=NOW, as_user=kit)
    for disabled in (True, False):
        with node.transaction(NOW) as tx:
            ud.put_values(tx, kit, "Std-disabled", disabled)
        with pytest.raises(errors.Unauthorized):
            ud.children(node, now=NOW, as_user=kit)


def test_a_second_factor_is_needed_and_guesses_are_throttled(node):
    ud.set_password(node, "/Sales/Kit", FIRST, NOW)
    secret = pyotp.random_base32()
    with node.transaction(NOW) as tx:
        ud.put_values(tx, "/Sales/Kit", "Std-totp", secret)
    with pytest.raises(errors.SecondFactorRequired):
        ud.authenticate(node, "kit", FIRST, NOW)
    code = pyotp.TOTP(secret).at(1_800_000_000)
    assert ud.authenticate(node, "kit", FIRST, NOW, code=code).id == ud.find(node, "/Sales/Kit").id
    with pytest.raises(errors.RateLimited):
        for _ in range(10):
            with pytest.raises(errors.Unauthorized):
                ud.authenticate(node, "kit", FIRST, NOW, code=code, address="192.0.2.1")


def test_an_empty_replica_answers_for_nobody(node):
    replica = ud.new_replica(node.domain_id, NOW, os.urandom)
    with pytest.raises(errors.NoRoot):
        ud.authenticate(replica, "kit", FIRST, NOW)
    with pytest.raises(errors.NoRoot):
        ud.find_all(replica, "(sn=*)")
