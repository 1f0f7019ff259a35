"""Checks that need no model. Each is harmless even on a server that gets it wrong."""

import secrets
from collections.abc import Callable
from datetime import timedelta
from urllib.parse import urlencode

from ud_client.conformance import audit, replies
from ud_client.conformance.scratch import Scratch, idempotency_key, unused_guid, write
from ud_client.conformance.steps import Create, Move, Put, Value, values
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


def batch_conditions(scratch: Scratch) -> None:
    examiner, ou, rule = scratch.examiner, scratch.create_ou(), "batch.condition"
    etag = examiner.send("GET", f"objects/{ou}").reply_headers.get("etag", "")

    def puts(*texts: str) -> dict[str, object]:
        put = {"op": "put", "id": ou, "attribute": "displayName", "ifMatch": etag}
        return {"operations": [{**put, "values": [{"value": text}]} for text in texts]}

    examiner.parse(rule, examiner.send("POST", "batch", puts("a", "b")), replies.Results)
    examiner.expect_refusal(examiner.send("POST", "batch", puts("c")), rule)
    shown = examiner.get("object.shape", f"objects/{ou}", replies.Object)
    examiner.expect(rule, "displayName", shown.texts("displayName"), ["b"])


def idempotency(scratch: Scratch) -> None:
    examiner, ou, rule = scratch.examiner, scratch.create_ou(), "idempotency.repeat"
    now = examiner.get("object.shape", f"objects/{ou}", replies.Object).existence.at
    children, child, key = (
        f"objects/{ou}/children",
        {"name": "a", "class": "user"},
        idempotency_key(now),
    )
    first = examiner.parse(rule, examiner.send("POST", children, child, key), replies.Object)
    moved = write(examiner, Move(first.id, "renamed"))
    again = examiner.parse(rule, examiner.send("POST", children, child, key), replies.Object)
    shown, expected = ((each.id, each.name, each.usn_changed) for each in (again, moved))
    examiner.expect(rule, "(id, name, usnChanged)", shown, expected)
    batch = {"operations": [{"op": "create", "parent": ou, "name": "b", "class": "user"}]}
    one, other = (
        examiner.parse(rule, examiner.send("POST", "batch", batch, key), replies.Results)
        for _ in range(2)
    )
    examiner.expect(rule, "the answer to a repeated batch", other, one)
    answer = examiner.send("POST", children, {**child, "name": "c"}, key)
    name = examiner.parse("idempotency.request", answer, replies.Object).name
    examiner.expect("idempotency.request", "the name", name, "c")
    examiner.send("DELETE", f"objects/{first.id}")
    examiner.expect_refusal(examiner.send("POST", children, child, key), "idempotency.deleted")
    for bad in ({"idempotency-key": unused_guid()}, idempotency_key(now - timedelta(days=2))):
        examiner.expect_refusal(examiner.send("POST", children, child, bad), "idempotency.key")


def undo(scratch: Scratch) -> None:
    examiner, rule = scratch.examiner, "history.undo"
    if not audit.keeps_history(examiner):
        return
    user = write(examiner, Create("u", scratch.create_ou(), "u")).id
    for text in "abc":
        write(examiner, Put(user, "surname", values(text)))
    entries = audit.entries_about(examiner, user)
    examiner.expect("history.audit", "the number of entries", len(entries), 4)
    for entry, expected in ((entries[1], (["c"], 1)), (entries[3], (["b"], 0))):
        answer = examiner.send("POST", "undo", {"changes": [entry.id]})
        left = examiner.parse(rule, answer, replies.Undone).left
        held = examiner.get("object.shape", f"objects/{user}", replies.Object).texts("surname")
        examiner.expect(rule, "(surname, the number left alone)", (held, len(left)), expected)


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
    batch_conditions: "batch.condition",
    idempotency: "idempotency.repeat",
    undo: "history.undo",
    tokens: "access.token",
    rights: "access.rights",
    search: "search.filter",
    nesting: "group.nesting",
}
