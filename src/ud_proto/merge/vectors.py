"""Vectors: how far into each invocation's stream someone has got."""

from collections.abc import Mapping

from ud_proto.merge.atoms import Atom

Vector = dict[str, int]
"""A USN by invocation id. One that is missing is zero."""


def covers(vector: Mapping[str, int], atom: Atom) -> bool:
    """Whether the atom has been taken in, under the certificate that it carries now."""
    return vector.get(atom.recertified_by or atom.origin, 0) >= atom.cert_usn


def knows_write(vector: Mapping[str, int], atom: Atom) -> bool:
    """Whether the write that made the atom has been taken in, as its origin certified it."""
    return vector.get(atom.origin, 0) >= (atom.written_usn or atom.cert_usn)


def dominates(vector: Mapping[str, int], other: Mapping[str, int]) -> bool:
    return all(vector.get(invocation, 0) >= usn for invocation, usn in other.items())


def raise_to(marks: dict[str, int], other: Mapping[str, int]) -> None:
    for key, mark in other.items():
        if mark > marks.get(key, 0):
            marks[key] = mark
