"""Spare space: filler after a log's last frame, which later frames overwrite.

A power loss can leave any sectors of an overwrite undone, and not only its last ones.
"""

from typing import Final

# Not zero, which is what damage most often leaves. No block begins or ends with it, and no text
# holds it.
SPARE_BYTE: Final = b"\xc1"
SECTOR_BYTES: Final = 512  # the least that a disk writes whole


def is_partly_unwritten(log: bytes, start: int, end: int) -> bool:
    """Whether the write of a block from ``start`` to ``end`` never reached one of its sectors."""
    sectors = range(start - start % SECTOR_BYTES, end, SECTOR_BYTES)
    return any(not log[max(at, start) : at + SECTOR_BYTES].strip(SPARE_BYTE) for at in sectors)


def torn_bytes_after(log: bytes, sound_bytes: int) -> int:
    """How much of what follows the sound frames is an unfinished write."""
    return len(log[sound_bytes:].rstrip(SPARE_BYTE))
