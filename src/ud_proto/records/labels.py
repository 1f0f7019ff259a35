"""The labels by which people find schemas."""

from collections.abc import Callable

import orjson

from ud_proto.records.canonical import utf16_length
from ud_proto.records.errors import RecordsError
from ud_proto.records.visibility import RecordsCaller

MAX_LABEL_UNITS = 100
EVERYONE = ""  # as a label's audience, which is otherwise an organisation's id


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


def label_audiences(
    caller: RecordsCaller, used_in_public: bool, users: Callable[[], list[str]]
) -> list[str]:
    """Who is to see a label that ``caller`` adds. ``users`` gives the schema's organisations."""
    if used_in_public:
        return [EVERYONE]
    # The admin token is in every organisation, but only those that use the schema need to know.
    return users() if caller.organisations is None else sorted(caller.organisations)
