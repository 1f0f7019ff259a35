"""When something ends, as the API shows it."""

from ud_proto.access.effective_grants import FOREVER_US
from ud_proto.syntax import format_timestamp


def expiry_text(until_us: int) -> str | None:
    return None if until_us == FOREVER_US else format_timestamp(until_us)
