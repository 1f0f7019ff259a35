"""The machines of a domain, as the fabric needs to know them."""

from attrs import frozen


@frozen
class Machine:
    """``keys`` is newest first. A machine with no address can only dial out."""

    guid: str
    name: str
    addresses: tuple[str, ...]
    keys: tuple[bytes, ...]
