import json
from random import Random

from tests.accounts.company import OU, outcome
from tests.core.harness import DAY, refusal
from ud_proto.history import scopes
from ud_proto.history.archive import Selection
from ud_proto.syntax import format_timestamp

KIT, STAFF = "/Sales/kit", "/Groups/staff"
# Places in the change stream, which a restore renews without a write.
_PLACES = ("usnChanged", "localUsn", "cert")


def paths(c, target):
    return sorted(hit["path"] for hit in c.call("GET", target)["objects"])


def answer(c, target):
    def timeless(members):
        return {name: value for name, value in members.items() if name not in _PLACES}

    return json.loads(c.send("GET", target).body, object_hook=timeless)


def test_every_question_has_the_answer_that_it_had_then(c):
    random, units, live = Random(4), ["/Sales", "/HR", "/Sales/Team"], c.store.alive
    things = [c.create(f"/HR/u{n}") for n in range(5)] + [c.create("/HR/unit", OU)]
    groups = [c.create(f"/Groups/g{n}", "group") for n in range(4)]
    anything = lambda: random.choice(things + groups)  # noqa: E731
    writes = (
        lambda: c.put(anything(), "description", random.sample("abcd", random.randint(0, 3))),
        lambda: c.join(random.choice(groups), anything(), random.choice((None, 1, 3))),
        lambda: c.join(random.choice(groups), anything()),
        lambda: c.edit(random.choice(groups), "member", remove=[anything()]),
        lambda: c.move(anything(), random.choice("xyz"), random.choice([*units, things[5]])),
        lambda: c.grant(random.choice(("readers", "writers")), anything(), "/Sales", 2),
        lambda: c.delete(anything()),
        lambda: c.restore(anything()),
        lambda: things.append(c.create(f"/HR/{random.choice('xyz')}")),
    )
    then = {}
    for _ in range(12):
        for _ in range(8):
            outcome(random.choice(writes))
        c.wait(1800)
        asked = ["search?attributes=*,memberOf", *(f"path/HR/{name}?" for name in "xyz")]
        asked += [f"objects/{c.id('/HR')}/children?"]
        for guid in things + groups:
            asked += [f"objects/{guid}?", f"objects/{guid}/groups?", f"objects/{guid}/members?"]
            asked += [f"objects/{guid}/groups?attributes={name}" for name in ("member", "memberOf")]
            asked += [f"objects/{guid}/members?attributes=memberOf"]
            asked += [f"objects/{c.id(KIT)}/rights/{guid}?"] if live(guid) else []
        then[c.in_hours(0)] = {target: answer(c, target) for target in asked}
        c.wait(1)
    for at, answers in then.items():
        for target, expected in answers.items():
            assert answer(c, f"{target}&at={at}") == expected, target


def test_a_member_is_read_without_the_rest_of_its_group(c, monkeypatch):
    crowd = c.create("/Groups/crowd", "group", member=[c.create(f"/HR/u{n}") for n in range(50)])
    c.join(crowd, KIT)
    at, built, assembled = c.moment(), [], scopes.assembled
    c.edit(crowd, "member", remove=[c.id(KIT)])
    monkeypatch.setattr(scopes, "assembled", lambda past: built.append(past) or assembled(past))
    for target in f"path{KIT}", f"objects/{c.id(KIT)}/groups":
        assert "/Groups/crowd" in str(c.call("GET", f"{target}?at={at}"))
        assert built.pop().objects[crowd].targets() == [c.id(KIT)]


def test_a_time_before_the_history_is_refused_with_the_earliest(c):
    begins = c.call("GET", "history")["begins"]
    refused = refusal(c.call, "GET", f"root?at={c.in_hours(-1)}")
    assert refused.code == "before-history" and begins in refused.message
    assert c.call("GET", f"root?at={begins}")["path"] == "/"
    assert outcome(c.call, "GET", "root?at=yesterday") == "syntax-violation"
    assert outcome(c.call, "GET", f"objects/{c.id(KIT)}/keys?at={begins}") == "bad-request"


def test_a_time_that_has_not_come_is_refused_unless_clocks_could_differ_by_that_much(c):
    refused = refusal(c.call, "GET", f"root?at={c.in_hours(1)}")
    assert refused.code == "bad-request" and "has not come yet" in refused.message
    assert c.call("GET", f"root?at={format_timestamp(c.now.wall_us + 60_000_000)}")["path"] == "/"


def holds(node, text):
    node.history.catch_up()
    rows = node.history.archive.db.execute("SELECT body FROM bodies")
    return any(text.encode() in body for (body,) in rows)


