"""The time, as the core is handed it."""

from time import monotonic_ns, time_ns

from ud_proto.clock import Now


def now() -> Now:
    return Now(time_ns() // 1000, monotonic_ns() // 1000)
