"""The time, as the core is handed it."""

from time import monotonic_ns, time_ns

from ud_proto.clock import Now


def now() -> Now:
    # Every request asks, and a named tuple's own constructor takes twice as long.
    return tuple.__new__(Now, (time_ns() // 1000, monotonic_ns() // 1000))