def test_a_hardening_erases_what_a_fast_clock_dated_after_it(c):
    fast, late = c.replica(), c.replica()
    fast.wait(3000 * DAY)
    fast.put(KIT, "displayName", "from-the-future"), fast.put("/HR/hana", "surname", "who-stays")
    c.meet(fast)
    c.put(KIT, "displayName", "put right"), c.delete(KIT), c.wait(31 * DAY)
    assert holds(c, "from-the-future")
    c.call("POST", "gc")
    assert not holds(c, "from-the-future") and holds(c, "who-stays")
    # One gets the hardening before the event, and the other after.
    hardening = [e for e in read_events(c) if e.origin == c.store.state.invocation_id]
    late.history.archive.take_stream(hardening[0].origin, hardening)
    late.history.copy_from(fast.history), fast.history.copy_from(c.history)
    for node in late, fast:
        assert not holds(node, "from-the-future") and holds(node, "who-stays")


def test_a_hardening_spares_what_follows_a_restore_that_has_not_arrived(c):
    c.delete(KIT)
    kit, other = c.store.dead.copy().popitem()[0], c.replica()
    other.call("POST", f"objects/{kit}/restore"), other.wait(40 * DAY)
    other.put(KIT, "displayName", "alive-again")
    c.history.copy_from(other.history), c.wait(31 * DAY), c.call("POST", "gc")
    assert not c.store.entries[kit].name and holds(c, "alive-again")


def read_events(node):
    return sorted(node.history.archive.select(Selection(), 10_000)[0], key=lambda e: e.position)


def test_a_node_that_lacks_an_event_refuses_rather_than_guess(c):
    other, at = c.replica(), c.moment()
    c.put(KIT, "displayName", "new")
    c.sync(other)
    assert outcome(other.call, "GET", f"path{KIT}?at={at}") == "history-incomplete"
    c.meet(other)
    assert "new" not in str(other.call("GET", f"path{KIT}?at={at}"))


def test_a_leaver_loses_its_name_with_the_hardening_and_its_place_with_a_shred(c):
    kit, hana, at = c.id(KIT), c.id("/HR/hana"), c.moment()
    members = f"objects/{c.id(STAFF)}/members?at={at}"
    c.delete(KIT)
    assert paths(c, members) == ["/HR/hana", KIT]
    assert c.call("GET", f"path{KIT}?at={at}")["id"] == kit
    c.wait(31 * DAY)
    c.call("POST", "gc")
    assert paths(c, members) == ["/HR/hana", f"/Sales/{kit}"]
    c.wait(200 * DAY)
    c.call("POST", "gc")
    assert paths(c, members) == ["/HR/hana", f"/LostAndFound/{kit}"]
    assert f"/LostAndFound/{kit}" in paths(c, f"search?at={at}")
    c.shred(hana)
    assert paths(c, members) == [f"/LostAndFound/{kit}"]
    c.wait(181 * DAY)
    c.put("/Configuration", "Std-historyRetention", str(1000 * DAY))
    c.call("POST", "gc")
    assert hana not in c.store.entries and hana not in str(c.call("GET", f"search?at={at}"))


def test_the_past_is_read_with_the_rights_of_today(c):
    c.put(KIT, "Std-title", "a hidden title")
    reader, at = c.signed_in("/Sales/reader"), c.moment()
    c.call("PATCH", "schema/attributes/Std-title", {"hidden": True})
    for target in f"path{KIT}?at={at}", f"search?at={at}":
        assert "a hidden title" in str(c.call("GET", target))
        assert "kit" in (seen := str(reader.call("GET", target))) and "title" not in seen
    assert paths(reader, f"search?filter=(title=a*)&at={at}") == []
    kit = c.move(KIT, parent="/HR")["id"]
    for target in f"path{KIT}", f"objects/{kit}", "path/HR/hana":
        assert outcome(reader.call, "GET", f"{target}?at={at}") == "no-such-object"
    assert KIT not in paths(reader, f"search?at={at}")


def test_the_past_is_read_across_one_write_that_deletes_a_child_and_then_its_parent(c):
    since = c.moment()
    c.create("/HR/unit", OU), c.create("/HR/unit/child")
    at = c.moment()
    c.undo(actor="admin-token", since=since)
    assert c.call("GET", f"path/HR/unit/child?at={at}")["name"] == "child"


def test_a_listing_with_no_past_refuses_a_time(c):
    at = c.moment()
    for target in "morgue", "conflicts":
        assert outcome(c.call, "GET", f"{target}?at={at}") == "bad-request"
