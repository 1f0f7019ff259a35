"""An outsider cannot tell apart two worlds that differ only in what is private."""

import gzip
import io
import json
import re
import tarfile

from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from tests.records.harness import ANY, START_US, record, record_hash, reference
from ud_proto.records import hash_of, sha256_hex

# Few of everything, so that the private side often holds the very things that the public does.
CONTENTS = [b"one", b"two"]
DATA = [{}, *map(reference, CONTENTS)]
SCHEMAS = [ANY, {"title": "other"}]
SECRET = {"private": True}
IDS = "abc"
LABELS = ["red", "green"]

data = st.sampled_from(DATA)
records = st.dictionaries(st.sampled_from(IDS), data)
schemas = st.sampled_from(SCHEMAS)
labels = st.lists(st.tuples(schemas, st.sampled_from(LABELS)), max_size=1)
public_parts = st.fixed_dictionaries({"notes": records, "schema": schemas, "labels": labels})
private_parts = st.fixed_dictionaries(
    {
        "notes": records,
        "secrets": st.none() | records,
        "declared": st.lists(st.sampled_from(CONTENTS), unique=True),
        "elsewhere": st.none() | st.tuples(st.sampled_from(["Note", "Secret"]), schemas, records),
        "label": st.none() | st.sampled_from(LABELS),
    }
)
steps = st.lists(st.tuples(public_parts, private_parts, private_parts), min_size=1, max_size=3)
NOTHING = {"notes": {}, "secrets": None, "declared": [], "elsewhere": None, "label": None}


def replace_contents(api, collection, schemas, lines, **opening):
    types = schemas.keys()
    for content in CONTENTS:
        if opening.get("files") or sha256_hex(content) in json.dumps(lines):
            api.upload(collection, content)
    deletes = [(type_, id_) for type_ in types for id_ in IDS]
    api.push(collection, lines, deletes, schemas=schemas, **opening)


def add_label(api, schema, label):
    api.ask("POST", f"schemas/{hash_of(schema)}/labels", {"label": label}, "owner")


def live(api, history, blocked):
    api.wipe()
    c = api.create()
    for number, (public, private) in enumerate(history):
        if private["elsewhere"]:
            type_, schema, held = private["elsewhere"]
            hidden = api.create(f"acme/hidden{number}", public=False)
            lines = [record(id_, data, type_) for id_, data in held.items()]
            replace_contents(api, hidden, {type_: schema}, lines)
            if private["label"] and api.get(f"schemas/{hash_of(schema)}").status == 404:
                add_label(api, schema, private["label"])
        schemas = {"Note": public["schema"]}
        lines = [record(id_, data, private=True) for id_, data in private["notes"].items()]
        lines += [record(id_, data) for id_, data in public["notes"].items()]
        if private["secrets"] is not None:
            schemas["Secret"] = SECRET
            lines += [record(id_, data, "Secret") for id_, data in private["secrets"].items()]
        every, declared = (list(map(sha256_hex, each)) for each in (CONTENTS, private["declared"]))
        api.now_us = START_US + (number + 1) * 60_000_000
        files = {"add": declared, "remove": every}
        replace_contents(api, c, schemas, lines, metadata={"step": number}, files=files)
        if private["label"]:
            add_label(api, SECRET, private["label"])
        for schema, label in public["labels"]:
            if schema == public["schema"]:
                add_label(api, schema, label)
    if blocked:
        api.block(record_hash(record("a", {})))
        api.block(sha256_hex(CONTENTS[0]), "file")
    return c


