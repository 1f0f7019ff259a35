"""The pull itself: joining, cuts, costs and what a session reports."""

from copy import deepcopy

import pytest
from msgspec.structs import replace

from tests.core.harness import DAY, SCHEMA, refusal
from tests.replication.harness import Domain, Replica
from ud_proto.directory.creation import create
from ud_proto.directory.lookup import root
from ud_proto.replication import ProtocolError, witnesses
from ud_proto.replication.intake import Intake
from ud_proto.replication.messages import decode_message, encode_message
from ud_proto.replication.sender import MAX_CHUNK_BYTES, read_records
from ud_proto.store.births import as_change
from ud_proto.store.change_index import ChangeIndex
from ud_proto.testing.checks import check_converged

OU = "organizationalUnit"


def records(end):
    chunks = [decode_message(data).chunk for data in end.sent]
    return [as_change(record) for chunk in chunks if chunk for record in chunk.records]


def rows_read(monkeypatch):
    read, rows = [], ChangeIndex.rows

    def noting(index, *span):
        for usn, entry in rows(index, *span):
            read.append((index, usn))
            yield usn, entry

    monkeypatch.setattr(ChangeIndex, "rows", noting)
    return read


def exchange(link, rounds):
    for _ in range(rounds):
        for machine in link.ends:
            link.step(machine)


def test_a_joiner_has_no_root_until_its_first_sync(domain):
    b = domain.newcomer()
    for target in ("root", "path", "digest", "conflicts"):
        assert refusal(b.call, "GET", target).code == "no-root"
    assert not b.call("GET", "node")["hasRoot"]
    domain.converge()
    node = b.call("GET", "node")
    assert node["hasRoot"]
    assert node["watermarks"] == {domain.founder.store.state.machine_id: node["usn"]}


def test_a_directory_can_arrive_backwards(domain):
    (a,) = domain.replicas(1)
    a.create(f"{SCHEMA}/Acme", "schemaNamespace")
    facet = a.create(f"{SCHEMA}/Acme/tinted", "facetDefinition", attributes=a.define("Acme/tint"))
    a.create(f"{SCHEMA}/Acme/gadget", "classDefinition", dnPrefix="CN", facets=facet)
    a.create("/Lab", OU)
    gadget = a.create("/Lab/g", "Acme-gadget", Acme_tint="teal")
    b = domain.newcomer()
    quarantined = set()
    for record in reversed(read_records(a.store, 0, {}, 10**9)[0]):
        with b.node.bookkeeping(b.machine.now) as tx:
            Intake(tx, {}).take(deepcopy(record))
        quarantined |= b.store.schema.quarantined.keys()
        if record.id == gadget:
            assert b.get(gadget)["ghost"]
            assert refusal(b.put, gadget, "displayName", "x").code == "ghost-object"
    assert facet in quarantined
    assert b.values("/Lab/g", "Acme-tint") == ["teal"]
    check_converged(domain.machines, tombstones=True)


def test_children_that_come_before_their_parent_are_not_journalled_as_orphans(narrow_domain):
    (a,) = narrow_domain.replicas(1)
    lab = a.create("/Lab", OU)
    a.create("/Lab/u")
    a.move(lab, "Works")
    b = narrow_domain.newcomer()
    narrow_domain.converge()
    assert b.journal() == []


def test_another_domain_is_refused(domain):
    a = Replica(domain, domain.founder)
    stranger = domain.start(Domain(seed=1).founder.disk)
    before = a.call("GET", "digest")
    assert [session.refusal.code for session in domain.meet()] == ["other-domain"] * 2
    assert stranger.store.state.domain_id in a.journal("sync-refused")[0]
    assert a.call("GET", "digest") == before


@pytest.mark.parametrize("chunks", range(12))
def test_equal_vectors_unequal_data(chunks):
    domain = Domain()
    a, b, c = domain.replicas(3)
    a.machine.max_chunk_bytes = 1
    a.machine.restart()
    for number in range(4):
        a.create(f"/u{number}", displayName="first")
    for number in (2, 0, 3):
        a.put(f"/u{number}", "displayName", "second")
    a.delete("/u1")
    domain.meet(a, b)
    link = domain.link(a, c)
    exchange(link, chunks)
    link.step(a.machine)
    domain.cut(link)
    c.machine.crash(written=0.5)
    c.machine.boot()
    domain.meet(b, c)
    assert c.call("GET", "digest") == a.call("GET", "digest")


def test_a_cut_join_resumes_where_it_stopped_although_its_source_has_purged(narrow_domain):
    (a,) = narrow_domain.replicas(1)
    a.delete(a.create("/old"))
    narrow_domain.wait(181 * DAY)
    b = narrow_domain.newcomer()
    exchange(link := narrow_domain.link(a, b), 60)
    narrow_domain.cut(link)
    b.machine.restart()
    a.gc()
    lacking = len(a.store.entries) - len(b.store.entries)
    (link,) = narrow_domain.sync()
    assert 0 < lacking <= len(records(link.ends[a.machine])) <= lacking + 1
    narrow_domain.converge()


