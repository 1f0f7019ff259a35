"""``ensure``, batches, results, ``check_password`` and idempotency keys, on one server."""

import gc
import inspect
import pydoc
import warnings
from datetime import UTC, datetime, timedelta, timezone

import anyio
import pyotp
import pytest

from tests.client.drivers import both_clients
from ud_client import AsyncClient, Batch, Client, new_idempotency_key, with_meta
from ud_client.steps import Call, Emit, Read
from ud_client.transport.asynchronous import MAX_CONNECTIONS
from ud_proto import errors

PASSWORD = "plum tractor vinyl"
ENDS = datetime(2099, 1, 2, tzinfo=UTC)


def writer_of(client, connect, server, unit, name):
    user = client.create("/", name, "user")
    client.add(unit, "Std-writers", user)
    return connect(server.url, client.create_key(user, "write").key)


@both_clients
def test_results_know_aliases_types_and_mistakes(client):
    given = {"email": "k@x", "Std-uidNumber": 7, "Std-disabled": False, "Std-accountExpires": ENDS}
    kit = client.create("/", "Kit", "user", given)
    (hit,) = client.search("(mail=k@x)")
    assert hit.native == client.attributes(kit) == {name: [v] for name, v in given.items()}
    for found in (kit, client.get(kit), hit):
        assert found.values("mail") == found.values("EMAIL") == ["k@x"]
        assert found.values("sn") == found.native.all("surname", str) == []
        assert found.native.one("uidNumber", int) == 7 and found.native["mail"] == ["k@x"]
        with pytest.raises(errors.UnknownAttribute, match="emial"):
            found.values("emial")
        with pytest.raises(errors.UnknownAttribute, match="was not read"):
            found.values("memberOf")
        with pytest.raises(TypeError, match="holds int"):
            found.native.one("uidNumber", str)
    (narrow,) = client.search("(mail=k@x)", attributes=["memberOf", "cn"])
    assert (narrow.values("memberof"), narrow.values("cn")) == ([], ["Kit"])
    with pytest.raises(errors.UnknownAttribute, match="was not read"):
        narrow.values("mail")


def test_an_attribute_that_another_client_defines_is_known_at_once(client, connect, server):
    kit = client.create("/", "Kit", "user")
    other = connect(server.url, server.token)
    other.define_attribute("Acme-floor", ["user"], syntax="integer")
    assert client.get(kit).native.one("Acme-floor", int) is None
    other.undefine_attribute("Acme-floor")
    with pytest.raises(errors.UnknownAttribute):
        client.get(kit).values("Acme-floor")


@both_clients
def test_ensure_writes_only_what_differs(client):
    kit = {"Std-disabled": True, "Std-accountExpires": ENDS, "email": ["a@x", "b@x"]}
    assert client.ensure("/", "Kit", "user", kit | {"surname": "M"}).outcome == "created"
    gone = client.create("/", "Gone", "user")
    team = {"member": [with_meta("/Kit", expiry=ENDS)]}
    client.create("/", "Team", "group", {"member": gone})
    assert client.ensure("/", "Team", "group", team).outcome == "updated"
    usn = client.node().usn
    respelled = {"Std-accountExpires": ENDS.astimezone(timezone(timedelta(hours=2))).isoformat()}
    assert client.ensure("/", "KIT", "user", kit | respelled).outcome == "unchanged"
    assert client.ensure("/", "Team", "group", team).outcome == "unchanged"
    assert client.ensure("/", "Kit", "user", {"Std-sshPublicKey": []}).outcome == "unchanged"
    assert client.node().usn == usn
    changed = client.ensure("/", "Kit", "user", {"email": ["b@x", "c@x"], "Std-disabled": []})
    held = [changed.values(name) for name in ("mail", "Std-disabled", "sn")]
    assert (changed.outcome, held) == ("updated", [["b@x", "c@x"], [], ["M"]])
    assert client.ensure("/", "Team", "group", {"member": "/Kit"}).outcome == "updated"
    with pytest.raises(errors.NameInUse, match=r"^a sibling of another class"):
        client.ensure("/", "Kit", "group")


def test_ensure_tells_nothing_of_a_hidden_value(client, connect, server):
    client.create("/", "Sales", "organizationalUnit")
    client.create("/Sales", "Kit", "user", {"surname": "Marlowe"})
    client.hide_attribute("surname")
    delegate = writer_of(client, connect, server, "/Sales", "Bo")
    refusals = set()
    for guess in ("Marlowe", "Carson", []):
        with pytest.raises(errors.Forbidden) as refused:
            delegate.ensure("/Sales", "Kit", "user", {"surname": guess})
        refusals.add(str(refused.value))
    assert len(refusals) == 1


def test_a_delegate_uses_handles_in_a_batch(client, connect, server):
    client.create("/", "Sales", "organizationalUnit")
    delegate, batch = writer_of(client, connect, server, "/Sales", "Bo"), Batch()
    lab = batch.create("/Sales", "Lab", "organizationalUnit")
    ann = batch.create(lab, "Ann", "user", {"description": "$0"})
    team = batch.ensure(lab, "Team", "group", {"member": with_meta(ann, expiry=ENDS)})
    batch.add(team, "member", batch.create(lab, "Cy", "user"))
    batch.move(ann, name="Anne")
    guids = delegate.batch(batch)
    assert client.get(guids[ann.place]).values("description") == ["$0"]
    assert {hit.path for hit in client.members(guids[team.place])} == {
        "/Sales/Lab/Anne",
        "/Sales/Lab/Cy",
    }
    as_text = Batch()
    as_text.set("/Sales", "description", as_text.create("/", "x", "user"))
    for misuse in (
        lambda: client.get(ann),
        lambda: client.add("/Sales/Lab/Team", "member", ann),
        lambda: Batch().delete(ann),
        lambda: client.batch(list(batch)[1:]),
        lambda: client.batch(as_text),
    ):
        with pytest.raises(ValueError, match="handle"):
            misuse()
    ahead = client.request("POST", "/api/batch", {"operations": [{"op": "delete", "id": "$0"}]})
    assert ahead.status == 400 and b"no earlier operation" in ahead.body