def questions(c, entries):
    records = [record_hash(record(i, d, t)) for i in IDS for d in DATA for t in ("Note", "Secret")]
    files = [sha256_hex(content) for content in CONTENTS]
    yield "POST", "records/batch", {"hashes": records}
    paths = [c, f"{c}/versions", f"{c}/log", f"{c}/export?format=tar", "accounts/acme/collections"]
    paths += ["collections?sort=records", "collections?q=hidden", "collections/acme/hidden0"]
    paths += [
        f"records/{h}/{route}" for h in records[:4] + files for route in ("first", "provenance")
    ]
    paths += [f"{holder}/files/{h}" for holder in (c, "collections") for h in files]
    paths += [f"schemas?{query}" for query in ("", "q=secr", "q=re", "label=gr", "slug=Secret")]
    for hash_ in map(hash_of, [*SCHEMAS, SECRET]):
        paths += [f"schemas/{hash_}", f"schemas?schema_hash={hash_}"]
    paths += [f"{c}/records/{type_}/a/history" for type_ in ("Note", "Secret")]
    for entry in entries:
        v, first = f"{c}/versions/{entry['semver']}", entries[0]["semver"]
        paths += [v, f"{c}/schemas?version={entry['semver']}"]
        paths += [
            f"{v}/{route}" for route in ("diff", "files", "manifest", "pack", "records?limit=1")
        ]
    paths += [f"{v}/manifest?since={first}", f"{v}/pack?base={first}", f"{v}/pack?sets=all"]
    paths += [
        f"{v}/records.ndjson{query}" for query in ("", ".gz", ".gz?type=Secret", "?type=Secret")
    ]
    paths += [f"{v}/records/{type_}/a" for type_ in ("Note", "Secret")]
    for path in paths:
        yield "GET", path, None
    for schema in [*SCHEMAS, SECRET]:
        yield "POST", f"schemas/{hash_of(schema)}/labels", {"label": LABELS[0]}


def readable(answer):
    body, media_type = answer.body, answer.headers.get("content-type")
    if media_type == "application/gzip":
        return gzip.decompress(body).decode()
    if media_type != "application/x-tar":
        return body.decode()
    with tarfile.open(fileobj=io.BytesIO(body)) as archive:
        members = [(member.name, archive.extractfile(member).read()) for member in archive]
    return "\n".join(
        f"{name} {(gzip.decompress(text) if text[:1] == bytes([0x1F]) else text).decode()}"
        for name, text in members
    )


def answers(api, c, who):
    log = api.read(f"{c}/log")
    masks = {log["collection"]["id"]: "ID"}
    for entry in log["entries"]:
        masks[entry["semver"]] = f"SEMVER{entry['seq']}"
        masks[entry["versionHash"].removeprefix("ulv2:")] = f"VERSION{entry['seq']}"
        masks[entry["sig"]] = "SIGNATURE"
        masks[hash_of(entry)] = "ENTRY"
    known = re.compile("|".join(map(re.escape, masks)))
    seen = []
    for method, path, body in questions(c, log["entries"]):
        answer = api.ask(method, path, body, who)
        # A length follows from the body, and a link's query is a signature.
        headers = answer.headers | {"date": "", "content-length": ""}
        headers["location"] = headers.get("location", "").partition("?")[0]
        text = f"{method} {path} {answer.status} {headers} {readable(answer)}"
        text = re.sub(r'"private":(null|"[0-9a-f]{64}")', "COMMITMENT", text)
        seen.append(known.sub(lambda found: masks[found[0]], text))
    return seen


def public(notes, schema=ANY):
    return {"notes": notes, "schema": schema, "labels": []}


EVERYTHING = {
    "notes": {"a": {}, "b": DATA[1]},
    "secrets": {"a": DATA[2]},
    "declared": CONTENTS,
    "elsewhere": ("Secret", ANY, {"a": {}}),
    "label": "red",
}


@settings(
    max_examples=settings().max_examples // 16,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
@given(steps, st.sampled_from([None, "rival", "steward"]), st.booleans())
@example(
    [(public({}), NOTHING, EVERYTHING), (public({"a": {}}), EVERYTHING, NOTHING)], "rival", False
)
@example([(public({"c": DATA[1]}), NOTHING, EVERYTHING)], None, True)
def test_an_outsider_gets_the_same_answers_in_both_worlds(api, steps, who, blocked):
    one, other = (
        answers(api, live(api, [(step[0], step[side]) for step in steps], blocked), who)
        for side in (1, 2)
    )
    assert one == other


def test_a_member_can_tell_the_worlds_apart(api):
    one, other = (
        answers(api, live(api, [(public({}), private)], False), "member")
        for private in (NOTHING, EVERYTHING)
    )
    assert sum(a != b for a, b in zip(one, other, strict=True)) > len(one) / 2