def test_a_join_that_was_cut_for_too_long_is_refused(narrow_domain):
    (a,) = narrow_domain.replicas(1)
    machine = a.store.state.machine_id
    a.create("/last")
    b = narrow_domain.newcomer()
    link = narrow_domain.link(a, b)
    while machine not in b.store.entries:
        exchange(link, 1)
    narrow_domain.cut(link)
    a.delete(machine)
    narrow_domain.wait(181 * DAY)
    a.gc()
    assert narrow_domain.meet(b, a)[0].refusal.code == "must-rejoin"


def test_a_joiner_does_not_read_back_what_its_source_sent(narrow_domain, monkeypatch):
    (a,) = narrow_domain.replicas(1)
    b, read = narrow_domain.newcomer(), rows_read(monkeypatch)
    monkeypatch.setattr(witnesses, "_USNS_LOOKED_BACK", 4)
    narrow_domain.link(a, b)
    narrow_domain.settle()
    assert len({usn for index, usn in read if index is b.store.changes}) < 10 < len(b.store.entries)
    made = b.create("/mine")
    narrow_domain.settle()
    assert a.store.alive(made)


def test_a_joiner_with_two_peers_copies_the_directory_once(domain):
    a, b = domain.replicas(2)
    c = domain.newcomer()
    links = [domain.link(a, c), domain.link(b, c)]
    domain.settle()
    sent = [len(records(end)) for link in links for end in link.ends.values()]
    assert sum(sent) == max(sent) == len(read_records(a.store, 0, {}, 10**9)[0])


def test_a_write_is_one_small_message_and_is_not_echoed(domain):
    a, b, c = domain.replicas(3)
    u = a.create("/u")
    first, second = domain.link(a, b), domain.link(b, c)
    domain.settle()
    for end in (*first.ends.values(), *second.ends.values()):
        end.sent.clear()
    a.put(u, "displayName", "at once")
    assert first.step(a.machine)
    assert second.step(b.machine)
    assert c.values(u, "displayName") == ["at once"]
    assert not first.step(b.machine)
    assert first.ends[a.machine].session.lag == (0, 1)
    domain.settle()
    assert records(first.ends[b.machine]) == records(second.ends[c.machine]) == []
    assert sum(len(message) for end in first.ends.values() for message in end.sent) < 1000
    assert first.ends[a.machine].session.lag == (0, 0)


def test_a_status_that_waits_goes_with_the_next_write_and_not_again_after_it(domain):
    a, b = domain.replicas(2)
    link = domain.link(a, b)
    domain.settle()
    b.create("/first")
    assert link.step(b.machine) and not link.step(a.machine)
    session = link.ends[a.machine].session
    assert session.deadline_us is not None
    a.create("/second")
    assert link.step(a.machine) and not link.step(a.machine)
    assert session.deadline_us is None
    assert decode_message(link.ends[a.machine].sent[-1]).bookmark is not None


def test_a_pull_reads_only_what_changed_even_from_a_new_partner(domain, monkeypatch):
    a, b, c = domain.replicas(3)
    domain.meet(a, b)
    domain.meet(a, c)
    domain.meet(a, b)
    b.create("/u")
    monkeypatch.setattr(witnesses, "_USNS_LOOKED_BACK", 3)
    read = rows_read(monkeypatch)
    domain.meet(b, c)
    assert len(read) == 1 + 2 * 3


def test_huge_group(domain):
    a, b = domain.replicas(2)
    with a.node.transaction(a.machine.now) as tx:
        members = [create(tx, root(a.store), f"u{n}", "user").id for n in range(5002)]
    group = a.create("/all", "group", member=members[2:])
    for number in range(100):
        a.create(f"/parent{number}", "group", member=group)
    (link,) = domain.sync()
    chunks = filter(None, (decode_message(data).chunk for data in link.ends[a.machine].sent))
    assert sum(any(r.id == group for r in chunk.records) for chunk in chunks) > 2
    assert all(len(data) < MAX_CHUNK_BYTES for data in link.ends[a.machine].sent)
    logged = len(a.machine.disk.log)
    a.edit(group, "member", add=members[:1])
    b.edit(group, "member", add=members[1:2])
    (link,) = domain.sync()
    for node in (a, b):
        assert set(node.store.entries[group].values(node.store.ids["member"])) == set(members)
        assert [len(record.atoms) for record in records(link.ends[node.machine])] == [1]
    assert len(a.machine.disk.log) - logged < 2000


