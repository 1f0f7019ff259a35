"""From an attribute's name as someone typed it, to the name that the API takes."""

from collections.abc import Sequence

from ud_client.cli.context import CommandError, Context
from ud_proto.api.payloads import AttributeSummary
from ud_proto.naming import fold


def wire_name(context: Context, word: str) -> str:
    """An unknown word is left for the server to refuse."""
    return _meaning(context.client.schema().attributes, word)


def with_wire_names(context: Context, given: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    """The same for each ``NAME=VALUE``."""
    attributes = context.client.schema().attributes if given else []
    return [(_meaning(attributes, word), value) for word, value in given]


def _meaning(attributes: Sequence[AttributeSummary], word: str) -> str:
    wanted = fold(word)
    names = [one.name for one in attributes if fold(one.name) == wanted] or [
        one.name for one in attributes if wanted in map(fold, one.aliases)
    ]
    # Someone who hides or clears ``mobile`` must not be left thinking that it reached both.
    if len(names) > 1:
        raise CommandError(f"{word!r} means {' and '.join(names)}: give each of them in turn")
    return names[0] if names else word
