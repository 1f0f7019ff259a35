"""The ways in which a stored file can fail to load, in any format version."""

from typing import Final, TypeVar

from msgspec import DecodeError, msgpack

T = TypeVar("T")

# What a store raises for content that has the right types, but that no node would write.
MISFITS: Final = (LookupError, ValueError, DecodeError)


class Damaged(Exception):
    """A file is not what was written. The caller knows its name; ``offset`` says where."""

    def __init__(self, offset: int, problem: str) -> None:
        super().__init__(f"at offset {offset}: {problem}")
        self.offset = offset
        self.problem = problem


class Torn(Damaged):
    """The file ends in a write that was never completed. All before ``offset`` is sound."""


class NewerFormat(Damaged):
    """A later release wrote the file. It may be sound, but this release cannot tell."""

    def __init__(self, found: int, newest_known: int) -> None:
        super().__init__(
            0,
            f"it has format version {found}, and this release reads up to version {newest_known}: "
            "upgrade Universal Directory",
        )


def decode(decoder: msgpack.Decoder[T], offset: int, payload: bytes | memoryview) -> T:
    try:
        return decoder.decode(payload)
    except (DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise Damaged(offset, f"a block is not in this format: {error}") from None
