"""RFC 4515 filters, their one evaluator, and the indexes that serve it."""

from ud_proto.search.filter_text import build_filter, escape_filter_value, parse_filter
from ud_proto.search.filters import Filter

__all__ = ["Filter", "build_filter", "escape_filter_value", "parse_filter"]
