"""A client that polls ``modifyTimestamp`` misses no change, across restarts and replicas."""

import pytest

from tests.replication.harness import Domain
from ud_proto.clock import US_PER_SECOND
from ud_proto.directory.transaction import Transaction
from ud_proto.ldap.selection import selection_of
from ud_proto.ldap.session import LdapReadView
from ud_proto.mapping import change_times
from ud_proto.mapping.catalog import catalog_of
from ud_proto.mapping.link_times import LinkTimes
from ud_proto.mapping.recent_changes import changed_since
from ud_proto.steps import finish
from ud_proto.store.knobs import windows
from ud_proto.store.lazy_index import NotBuilt
from ud_proto.syntax import parse_timestamp

URL = "ldap:///ou=People,dc=ud,dc=internal??sub?(title=lead)"


def poll(view):
    while True:
        try:
            return changed_since(view, view.now_us)
        except NotBuilt as missing:
            finish(missing.index.build())


def shown(replica):
    """By GUID, what LDAP shows of each entry, and its timestamp."""
    view = LdapReadView(replica.store, None, replica.machine.now.wall_us)
    catalog = catalog_of(view.store.schema)
    selection = selection_of(catalog, ("*", "memberOf", "memberUid"), False)
    found = {}
    poll(view)
    for top in ("/People", "/Groups", "/LostAndFound"):
        for subject in map(view.subject, view.store.tree.subtree(view.referent(top))):
            (stamp,) = catalog.field("modifyTimestamp").values(subject, view)
            found[subject.entry.id] = selection.encode(view, subject), parse_timestamp(stamp)
    return found


def restart(replica):
    replica.machine.stop()
    replica.machine.boot()


def populated():
    domain = Domain()
    here, there = domain.replicas(2)
    for unit in ("/People", "/People/Lab", "/Groups", "/Groups/Auto"):
        here.create(unit, "organizationalUnit")
    kit = here.create("/People/Lab/kit", Std_uid="kit", Std_title="lead")
    here.create("/Groups/devs", "group", member=kit)
    here.create("/People/ada", Std_uid="ada")
    domain.meet()
    domain.wait(5)
    return domain, here, there


def with_dynamic_group(domain, here, there):
    here.create("/Groups/Auto/leads", "group", Std_memberURL=URL)


def with_a_late_twin(domain, here, there):
    """``there`` has made /People/bo first, and ``here`` does not know."""
    there.create("/People/bo")
    here.edit("/Groups/devs", "member", add=[here.create("/People/bo")])
    here.create("/People/bo/key", "Std-entry")


def with_a_late_delete(domain, here, there):
    here.create("/People/Old", "organizationalUnit")
    domain.meet()
    there.delete("/People/Old")
    here.edit("/Groups/devs", "member", add=[here.create("/People/Old/bo")])


def with_a_shared_id(domain, here, there):
    there.put("/People/ada", "Std-uidNumber", "1001")
    domain.wait(5)
    here.put("/People/Lab/kit", "Std-uidNumber", "1001")


def synced(prepare):
    return lambda domain, *replicas: (prepare(domain, *replicas), domain.meet())


def restore_all(replica):
    for dead in replica.call("GET", "morgue"):
        replica.restore(dead["id"])


