"""Every route of a running daemon, called by every kind of caller."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import count

import pyotp
import pytest

from tests.accounts.company import ADMIN_TOKEN, OU
from tests.accounts.records_requests import RecordsRequests
from tests.accounts.served import served
from tests.sign_in.authenticator import Authenticator
from ud_client import Client, DirectoryError
from ud_proto.api.http import Response
from ud_proto.api.routing import Access, Route
from ud_proto.syntax import password_hashes

NOBODY = "00000000-0000-4000-8000-000000000000"
PASSWORD = "plum tractor vinyl"
TOTP_SECRET = "JBSWY3DPEHPK3PXP" * 2

STRANGERS = {"anonymous", "wrong token", "disabled", "expired", "revoked key"} | {
    "not started",
    "has a factor since",
}
RECORDS_ONLY = {"confined key", "organisation's key"}
ROOT_ADMINS = {"root admin", "root admin's admin key", "admin token"}
MONITORS = ROOT_ADMINS | {"root admin's read key", "root admin's write key"}
WRITERS = ROOT_ADMINS | {"writer", "admin", "root admin's write key"}
RESETTERS = WRITERS | {"resetter"}
READERS = RESETTERS | {"reader", "root admin's read key"}
USERS = READERS | {"no grant", "admin elsewhere", "organisation's member"}
# Admins of the root, once they have done what their names say.
HELD_BACK = {"must change password", "must enrol"}
TOKENS = USERS | RECORDS_ONLY | HELD_BACK
EVERYONE = TOKENS | STRANGERS

OBJECT = "/api/objects/{id}"
# Who gets through, where the object is a user in /Sales. Any other route is for root admins.
ALLOWED = {
    "GET /healthz": EVERYONE,
    "GET /readyz": EVERYONE,
    "POST /api/login": EVERYONE,
    "POST /api/login/link": EVERYONE,
    "POST /api/login/invitation": EVERYONE,
    "PUT /api/login/invitation": EVERYONE,
    "POST /api/login/passkey": EVERYONE,
    "GET /api/whoami": TOKENS,
    "GET /api/openapi.json": TOKENS,
    "POST /api/logout": TOKENS,
    "GET /metrics": MONITORS,
    "GET /api/root": MONITORS,
    "GET /api/path": MONITORS,
    **{
        f"GET /api/{name}": USERS
        for name in ("schema", "schema/names", "search", "morgue", "changes", "summaries")
    },
    "GET /api/audit": USERS,
    "GET /api/history": USERS,
    "GET /api/sign-ins": USERS,
    "POST /api/undo": WRITERS,
    "POST /api/links": USERS,
    "GET /api/path/{path*}": READERS,
    **{
        f"GET {OBJECT}{end}": READERS
        for end in (
            "",
            "/children",
            "/subtree",
            "/groups",
            "/members",
            "/referencedBy",
            "/memberships",
        )
    },
    f"GET {OBJECT}/attributes/{{name}}": READERS,
    f"GET {OBJECT}/rights/{{principal}}": READERS,
    f"PUT {OBJECT}/password": RESETTERS,
    f"DELETE {OBJECT}/password": RESETTERS,
    f"GET {OBJECT}/sign-in": RESETTERS,
    f"POST {OBJECT}/unlock": RESETTERS,
    f"POST {OBJECT}/invitation": RESETTERS,
    f"DELETE {OBJECT}/invitation": RESETTERS,
    f"GET {OBJECT}/offboarding": WRITERS,
    f"POST {OBJECT}/offboarding": WRITERS,
    f"DELETE {OBJECT}/totp": WRITERS,
    f"DELETE {OBJECT}/second-factors": WRITERS,
    f"DELETE {OBJECT}/passkeys/{{passkey}}": WRITERS,
    # Anyone can add a factor to their own account.
    f"POST {OBJECT}/totp": ROOT_ADMINS,
    f"PUT {OBJECT}/totp": ROOT_ADMINS,
    f"POST {OBJECT}/passkeys": ROOT_ADMINS,
    f"PUT {OBJECT}/passkeys": ROOT_ADMINS,
    f"POST {OBJECT}/recovery-codes": ROOT_ADMINS,
    f"PATCH {OBJECT}": WRITERS,
    f"DELETE {OBJECT}": WRITERS,
    f"POST {OBJECT}/children": WRITERS,
    f"POST {OBJECT}/restore": WRITERS,
    f"PUT {OBJECT}/attributes/{{name}}": WRITERS,
    f"PATCH {OBJECT}/attributes/{{name}}": WRITERS,
    f"GET {OBJECT}/keys": WRITERS,
    f"POST {OBJECT}/keys": WRITERS,
    f"DELETE {OBJECT}/keys/{{key}}": WRITERS,
    "POST /api/batch": WRITERS,
    "POST /api/import/unseen": WRITERS | {"root admin's read key"},
}

# The collection is private, and its organisation is not the one that holds a key.
PUBLISHERS = {"admin token", "admin", "organisation's member"}
STEWARDS = ROOT_ADMINS | {"root admin's write key"}
BAD_TOKENS = STRANGERS - {"anonymous"} | HELD_BACK
COLLECTION = "/api/collections/{owner}/{slug}"
# Who gets through the records routes. Any other is for those who publish to the collection.
RECORDS_ALLOWED = {
    **dict.fromkeys(
        (
            "POST /api/records/batch",
            "GET /api/schemas",
            "GET /api/collections",
            "GET /api/accounts/{owner}/collections",
            "GET /api/blobs/{id}/{hash}",
            "PUT /api/blobs/{id}/uploads/{upload}",
        ),
        EVERYONE - BAD_TOKENS,
    ),
    "GET /api/accounts/me": USERS,
    "GET /api/admin/denylist": STEWARDS,
    "POST /api/admin/denylist": STEWARDS,
    "DELETE /api/admin/denylist/{hash}": STEWARDS,
    "DELETE /api/schemas/{hash}/labels/{label*}": STEWARDS,
    f"DELETE {COLLECTION}": PUBLISHERS - {"organisation's member"},
}


class Walk:
    def __init__(self, admin, routes):
        self.admin, self.routes, self.numbers = admin, routes, count()
        self.url = admin.url.replace("127.0.0.1", "localhost")  # passkeys need a name
        for unit in ("Sales", "HR", "People"):
            admin.create("/", unit, OU)
        self.tokens = {"anonymous": None, "wrong token": "ud_wrong", "admin token": ADMIN_TOKEN}
        self.user("no grant")
        self.add_passkey(self.user("passkey"))
        del self.tokens["passkey"]
        for role in ("reader", "resetter", "writer", "admin"):
            admin.grant(role, self.user(role), "/Sales")
        admin.grant("admin", self.user("admin elsewhere"), "/HR")
        boss, *lapsed = map(self.user, ("root admin", "disabled", "expired"))
        org = admin.create("/People", "org", "group", {"Std-handle": "org"})
        for principal in (boss, org, *lapsed):
            admin.grant("admin", principal, "/")
        admin.set(lapsed[0], "Std-disabled", True)
        admin.set(lapsed[1], "Std-accountExpires", datetime.now(UTC) - timedelta(hours=1))
        early, enrolled, stale, bare = map(
            self.user, ("not started", "has a factor since", *sorted(HELD_BACK))
        )
        for principal in (early, enrolled, stale, bare):
            admin.grant("admin", principal, "/")
        admin.set(early, "Std-accountStarts", datetime.now(UTC) + timedelta(hours=1))
        admin.set(enrolled, "Std-totp", TOTP_SECRET)
        admin.set(stale, "Std-mustChangePassword", True)
        admin.create(
            "/People", "strict", "group", {"member": bare, "Std-requireSecondFactor": True}
        )
        for scope in ("read", "write", "admin"):
            self.tokens[f"root admin's {scope} key"] = admin.create_key(boss, scope).key
        self.tokens["confined key"] = admin.create_key(boss, "admin", collections=[NOBODY]).key
        self.tokens["organisation's key"] = admin.create_key(org, "admin").key
        revoked = admin.create_key(boss, "admin")
        admin.revoke_key(boss, revoked.id)
        self.tokens["revoked key"] = revoked.key
        member = self.user("organisation's member")
        admin.create("/Sales", "press", "group", {"Std-handle": "press", "member": member})
        for token in self.tokens.values():  # a key's first use of the day is itself a write
            with Client(admin.url, token) as client:
                client.request("GET", "/api/whoami")
        self.records = RecordsRequests(admin.url, ADMIN_TOKEN, "press")

    def user(self, kind):
        user = self.admin.create("/People", kind, "user", {"Std-uid": kind})
        self.admin.set_password(user, PASSWORD)
        with Client(self.admin.url) as client:
            self.tokens[kind] = client.login(kind, PASSWORD).token
        return user

    def add_passkey(self, user):
        with Client(self.url, ADMIN_TOKEN) as admin:
            admin.add_passkey(user, Authenticator().create(admin.offer_passkey(user), self.url))
            return admin.sign_in_status(user).passkeys[0].id

    def request(self, route, token):
        """A request that is right but for its caller, aimed at a user made for it."""
        admin, name = self.admin, f"target{next(self.numbers)}"
        target = admin.create("/Sales", name, "user").id
        values = {"path*": f"Sales/{name}", "name": "description", "principal": target}
        if route.path.startswith(OBJECT):
            values["id"] = target
        if "{key}" in route.path:
            values["key"] = admin.create_key(target, "read").id
        if route.path.endswith("/restore"):
            admin.delete(target)
        if route.path.endswith("/recovery-codes"):
            admin.set(target, "Std-totp", TOTP_SECRET)
        if route.path.endswith("/policy"):
            values["id"] = admin.create("/Sales", name + "s", "group").id
        if route.path == "/api/login/invitation":
            secret = {"secret": admin.invite_user(target).secret}
            return route.path, secret | ({"password": PASSWORD} if route.method == "PUT" else {})
        if (route.method, route.path) == ("PUT", f"{OBJECT}/totp"):
            with Client(admin.url, token) as client, suppress(DirectoryError):
                code = pyotp.parse_uri(client.offer_totp(target).uri).now()
                return f"/api/objects/{target}/totp", {"code": code}
        if (route.method, route.path) == ("PUT", f"{OBJECT}/passkeys"):
            with Client(self.url, token) as client, suppress(DirectoryError):
                credential = Authenticator().create(client.offer_passkey(target), self.url)
                return f"/api/objects/{target}/passkeys", {"credential": credential}
        if "{passkey}" in route.path:
            values["passkey"] = self.add_passkey(target)
        kind = route.request and route.request.__name__
        body = {
            "LoginRequest": {"login": "no grant", "password": PASSWORD},
            "LinkLoginRequest": {"secret": admin.console_link().partition("=")[2]},
            "PasswordRequest": {"password": "new heron quilt"},
            "PasskeyLoginRequest": {"login": "passkey", "password": PASSWORD},
            "NewPasskeyRequest": {"credential": {}},
            "CodeRequest": {"code": "000000"},
            "PolicyChange": {"minLength": 20},
            "KeyRequest": {"scope": "read"},
            "CreateRequest": {"name": "child", "class": "user"},
            "UndoRequest": {"changes": [self.change(target)] if kind == "UndoRequest" else []},
            "MoveRequest": {"name": name + "b"},
            "PutRequest": {"values": [{"value": "x"}]},
            "EditRequest": {"add": [{"value": "x"}]},
            "UnseenRequest": {"place": target, "source": "hr", "groupNames": []},
            "BatchRequest": {"operations": [{"op": "delete", "id": target}]},
        }.get(kind, kind and {})
        return re.sub(r"\{(.*?)\}", lambda found: values.get(found[1], NOBODY), route.path), body

    def change(self, target):
        self.admin.set(target, "displayName", "changed")
        return next(self.admin.audit(object=target)).id

    def check(self, route):
        label = f"{route.method} {route.path}"
        assert route.access is not None, f"{label} has no access rule"
        if route.access is Access.RECORDS:
            self.check_records(route, label)
            return
        assert (label in ALLOWED) == (route.access is not Access.ROOT_ADMIN), f"list {label} here"
        for kind, token in self.tokens.items():
            target, body = self.request(route, token)
            before = self.admin.node().usn
            with Client(self.url, token) as client:
                status = client.request(route.method, target, body).status
            said = f"{label} gave {kind} {status}"
            if kind not in ALLOWED.get(label, ROOT_ADMINS):
                assert status in ((401,) if kind in STRANGERS else (403, 404)), said
                assert label in ALLOWED or status != 404, said
                assert self.admin.node().usn == before, said
            elif label in ALLOWED and label != "POST /api/logout":
                assert 200 <= status < 300, said
            else:
                assert status not in (401, 403, 500), said

    def check_records(self, route, label):
        records, allowed = self.records, RECORDS_ALLOWED.get(label, PUBLISHERS)
        refused = [kind for kind in self.tokens if kind not in allowed]
        target, body = records.request(route.method, route.path)
        before = records.state()
        for kind in refused:
            answer = records.api.ask(
                route.method, target.removeprefix("/api/"), body, self.tokens[kind]
            )
            expected = (401,) if kind in BAD_TOKENS else (401, 403, 404)
            assert answer.refusal[0] in expected, f"{label} gave {kind} {answer.status}"
        assert records.state() == before, label
        for kind in sorted(allowed):
            target, body = records.request(route.method, route.path, self.tokens[kind])
            answer = records.api.ask(
                route.method, target.removeprefix("/api/"), body, self.tokens[kind]
            )
            statuses = route.status, *route.other_statuses
            assert answer.status in statuses, f"{label} gave {kind} {answer.status}"
            if kind not in PUBLISHERS:
                assert b"kept" not in answer.body and b"Note" not in answer.body, (label, kind)
        records.abandon_sessions()


@pytest.fixture(scope="module")
def walk():
    with pytest.MonkeyPatch.context() as patch, served() as (admin, routes):
        patch.setattr(password_hashes, "_MEMORY_KIB", 8)  # hundreds of hashes are made
        yield Walk(admin, routes)


def test_every_route_admits_those_whom_it_should_and_nobody_else(walk):
    assert set(walk.tokens) == EVERYONE
    assert {*ALLOWED, *RECORDS_ALLOWED} <= {f"{route.method} {route.path}" for route in walk.routes}
    for route in sorted(walk.routes, key=lambda route: route.path == "/api/logout"):
        walk.check(route)


def test_a_route_without_a_rule_fails_the_walk_and_is_closed_meanwhile(walk, c):
    route = Route("GET", "/api/new", lambda call: Response(204))
    with pytest.raises(AssertionError, match="no access rule"):
        walk.check(route)
    c.api.add(route)
    statuses = [
        x.send("GET", "new").status for x in (c.holding(None), c.signed_in("/Sales/admin"), c)
    ]
    assert statuses == [401, 403, 204]
