"""What a node stores about its place among the other machines. These are log effects too."""

from typing import Literal

from msgspec import Struct

CutOffCause = Literal["retired", "must-rejoin", "storage"]


class Contact(Struct, array_like=True, frozen=True):
    """The last dealings with one peer."""

    seen_us: int | None = None  # the wall time at which the two were last in sync
    verdict: CutOffCause | None = None  # what the peer has proved about this node
    # For "retired", the writes that made this node a member then: invocation and USN.
    enrolment: tuple[tuple[str, int], ...] = ()


class Contacts(Struct, array_like=True, tag=20):
    by_machine: dict[str, Contact]


class CutOff(Struct, array_like=True, frozen=True):
    """Why a node knows that it no longer hears of changes."""

    cause: CutOffCause
    evidence: str
    released: bool = False  # an admin has told it to serve all the same


class SetCutOff(Struct, array_like=True, tag=21):
    cut_off: CutOff | None


class Endorsement(Struct, array_like=True, frozen=True):
    """An old key's word that a new one has taken its place. Only ``reader`` can check it."""

    old_key: bytes
    new_key: bytes
    reader: bytes
    tag: bytes


class Endorsements(Struct, array_like=True, tag=22):
    """All that this machine's former keys have made."""

    kept: list[Endorsement]