@pytest.mark.parametrize("is_keyed", [False, True])
def test_a_create_in_a_batch_takes_bare_texts(client, is_keyed):
    headers = {"Idempotency-Key": new_idempotency_key()} if is_keyed else {}

    def create(texts):
        boss = {"op": "create", "parent": "/", "name": "Boss", "class": "user"}
        kit = boss | {"name": "Kit", "attributes": {"Std-uid": [{"value": "kit"}]}, "texts": texts}
        body = {"operations": [boss, kit]}
        return client.request("POST", "/api/batch", body, headers=headers).status

    refused = [{"surname": 1}, {"Std-uid": "al"}, {"Std-password": PASSWORD}]
    assert [*map(create, refused)] == [400, 409, 422]
    assert create({"surname": "$0", "Std-manager": "$0"}) == 200
    kit = client.get("/Kit")
    assert (kit.values("surname"), kit.values("Std-uid")) == (["$0"], ["kit"])
    assert kit.values("Std-manager") == [client.get("/Boss").id]


def test_a_batch_checks_tags_from_before_it_and_says_which_write_failed(client):
    _, etag = client.get_with_etag(client.create("/", "Kit", "user"))
    batch = Batch()
    batch.ensure("/", "Other", "user")
    batch.set("/Kit", "surname", "Marlowe", if_match=etag)
    batch.add("/Kit", "email", "k@x", if_match=etag)
    client.batch(batch)
    client.delete("/Other")
    with pytest.raises(errors.PreconditionFailed) as refused:
        client.batch(batch)
    assert refused.value.operation_index == 1 and not [*client.search("(cn=Other)")]


def test_a_key_makes_one_object_and_reaches_no_other(client, connect, server):
    client.create("/", "Sales", "organizationalUnit")
    bo, cy = (writer_of(client, connect, server, "/Sales", name) for name in ("Bo", "Cy"))
    key = new_idempotency_key()

    def create(caller, **attributes):
        return caller.create("/Sales", "Kit", "user", attributes, idempotency_key=key)

    kit = create(bo)
    usn = client.node().usn
    assert create(bo).id == kit.id and client.node().usn == usn
    client.move(kit, parent="/")
    refusals = []
    for _ in ("out of sight", "deleted"):
        with pytest.raises(errors.NameInUse) as refused:
            create(bo)
        refusals.append(str(refused.value))
        if client.get(kit).stage == "alive":
            client.delete(kit)
    assert len({*refusals}) == 1 and client.get(kit).stage == "deleted"
    for other in (lambda: create(cy), lambda: create(bo, surname="Other")):
        made = other()
        assert made.id != kit.id
        client.delete(made)
    for key in ("order-17", "017f22e2-79b0-7cc3-98c4-dc0c0c07398f"):  # noqa: B007
        with pytest.raises(errors.BadRequest, match="idempotency key"):
            create(bo)


@both_clients
def test_check_password_is_true_only_for_a_whole_sign_in(client):
    kit = client.create("/", "Kit", "user", {"Std-uid": "kit"})
    client.set_password(kit, PASSWORD, must_change=True)
    with pytest.raises(errors.PasswordChangeRequired):
        client.check_password("kit", PASSWORD)
    client.set_password(kit, PASSWORD)
    assert client.check_password("kit", PASSWORD) is True
    assert client.check_password("kit", "wrong") is client.check_password("no", "body") is False
    client.set(kit, "Std-totp", secret := pyotp.random_base32())  # still as the admin
    with pytest.raises(errors.SecondFactorRequired):
        client.check_password("kit", PASSWORD)
    assert client.check_password("kit", PASSWORD, code=pyotp.TOTP(secret).now())
    with pytest.raises(errors.RateLimited) as throttled:
        for _ in range(20):
            client.check_password("kit", "wrong")
    assert f"in {throttled.value.retry_after} s" in str(throttled.value)


def test_help_shows_what_a_caller_gets():
    page = pydoc.plain(pydoc.render_doc(Client))
    assert "resolve(self, target: " in page and "-> collections.abc.Iterator[" in page
    assert inspect.signature(Client.resolve).return_annotation is str
    assert inspect.iscoroutinefunction(AsyncClient.resolve)
    assert not inspect.iscoroutinefunction(AsyncClient.search)


@pytest.mark.parametrize("backend", ["asyncio", "trio"])
def test_an_async_iteration_can_be_left_early(server, backend):
    def streamed():
        yield Call("GET", "/api/root", stream=True)
        yield Emit((yield Read()))

    async def leave():
        async with AsyncClient(server.url, server.token) as client:
            async for _ in client.search():
                break
            with anyio.fail_after(60):
                for _ in range(MAX_CONNECTIONS + 1):  # each of which holds a connection
                    async for _ in client.iterate(streamed()):
                        break
            gc.collect()

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        anyio.run(leave, backend=backend)
        gc.collect()
    assert [str(warning.message) for warning in caught] == []
