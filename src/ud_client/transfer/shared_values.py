"""An existing object's values under a name that two attributes share.

A file's values go to one of the two. A value that the other holds stays there, and one that is to
go must go from there too.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TypeVar

from ud_client.transfer.catalogue import Catalogue
from ud_client.transfer.links import Link, Links
from ud_proto.errors import SyntaxViolation
from ud_proto.mapping.values import FROM_LDAP, TO_LDAP
from ud_proto.schema.matching import ldap_syntax

V = TypeVar("V", bound=Link)


class SharedValues:
    """``others`` gives, for each attribute that the file names by a shared name, the other one."""

    def __init__(self, catalogue: Catalogue, links: Links, others: Mapping[str, str]) -> None:
        self.others = others
        self._definitions, self._links = catalogue.definitions, links

    def key(self, name: str, value: Link) -> Link:
        """What two values of ``name`` are compared by."""
        if not isinstance(value, str):
            return value
        other = self.others.get(name)
        if other and self._definitions[other].is_reference != self._definitions[name].is_reference:
            value = self._links.find(value) or value
        return self._definitions[name].match_key(value) if isinstance(value, str) else value

    def elsewhere(self, name: str, held: Mapping[str, Sequence[str]]) -> dict[str, str]:
        """The other attribute's values, each with the form that it would have in ``name``."""
        other = self.others.get(name)
        return (
            {text: self._as_in(name, other, text) for text in held.get(other, ())} if other else {}
        )

    def divide(
        self, name: str, wanted: list[V], held: Mapping[str, Sequence[str]]
    ) -> tuple[list[V], list[str]]:
        """The values for ``name``, and those that stay in the other attribute."""
        keys = {self.key(name, value) for value in wanted}
        elsewhere = {
            text: self.key(name, form) for text, form in self.elsewhere(name, held).items()
        }
        only_there = set(elsewhere.values()) - {self.key(name, text) for text in held.get(name, ())}
        return (
            [value for value in wanted if self.key(name, value) not in only_there],
            [text for text, key in elsewhere.items() if key in keys],
        )

    def _as_in(self, name: str, other: str, text: str) -> str:
        syntax, other_syntax = (ldap_syntax(self._definitions[one]) for one in (name, other))
        if syntax != other_syntax and "reference" not in (syntax, other_syntax):
            with suppress(SyntaxViolation):
                return FROM_LDAP[syntax](TO_LDAP.get(other_syntax, str)(text))
        return text
