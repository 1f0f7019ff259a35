"""The same comparison, through each change that could outdate a plan or a layout in turn.

Random changes seldom leave two entries alike in all but the one thing that matters. These do.
"""

from benchmarks.ldap_wire import all_of, any_of, equal, negated, paged, present, text, tlv
from tests.accounts.company import HOUR, OU, SSH_KEY, Company
from tests.ldap import wire
from tests.ldap.company import SUFFIX
from tests.ldap.test_fast_paths import SSSD, Pair
from ud_proto.search.addresses import Addresses

LOGINS = ("a", "b", "c", "d", "e")
INSIDE = f"ou=In,{SUFFIX}"


def changes(c, users, groups, app):
    """Pauses after each."""
    a, b, _, d, e = users
    for attribute, one, other in (
        ("Std-disabled", "false", "true"),
        ("Std-accountExpires", c.in_hours(9), c.in_hours(1)),
        ("Std-objectClass", "shadowAccount", "account"),
        ("Std-rdnType", "uid", "cn"),
        ("description", "long" * 200, "short"),
    ):
        c.put(d, attribute, one)
        c.put(e, attribute, other)
        yield
        c.wait(HOUR)
        yield
        for user in (d, e):
            c.put(user, attribute, [])
    for user in (a, b):  # too long to be packed, and so is its removal
        c.put(user, "Std-sshPublicKey", f"{SSH_KEY} {'k' * 600}")
    c.put(b, "Std-sshPublicKey", [])
    yield
    for user in (d, e):  # with another attribute's value between its two
        c.put(user, "Std-title", "1")
        c.put(user, "surname", "s")
        c.edit(user, "Std-title", add=["2"])
    yield
    for name in ("-home", "-srv"):  # so that only the RDN gives them a ``cn``
        c.put(f"/In/{name}", "Std-cn", [])
    c.join(groups[0], a, hours=1)
    yield
    c.wait(HOUR)
    yield
    for attribute in ("email", "Std-title"):
        c.hide(attribute, app, hours=1)
        yield
        c.wait(HOUR)
        yield
        c.set_rights(attribute, hidden=False)
    c.set_rights("email", hidden=True, selfService=True)
    yield
    yield  # so that every plan has been made again since the schema last changed
    c.add_attribute("rhost")
    c.put(a, "Acme-rhost", "web1")
    yield
    other = c.replica()
    other.wait(1)
    for node, user, group in ((c, users[2], groups[0]), (other, e, groups[1])):
        node.put(user, "Std-uidNumber", "900")
        node.put(group, "Std-gidNumber", "900")
        node.move(user, "twin")
    c.sync(other)
    yield
    c.move(groups[0], "renamed")
    c.move(b, parent="/Out")
    yield
    c.put(groups[1], "Std-memberURL", f"ldap:///{SUFFIX}??sub?(uid=d)")
    yield
    c.put(groups[1], "Std-memberURL", [])
    c.delete(groups[0])
    yield
    c.put(groups[1], "Std-gidNumber", "901")
    c.restore(groups[0])
    c.edit("/In", "Std-readers", remove=[app])
    yield


def requests(c, users, groups):
    def dn(guid):
        entry = c.store.alive(guid)
        return c.store.derived(Addresses).dn(entry) if entry else f"cn=gone,{SUFFIX}"

    is_open = negated(equal("nsAccountLock", "TRUE"))
    for login, user in zip(LOGINS, users, strict=True):
        yield wire.search(dn(user), scope=0)
        yield wire.search(INSIDE, all_of(equal("uid", login), present("uidNumber")), SSSD)
        yield wire.search(INSIDE, all_of(equal("mail", f"{login}@x"), is_open), ["cn"])
        yield wire.search(INSIDE, equal("member", dn(user)), ["gidNumber"], controls=paged(9))
    for group in groups:
        yield wire.search(INSIDE, equal("memberOf", dn(group)), ["uid"])
    yield wire.search(INSIDE, equal("uidNumber", "900"), ["uid"])
    yield wire.search(INSIDE, any_of(equal("uid", "a"), equal("uid", "d")), size_limit=1)
    yield wire.search(INSIDE, equal("sn", "exact"), ["cn"])
    yield wire.search(INSIDE, all_of(equal("objectClass", "person"), is_open))
    yield wire.search(INSIDE, equal("title", "2"), ["uid", "modifyTimestamp"])
    yield wire.search(INSIDE, all_of(equal("uid", "e"), negated(equal("title", "s"))), ["uid"])


def test_the_fast_paths_follow_whatever_changes():
    c = Company()
    for unit in ("/In", "/Out"):
        c.create(unit, OU)
    users = [
        c.create(f"/In/{login}", Std_uid=login, email=f"{login}@x", Std_uidNumber=str(600 + n))
        for n, login in enumerate(LOGINS)
    ]
    groups = [c.create(f"{at}/team", "group", member=users[1:4]) for at in ("/In", "/Out")]
    app, boss = c.create("/app"), c.create("/boss")
    c.grant("admins", boss, "/")
    for reader in (app, users[2]):
        c.grant("readers", reader, "/In")
    c.join(groups[1], app)  # so that it knows the group by name, and not its members
    pairs = [Pair(c, guid) for guid in (boss, app, users[2])]
    values = (("objectClass", "inetOrgPerson"), ("sn", "exact"))
    listed = tlv(0x30, *(tlv(0x30, text(name), tlv(0x31, text(value))) for name, value in values))
    for rdn in ("cn=/home", "cn=/srv"):
        added = pairs[0].general.ask(wire.message(1, 0x68, text(f"{rdn},{INSIDE}"), listed))
        assert wire.codes(added) == [0]
    for _ in changes(c, users, groups, app):
        for request in requests(c, users, groups):
            for pair in pairs:
                pair.ask(request)
    assert pairs[0].is_prepared(wire.search(INSIDE, equal("uid", "a")))


def test_a_dynamic_group_leaves_the_other_groups_their_fast_path():
    c = Company()
    kit = c.create("/kit", Std_uid="kit")
    c.grant("readers", kit, "/")
    c.create("/listed", "group", member=[kit])
    c.create("/found", "group", Std_memberURL=f"ldap:///{SUFFIX}??sub?(uid=kit)")
    pair = Pair(c, kit)
    for name, is_prepared in (("listed", True), ("found", False)):
        in_group = all_of(equal("uid", "kit"), equal("memberOf", f"cn={name},{SUFFIX}"))
        request = wire.search(SUFFIX, in_group, ["uid"])
        assert pair.is_prepared(request) == is_prepared
        assert b"kit" in pair.ask(request)
