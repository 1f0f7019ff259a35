"""What the rules need of the place where a driver keeps the events."""

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Final, NamedTuple, Protocol, TypeVar

from ud_proto.history.events import Event, Noted
from ud_proto.steps import Steps

if TYPE_CHECKING:
    from ud_proto.history.past import PastCache

T = TypeVar("T")

END_OF_TIME_US: Final = 1 << 62
# Decoding these takes about 5 ms.
EVENTS_PER_READ: Final = 500
# How long to wait for a peer that has much to send: for a glance, a reader, and an undo.
GLANCING_PATIENCE_S: Final = 1.0
READING_PATIENCE_S: Final = 15.0
WRITING_PATIENCE_S: Final = 100.0

Cursor = tuple[int, int]
"""Where a read ended: a time, and the archive's own order among the events of that time."""


class Selection(NamedTuple):
    """The events from ``since_us`` and before ``before``. With ``keys``, those filed under one.

    Without them, it has either the sign-ins or all else, so that neither slows a read of the other.
    """

    keys: Collection[int] | None = None
    since_us: int = -END_OF_TIME_US
    before: Cursor = (END_OF_TIME_US, 0)
    sign_ins: bool = False


class Summary(NamedTuple):
    complete_from_us: int = 0  # the last upgrade from a release without history, or expiry
    dropped: int = 0  # events that are no longer kept
    alarms: int = 0  # not acknowledged
    bytes: int = 0


class StreamEnd(NamedTuple):
    """The last event that is held of an invocation."""

    machine: str
    at_us: int


class Archive(Protocol):
    """Each method may block. A list has the newest first, and a cursor if there may be more."""

    def select(self, selection: Selection, limit: int) -> tuple[list[Event], Cursor | None]: ...

    def journal(
        self, before: Cursor, limit: int, kind: str | None = None, alarms: bool = False
    ) -> tuple[list[Noted], Cursor | None]:
        """One entry for each topic. With ``alarms``, those that nobody has acknowledged."""

    def note(self, topic: int) -> Noted | None: ...

    def contested(self, keys: Collection[int]) -> dict[int, int]:
        """Those of the keys that may hold rival writes, each with the time after which."""

    def hardened_since(self, since_us: int) -> list[str]: ...

    def machines(self, origins: Collection[str]) -> dict[str, str]:
        """The machine of each invocation that has a stream."""

    def stream_ends(self) -> dict[str, StreamEnd]:
        """By invocation."""


class History(Protocol):
    """An archive, as a request reaches it. The steps raise ``StorageFailed``."""

    summary: Summary
    past: "PastCache"
    problem: str | None  # why the archive is not being kept up, or soon will not be

    def refresh(self, patience_s: float = READING_PATIENCE_S) -> Steps[bool]:
        """Take in all that this node has logged, and all that its peers hold.

        Returns False if a peer is still sending when the patience ends. One that is silent is
        waited for much less, and counts as having nothing.
        """

    def consult(self, insist: bool) -> Steps[set[str] | None]:
        """``refresh`` before a write. Returns the machines that have sent all that they logged.

        It is None if one is still sending. With ``insist``, one that is silent is waited for too.
        """

    def read(self, question: Callable[[Archive], T]) -> Steps[T]:
        """``question`` runs in another thread, and must not touch the directory."""

    def rest(self) -> Steps[None]:
        """Wait a moment, for events that are on their way."""


def read_slice(
    history: History, selection: Selection
) -> Steps[tuple[list[Event], Selection | None]]:
    """Some of the selection, the newest first, and what is left of it."""
    events, end = yield from history.read(lambda a: a.select(selection, EVENTS_PER_READ))
    return events, end and selection._replace(before=end)


def read_all(history: History, selection: Selection) -> Steps[list[Event]]:
    """The oldest first."""
    found: list[Event] = []
    rest: Selection | None = selection
    while rest is not None:
        events, rest = yield from read_slice(history, rest)
        found += events
    found.reverse()
    return found
