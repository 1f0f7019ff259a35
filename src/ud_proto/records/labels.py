"""The labels by which people find schemas."""

import orjson

from ud_proto.records.canonical import utf16_length
from ud_proto.records.errors import RecordsError

MAX_LABEL_UNITS = 100


def parse_label(body: bytes) -> str:
    """The label that a request asks to add."""
    try:
        label: str = orjson.loads(body)["label"].strip()
    except (ValueError, TypeError, KeyError, AttributeError):
        label = ""
    if not label:
        raise RecordsError(400, "Label is required")
    if utf16_length(label) > MAX_LABEL_UNITS:
        raise RecordsError(400, f"Label must be at most {MAX_LABEL_UNITS} characters")
    return label
