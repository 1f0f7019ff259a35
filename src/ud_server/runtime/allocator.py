"""Has the C allocator give memory back to the system."""

import ctypes
from typing import Final

_M_TRIM_THRESHOLD: Final = -1
_M_MMAP_THRESHOLD: Final = -3
_M_ARENA_MAX: Final = -8
_LARGE_BLOCK_BYTES: Final = 8 << 20


def return_large_blocks() -> None:
    """By itself glibc keeps the 19 MiB of a password hash, in each thread that has made one."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, _LARGE_BLOCK_BYTES)
        mallopt(_M_TRIM_THRESHOLD, _LARGE_BLOCK_BYTES)
        # A thread's own heap never gives back its free end, and the GIL leaves little to contend.
        mallopt(_M_ARENA_MAX, 1)


def return_free_pages() -> None:
    """By itself glibc keeps every free page that lies below one in use, as after a bulk load."""
    if malloc_trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        malloc_trim(0)
