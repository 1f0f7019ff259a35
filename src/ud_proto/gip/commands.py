"""What the fabric asks of its transport. Carry them out in the order given."""

from attrs import frozen


@frozen
class Dial:
    """Answer with ``handle_connected`` or ``handle_lost``. ``address`` is an ``endpoint`` value."""

    link: int
    address: str


@frozen
class Write:
    link: int
    stream: int
    data: bytes
    end: bool


@frozen
class Abort:
    """End both directions of a stream, and drop what it has not sent."""

    link: int
    stream: int


@frozen
class Ping:
    link: int


@frozen
class Close:
    link: int
    reason: str


Command = Dial | Write | Abort | Ping | Close
