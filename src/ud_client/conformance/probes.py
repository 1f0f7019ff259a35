"""Checks that need no model. Each is harmless even on a server that gets it wrong."""

import secrets
from collections.abc import Callable
from urllib.parse import urlencode

from ud_client.conformance import replies
from ud_client.conformance.scratch import Scratch, unused_guid, write
from ud_client.conformance.steps import Create, Put, Value, values
from ud_client.conformance.summary import check_base_schema

Probe = Callable[[Scratch], None]


def base_schema(scratch: Scratch) -> None:
    examiner = scratch.examiner
    check_base_schema(examiner)
    root = examiner.get("schema.base", "root", replies.Object)
    shown = root.parent, root.class_, root.system, root.dn, root.path
    examiner.expect("schema.base", "the root", shown, (None, "domainRoot", True, "", "/"))
    for path, dn in {
        "Configuration/Schema/user": "CN=user,OU=Schema,CN=Configuration",
        "LostAndFound": "OU=LostAndFound",
    }.items():
        found = examiner.get("schema.base", f"path/{path}", replies.Object)
        examiner.expect("schema.base", "(system, dn)", (found.system, found.dn), (True, dn))


def node_status(scratch: Scratch) -> None:
    node = scratch.examiner.get("node.status", "node", replies.Node)
    scratch.examiner.expect("node.status", "hasRoot", node.has_root, True)


def lookups(scratch: Scratch) -> None:
    examiner = scratch.examiner
    examiner.expect_refusal(examiner.send("GET", "objects/not-a-guid"), "object.bad-id")
    for target in (f"objects/{unused_guid()}", f"path/{scratch.name}"):
        examiner.expect_refusal(examiner.send("GET", target), "object.missing")


def protections(scratch: Scratch) -> None:
    """Asks only for the place that an object already has. A server may call that no change."""
    examiner = scratch.examiner
    for rule, target in (("protect.root", "root"), ("protect.system", "path/LostAndFound")):
        found = examiner.get("schema.base", target, replies.Object)
        answer = examiner.send("PATCH", f"objects/{found.id}", {"name": found.name})
        if not answer.succeeded and answer.field("error") != "invalid-name":
            examiner.expect_refusal(answer, rule)


def messages(scratch: Scratch) -> None:
    examiner = scratch.examiner
    answer = examiner.send("POST", "msgs/send", {"to": scratch.name, "text": "a"})
    examiner.expect_refusal(answer, "msgs.recipient")
    answer = examiner.send("POST", "msgs/send", {"to": scratch.name, "text": ""})
    examiner.expect_refusal(answer, "msgs.text", "msgs.recipient")


def requests(scratch: Scratch) -> None:
    examiner, ou = scratch.examiner, scratch.create_ou()
    children, child = f"objects/{ou}/children", {"name": "a", "class": "user"}
    malformed: tuple[object, ...] = (
        b"{",
        [],
        {"name": "a"},
        {**child, "name": 1},
        {**child, "attributes": {"surname": [{"value": 1}]}},
    )
    for body in malformed:
        examiner.expect_refusal(examiner.send("POST", children, body), "request.malformed")
    examiner.expect_refusal(examiner.send("GET", scratch.name), "request.route")
    examiner.expect_refusal(examiner.send("PUT", children, child), "request.method")
    answer = examiner.send("POST", children, child, {"content-type": "text/plain"})
    examiner.expect_refusal(answer, "request.media-type")
    put = {"op": "put", "id": ou, "attribute": "description", "values": []}
    answer = examiner.send("POST", "batch", {"operations": [put] * 1001})
    examiner.expect_refusal(answer, "request.size")


def conditions(scratch: Scratch) -> None:
    examiner, ou = scratch.examiner, scratch.create_ou()
    etag = examiner.send("GET", f"objects/{ou}").reply_headers.get("etag", "")
    examiner.expect("request.condition", "whether there is an ETag", bool(etag), True)
    target, headers = f"objects/{ou}/attributes/description", {"if-match": etag}
    answer = examiner.send("PUT", target, {"values": [{"value": "a"}]}, headers)
    examiner.expect("request.condition", "the status", answer.status, 200)
    answer = examiner.send("PUT", target, {"values": []}, headers)
    examiner.expect_refusal(answer, "request.condition")
    answer = examiner.send("PUT", target, {"values": []}, {"prefer": "return=minimal"})
    shown = answer.field("id"), answer.field("attributes")
    examiner.expect("reply.minimal", "(id, attributes)", shown, (ou, None))


def tokens(scratch: Scratch) -> None:
    examiner = scratch.examiner
    answer = examiner.send("GET", "root", headers={"authorization": "Bearer wrong"})
    if examiner.client.token:  # Without one, the server may have been told to ask for none.
        examiner.expect_refusal(answer, "access.token")


def rights(scratch: Scratch) -> None:
    examiner = scratch.examiner
    schema = examiner.get("schema.summary", "schema", replies.Schema)
    if not examiner.client.token or all(a.name != "Std-uid" for a in schema.attributes):
        return
    ou, login, password = scratch.create_ou(), scratch.name.lower(), secrets.token_urlsafe(24)
    user = write(examiner, Create("u", ou, "u", "user", {"Std-uid": values(login)}))
    examiner.send("PUT", f"objects/{user.id}/password", {"password": password})
    answer = examiner.send("POST", "login", {"login": login, "password": password})
    token = examiner.parse("access.rights", answer, replies.Login).token
    child, headers = {"name": "a", "class": "user"}, {"authorization": f"Bearer {token}"}
    # Under the user itself, the one object whose existence the server cannot hide from it.
    answer = examiner.send("POST", f"objects/{user.id}/children", child, headers)
    examiner.expect_refusal(answer, "access.rights")


def search(scratch: Scratch) -> None:
    examiner, ou = scratch.examiner, scratch.create_ou()
    users = [
        write(examiner, Create("u", ou, f"u{n}", "user", {"surname": values(surname)})).id
        for n, surname in enumerate(("Straße", "Other", "STRASSER", "strasse"))
    ]
    found: list[str] = []
    query = {"filter": "(sn=strass*)", "base": ou, "limit": "2"}
    for _ in users:
        page = examiner.get("search.filter", f"search?{urlencode(query)}", replies.Page)
        found += [hit.id for hit in page.objects]
        if not page.next:
            break
        query["cursor"] = page.next
    examiner.expect("search.filter", "the result", sorted(found), sorted([users[0], *users[2:]]))


def nesting(scratch: Scratch) -> None:
    examiner, ou = scratch.examiner, scratch.create_ou()
    user, inner, outer, lapsed = (
        write(examiner, Create(name, ou, name, "user" if name == "u" else "group")).id
        for name in ("u", "inner", "outer", "lapsed")
    )
    write(examiner, Put(inner, "member", values(user, outer)))
    write(examiner, Put(outer, "member", values(inner)))
    write(examiner, Put(lapsed, "member", [Value(user, {"expiry": ["2001-01-01T00:00:00Z"]})]))
    page = examiner.get("group.nesting", f"objects/{user}/groups", replies.Page)
    found = sorted(hit.id for hit in page.objects)
    examiner.expect("group.nesting", "the list of groups", found, sorted([inner, outer]))


# Each with a rule that says which profile it belongs to.
PROBES: dict[Probe, str] = {
    base_schema: "schema.base",
    node_status: "node.status",
    lookups: "object.missing",
    protections: "protect.root",
    messages: "msgs.recipient",
    requests: "request.malformed",
    conditions: "request.condition",
    tokens: "access.token",
    rights: "access.rights",
    search: "search.filter",
    nesting: "group.nesting",
}
