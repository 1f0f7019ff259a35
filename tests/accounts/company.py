"""A small company on a node in memory, and callers who reach it through the JSON API."""

from copy import copy
from random import Random

from tests.core.harness import SCHEMA, Directory, Refused
from ud_proto.access.caller import Caller
from ud_proto.api.dispatch import Api
from ud_proto.directory.node import Node, empty_store
from ud_proto.replication import Replicator
from ud_proto.syntax import format_timestamp

ADMIN_TOKEN = "the-admin-token"
HOUR = 3600
OU = "organizationalUnit"
SSH_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIEMyAuKNWQXMY3GRsi6lKyA/6qIxLHEFspGvoi3AWh8Y"


class Company(Directory):
    """It acts with the admin token. ``holding`` and ``signed_in`` give other callers' views."""

    token = ADMIN_TOKEN
    address = "127.0.0.1"

    def __init__(self, **options):
        self.shared = {}
        super().__init__(**options)

    # Every view of the company has the one clock, node and API.
    now = property(lambda s: s.shared["now"], lambda s, v: s.shared.update(now=v))
    node = property(lambda s: s.shared["node"], lambda s, v: s.shared.update(node=v))
    api = property(lambda s: s.shared["api"], lambda s, v: s.shared.update(api=v))

    def boot(self, store):
        self.node = Node(store, self.now, self.entropy)
        self.api = Api(self.node, admin_token=ADMIN_TOKEN)
        self.shared["replicator"] = None

    def request(self, method, target, body=None, headers=None):
        request = super().request(method, target, body, headers)
        if self.token:
            request.headers["authorization"] = f"Bearer {self.token}"
        request.client = self.address
        return request

    def id(self, name):
        """Looked up behind the API, so that a caller can aim at what it cannot read."""
        entry = self.store.entries[self.store.state.domain_id]
        for step in filter(None, name.split("/") if name[0] == "/" else ()):
            entry = self.store.tree.child(entry.id, step)
        return entry.id if name[0] == "/" else name

    def holding(self, token, address="127.0.0.1"):
        view = copy(self)
        view.token, view.address = token, address
        return view

    def signed_in(self, user):
        """As after a login, without the cost of a hash."""
        accounts, guid = self.api.accounts, self.id(user)
        caller = Caller("password", guid, lapses=accounts.lapses.count(self.store, guid))
        return self.holding(accounts.start_login(caller, self.now)[0])

    def login(self, login, password, address="127.0.0.1", **more):
        reply = self.holding(None, address).call(
            "POST", "login", {"login": login, "password": password, **more}
        )
        return self.holding(reply["token"])

    def on(self, method, name, route, /, **body):
        return self.call(method, f"objects/{self.id(name)}/{route}", body or None)

    def set_password(self, user, password, **more):
        return self.on("PUT", user, "password", password=password, **more)

    def policy(self, holder="/", **rules):
        return self.on("PATCH", holder, "policy", **rules)

    def invite(self, user, **terms):
        return self.on("POST", user, "invitation", **terms)["secret"]

    def accept(self, secret, password):
        body = {"secret": secret, "password": password}
        return self.holding(None).call("PUT", "login/invitation", body)

    def key(self, holder, scope="admin", **terms):
        return self.call("POST", f"objects/{self.id(holder)}/keys", {"scope": scope, **terms})

    def with_key(self, holder, scope="admin", **terms):
        return self.holding(self.key(holder, scope, **terms)["key"])

    def in_hours(self, hours):
        return format_timestamp(self.now.wall_us + int(hours * HOUR * 1_000_000))

    def link(self, holder, attribute, target, hours=None):
        value = {"value": self.id(target)}
        if hours is not None:
            value["meta"] = {"expiry": [self.in_hours(hours)]}
        return self.edit(holder, attribute, add=[value])

    def grant(self, role, principal, container, hours=None):
        return self.link(container, f"Std-{role}", principal, hours)

    def add_attribute(self, name, *definition, on="user", **more):
        """Define ``Acme-name``, with the alias ``name``. Returns the GUID of its facet."""
        if not self.store.tree.child(self.id(SCHEMA), "Acme"):
            self.create(f"{SCHEMA}/Acme", "schemaNamespace")
        guid = self.define(f"Acme/{name}", *definition, aliases=name, **more)
        facet = self.create(f"{SCHEMA}/Acme/{name}Facet", "facetDefinition", attributes=guid)
        if on:
            grafted = {"targetClass": self.store.ids[on], "facets": facet}
            self.create(f"{SCHEMA}/Acme/{name}On", "classExtension", **grafted)
        return facet

    def set_rights(self, attribute, **settings):
        return self.call("PATCH", f"schema/attributes/{attribute}", settings)

    def hide(self, attribute, *principals, hours=None):
        meta = {"meta": {"expiry": [self.in_hours(hours)]}} if hours else {}
        opened = [{"value": self.id(principal), **meta} for principal in principals]
        return self.set_rights(attribute, hidden=True, openTo=opened)

    def join(self, group, member, hours=None):
        return self.link(group, "member", member, hours)

    def works(self):
        return outcome(self.call, "GET", "whoami") == "ok"

    def replica(self):
        other = copy(self)
        other.shared = {"now": self.now}
        other.entropy = Random(2).randbytes
        other.boot(empty_store(self.store.state.domain_id, self.id("/LostAndFound"), other.entropy))
        self.sync(other)
        return other

    def sync(self, other):
        ends = []
        for side, peer in ((self, other), (other, self)):
            shared = side.shared
            shared["replicator"] = shared["replicator"] or Replicator(side.node, side.now)
            ends.append(shared["replicator"].open(peer.store.state.machine_id, side.now))
        marks = [end.request_sync() for end in ends]
        for _ in range(100):
            for (sender, receiver), (here, there) in zip(
                (ends, ends[::-1]), ((self, other), (other, self)), strict=True
            ):
                while message := sender.poll_message(here.now):
                    receiver.handle_message(message, there.now)
            if all(end.synced(mark) for end, mark in zip(ends, marks, strict=True)):
                break
        else:
            raise AssertionError("the nodes did not finish their pulls")
        for end in ends:
            end.close()


def outcome(action, *arguments, **options):
    """``ok``, or the code of the refusal."""
    try:
        action(*arguments, **options)
    except Refused as refused:
        return refused.code
    return "ok"


def company():
    """``/Sales`` has a delegate of each kind, and ``boss``, who is an admin of the root."""
    c = Company()
    for unit in ("/Sales", "/Sales/Team", "/HR", "/Groups"):
        c.create(unit, OU)
    for login in ("kit", "reader", "resetter", "writer", "admin", "boss"):
        c.create(f"/Sales/{login}", Std_uid=login)
    c.create("/HR/hana", Std_uid="hana", email="hana@example.org")
    c.create("/Groups/bosses", "group", member=c.id("/Sales/boss"))
    c.create("/Groups/staff", "group", member=[c.id("/Sales/kit"), c.id("/HR/hana")])
    c.grant("admins", "/Groups/bosses", "/")
    c.grant("readers", "/Sales/reader", "/Sales")
    c.grant("passwordResetters", "/Sales/resetter", "/Sales")
    c.grant("writers", "/Sales/writer", "/Sales")
    c.grant("admins", "/Sales/admin", "/Sales")
    return c
