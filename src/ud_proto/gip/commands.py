"""What the fabric asks of its transport. Carry them out in the order given."""

from msgspec import Struct


class Dial(Struct, frozen=True):
    """Answer with ``handle_connected`` or ``handle_lost``. ``address`` is an ``endpoint`` value."""

    link: int
    address: str


class Write(Struct, frozen=True):
    link: int
    stream: int
    data: bytes
    end: bool


class Abort(Struct, frozen=True):
    """End both directions of a stream, and drop what it has not sent."""

    link: int
    stream: int


class Ping(Struct, frozen=True):
    link: int


class Close(Struct, frozen=True):
    link: int
    reason: str


Command = Dial | Write | Abort | Ping | Close