# Each is what happened long before, and then the change.
CHANGES = {
    "edit": (None, lambda r: r.put("/People/ada", "description", "x")),
    "rename a member": (None, lambda r: r.move("/People/Lab/kit", "kim")),
    "rename its unit": (None, lambda r: r.move("/People/Lab", "Works")),
    "retype its unit": (None, lambda r: r.put("/People/Lab", "Std-rdnType", "l")),
    "change its login": (None, lambda r: r.put("/People/Lab/kit", "Std-uid", "kim")),
    "delete a member": (None, lambda r: r.delete("/People/Lab/kit")),
    "shred a member": (None, lambda r: r.shred("/People/Lab/kit")),
    "shred a group": (None, lambda r: r.shred("/Groups/devs")),
    "restore a member": (synced(lambda _, r, __: r.delete("/People/Lab/kit")), restore_all),
    "join": (None, lambda r: r.edit("/Groups/devs", "member", add=[r.id("/People/ada")])),
    "leave": (None, lambda r: r.put("/Groups/devs", "member", [])),
    "rename a group": (None, lambda r: r.move("/Groups/devs", "ops")),
    "delete a group": (None, lambda r: r.delete("/Groups/devs")),
    "change the suffix": (None, lambda r: r.put("/Configuration", "Std-ldapSuffix", "o=x")),
    "match a filter": (
        synced(with_dynamic_group),
        lambda r: r.put("/People/ada", "Std-title", "lead"),
    ),
    "move a dynamic group": (synced(with_dynamic_group), lambda r: r.move("/Groups/Auto", "B")),
    "delete a dynamic group": (
        synced(with_dynamic_group),
        lambda r: r.delete("/Groups/Auto/leads"),
    ),
    "clear its URL": (
        synced(with_dynamic_group),
        lambda r: r.put("/Groups/Auto/leads", "Std-memberURL", []),
    ),
    "lose a name": (with_a_late_twin, lambda r: None),
    "get it back": (synced(with_a_late_twin), lambda r: r.move("/People/bo", "bob")),
    "lose a POSIX id": (with_a_shared_id, lambda r: None),
    "get it as the other changes": (
        synced(with_a_shared_id),
        lambda r: r.put("/People/ada", "Std-uidNumber", "1002"),
    ),
    "get it as the other clears": (
        synced(with_a_shared_id),
        lambda r: r.put("/People/ada", "Std-uidNumber", []),
    ),
    "get it as the other goes": (synced(with_a_shared_id), lambda r: r.delete("/People/ada")),
    "be orphaned": (with_a_late_delete, lambda r: None),
    "be taken back": (synced(with_a_late_delete), restore_all),
}


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("name", CHANGES)
def test_a_change_that_arrives_late_is_newer_than_the_last_poll(name, restarts):
    (domain, here, there), (prepare, change) = populated(), CHANGES[name]
    if prepare:
        prepare(domain, here, there)
    change(there)
    domain.wait(5)
    before, polled_us = shown(here), here.machine.now.wall_us
    domain.wait(5)
    domain.meet()
    domain.wait(5)
    if restarts:
        restart(here)
    after = shown(here)
    changed = [guid for guid in after if after[guid][0] != before.get(guid, (None,))[0]]
    missed = [guid for guid in changed if after[guid][1] < polled_us]
    assert changed and [here.store.entries[guid].name for guid in missed] == []


def test_a_restart_and_an_unrelated_write_leave_the_other_timestamps():
    domain, here, _ = populated()
    before = shown(here)
    here.put("/People/ada", "description", "x")
    domain.wait(5)
    restart(here)
    after = shown(here)
    assert [guid for guid in after if after[guid] != before[guid]] == [here.id("/People/ada")]
    assert max(stamp for _, stamp in after.values()) < here.machine.now.wall_us - 4 * US_PER_SECOND


def test_only_the_rename_of_a_container_has_a_groups_members_read_again(monkeypatch):
    domain, here, _ = populated()
    shown(here)
    read, begin = [], LinkTimes._begin
    monkeypatch.setattr(LinkTimes, "_begin", lambda s, e, h: read.append(e.name) or begin(s, e, h))
    here.create("/People/Lab/bo", Std_uid="bo")
    here.put("/People/Lab/kit", "description", "on leave")
    shown(here)
    for change in (
        lambda: here.edit("/Groups/devs", "member", add=[here.id("/People/Lab/bo")]),
        lambda: here.move("/People/Lab/kit", "kat"),
        lambda: here.move("/People/Lab", "Works"),
    ):
        assert read == []
        domain.wait(5)
        change()
        _, stamp = shown(here)[here.id("/Groups/devs")]
        assert stamp > here.machine.now.wall_us - 2 * US_PER_SECOND
    assert read == ["devs"]


def test_a_name_conflict_has_a_time_once_the_last_write_has_been_purged():
    domain, here, there = populated()
    with_a_late_twin(domain, here, there)
    domain.meet()
    here.shred("/People/ada")
    domain.meet()
    domain.wait(windows(here.store).purge_us / US_PER_SECOND + 5)
    here.gc()
    restart(here)
    usn = here.store.state.usn
    assert here.store.tree.conflicted and not any(here.store.changes.rows(usn - 1, usn))
    assert max(stamp for _, stamp in shown(here).values()) <= here.machine.now.wall_us


def test_the_holders_of_one_id_are_not_ranked_for_each_of_them(monkeypatch):
    _, here, _ = populated()
    monkeypatch.setattr(Transaction, "checks_claims", lambda *_: False)
    ranked, rank = [], change_times.claimants
    monkeypatch.setattr(change_times, "claimants", lambda *a: ranked.append(a[1:]) or rank(*a))
    shown(here)
    for number in range(20):
        here.create(f"/People/Lab/u{number}", Std_uidNumber="65534")
    shown(here)
    restart(here)
    shown(here)
    assert ranked == [("Std-uidNumber", "65534")] * 2