def test_a_requested_sync_compares_digests_only_between_equal_histories(domain):
    a, b = domain.replicas(2)
    u = a.create("/u", surname="Right")
    link = domain.link(a, b)
    session = link.ends[b.machine].session

    def agreement():
        mark = session.request_sync(digest=True)
        assert not session.synced(mark)
        domain.settle()
        assert session.synced(mark)
        return session.digests_agree

    assert agreement() is True
    mark = session.request_sync(digest=True)
    link.step(b.machine)
    b.create("/not yet sent")
    link.step(a.machine)
    assert (session.synced(mark), session.digests_agree) == (True, None)
    assert agreement() is True
    entry = a.store.entries[u]
    rotten = replace(entry.atom(a.store.ids["surname"]), value="Wrong")
    with a.node.bookkeeping(a.machine.now) as tx:
        tx.write(entry, [rotten])
    assert agreement() is False


def test_a_node_whose_disk_has_failed_says_nothing(domain):
    a, b = domain.replicas(2)
    link = domain.link(a, b)
    domain.settle()
    a.machine.send(
        "PUT", f"objects/{a.id('/')}/attributes/displayName", {"values": [{"value": "x"}]}
    )
    a.node.fail_storage("disk full", a.machine.disk.recover()[0])
    b.create("/u")
    assert link.step(b.machine)
    assert not link.ends[a.machine].poll()
    assert "u" not in a.children()


def spoil_atom(**fields):
    return spoil_atoms(lambda atoms: [replace(atoms[1], **fields)])


def spoil_atoms(spoil):
    return lambda birth: replace(change := as_change(birth), atoms=spoil(change.atoms))


def spoil_birth(**fields):
    return lambda birth: replace(birth, **fields)


@pytest.mark.parametrize(
    "spoil",
    [
        spoil_atom(value="no parent"),
        spoil_atom(value=None),
        spoil_atom(version=2**63),
        spoil_atom(at_us=-1),
        spoil_atom(cert_usn=0),
        spoil_atoms(lambda atoms: atoms * 2),
        spoil_atoms(lambda atoms: []),
        lambda birth: replace(as_change(birth), id="Z" * 36),
        spoil_birth(id="ABCDEF00-0000-4000-8000-000000000000"),
        spoil_birth(parent=""),
        spoil_birth(parent="/" * 36),
        spoil_birth(class_id="user"),
        spoil_birth(at_us=-1),
        spoil_birth(cert_usn=0),
        spoil_birth(values=["of no attribute"]),
        spoil_birth(attributes=("s",), keys=[None], values=["a latch"]),
        spoil_birth(attributes=("a", "a"), keys=[None, None], values=["one", "slot"]),
        lambda birth: replace(birth, id=birth.parent),  # the root
    ],
)
def test_a_malformed_chunk_changes_nothing(domain, spoil):
    a, b = domain.replicas(2)
    link = domain.link(a, b)
    domain.settle()
    a.create("/sound")
    a.create("/spoiled")
    message = decode_message(link.ends[a.machine].session.poll_message(a.machine.now))
    message.chunk.records[1] = spoil(message.chunk.records[1])
    position = b.node.log_position
    with pytest.raises(ProtocolError, match="the record of"):
        link.inject(a.machine, encode_message(message))
    assert (b.node.log_position, "sound" in b.children()) == (position, False)


def test_a_witness_without_a_certificate_forks_nothing(domain):
    a, b = domain.replicas(2)
    link = domain.link(a, b)
    domain.settle()
    a.create("/sound")
    message = decode_message(link.ends[a.machine].session.poll_message(a.machine.now))
    (record,) = map(as_change, message.chunk.records)
    atoms = [replace(atom, cert_usn=0, origin="no GUID") for atom in record.atoms]
    message.chunk.witnesses = [replace(record, atoms=atoms)]
    with pytest.raises(ProtocolError, match="a witness"):
        link.inject(a.machine, encode_message(message))
    assert not b.store.state.forked


def test_a_lost_message_and_another_version_are_errors(domain):
    a, b = domain.replicas(2)
    link = domain.link(a, b)
    domain.settle()
    for name in ("/lost", "/next"):
        a.create(name)
        data = link.ends[a.machine].session.poll_message(a.machine.now)
    with pytest.raises(ProtocolError, match="was lost"):
        link.inject(a.machine, data)
    with pytest.raises(ProtocolError, match="speaks version 9"):
        link.inject(a.machine, b"\x09" + data[1:])


def test_a_joiner_turns_to_its_other_peer_when_its_source_goes(narrow_domain):
    a, b = narrow_domain.replicas(2)
    c = narrow_domain.newcomer()
    first, second = narrow_domain.link(a, c), narrow_domain.link(b, c)
    exchange(first, 20)
    narrow_domain.settle([second])
    position = c.node.log_position
    narrow_domain.cut(first)
    assert c.node.log_position > position, "nothing would make a driver poll"
    narrow_domain.settle()
    assert c.call("GET", "digest") == b.call("GET", "digest")
