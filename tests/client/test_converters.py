import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ud_proto.api import payloads as p
from ud_proto.api.converters import BadResponse, decode_request, decode_response, encode
from ud_proto.api.json_text import MAX_JSON_DEPTH, parse_json
from ud_proto.errors import BadRequest

STAMP = p.StampPayload(1, "2026-08-14T04:01:12Z", "o", p.Certificate("o", 5), 5)


def members(payload):
    return json.loads(encode(payload))


def test_ref_path_is_null_when_dangling_and_absent_on_other_values():
    assert set(members(p.ValuePayload("text", STAMP))) == {"value", "stamp"}
    assert members(p.ValuePayload("id", STAMP, ref_state="deleted"))["refPath"] is None


def test_names_are_camel_case_and_defaults_are_left_out():
    assert members(STAMP)["localUsn"] == 5
    assert members([p.CreateOperation("/", "Kit", "user")]) == [
        {"op": "create", "parent": "/", "name": "Kit", "class": "user"}
    ]
    assert members(p.AbsencePayload(None, STAMP))["key"] is None


@given(st.from_type(p.BatchRequest))
def test_requests_round_trip(request):
    assert decode_request(encode(request), p.BatchRequest) == request


@pytest.mark.parametrize(
    ("body", "cls", "message"),
    [
        ('{"name": "a"}', p.CreateRequest, "class: is required"),
        ('{"name": null, "class": "user"}', p.CreateRequest, "name: should be a string, not null"),
        ('{"name": "a", "colour": 1}', p.MoveRequest, "unknown member 'colour'"),
        ("[]", p.MoveRequest, "the body: should be an object, not an array"),
        ('{"remove": "abc"}', p.EditRequest, "remove: should be an array, not a string"),
        ('{"values": [{"value": 4}]}', p.PutRequest, r"values\[0\].value: should be a string"),
        ('{"values": [{"value": "", "meta": {"k": "v"}}]}', p.PutRequest, r"meta\['k'\]: should"),
        ('{"name": "a", "class": "b", "attributes": []}', p.CreateRequest, "attributes: should"),
        ('{"operations": [{"op": []}]}', p.BatchRequest, "'op' should be one of create, put"),
        ('{"operations": [{"op": "delete"}]}', p.BatchRequest, r"operations\[0\].id: is required"),
        ('{"name": "a", "name": "b"}', p.MoveRequest, "'name' appears twice"),
        ('{"name": "a", "name": "\\u003a"}', p.MoveRequest, "'name' appears twice"),
        ('{"name": "\\ud800"}', p.MoveRequest, "not JSON"),
        ("", p.MoveRequest, "not JSON"),
        ("[" * 300 + "]" * 300, p.MoveRequest, "nested"),
        ("[" * 100_000 + "]" * 100_000, p.MoveRequest, "nested"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_names_its_fault(body, cls, message):
    with pytest.raises(BadRequest, match=message):
        decode_request(body.encode(), cls)


def test_the_stated_depth_is_accepted():
    assert parse_json(b"[" * MAX_JSON_DEPTH + b"]" * MAX_JSON_DEPTH)


KEYS = st.sampled_from(["operations", "op", "id", "attribute", "add", "value", "meta"])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(["edit", "delete", ""]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner),
)


@given(JSON)
def test_any_json_is_taken_unchanged_or_refused(operation):
    try:
        request = decode_request(json.dumps({"operations": [operation]}).encode(), p.BatchRequest)
    except BadRequest:
        return
    assert request.operations[0].id == operation["id"]


def test_responses_may_grow_but_not_change_type():
    reply = decode_response(b'{"id": "a", "usnChanged": 1, "new": 2}', p.MinimalReply)
    assert reply == p.MinimalReply("a", 1)
    with pytest.raises(BadResponse, match="should be an integer, not a boolean"):
        decode_response(b'{"id": "a", "usnChanged": true}', p.MinimalReply)
