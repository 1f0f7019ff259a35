"""Paths given as values. Only the schema says whether ``/home/kit`` is text or names an object."""

from collections.abc import Collection, Mapping

from ud_client.calls import fetch
from ud_client.client_base import ClientBase
from ud_client.steps import Steps
from ud_client.targets import Handle, resolve
from ud_proto.api.payloads import SchemaSummary, ValueInput


def syntaxes(session: ClientBase, attributes: Collection[str]) -> Steps[Mapping[str, str]]:
    """Syntaxes by lower-case name, covering those of ``attributes`` that are defined."""
    fixed = session._fixed_syntaxes
    if all(name.lower() in fixed for name in attributes):
        return fixed
    schema = yield from fetch(SchemaSummary, "GET", "/api/schema")
    current = {attribute.name.lower(): attribute.syntax for attribute in schema.attributes}
    # Any other definition may be deleted and made again with another syntax.
    fixed.update(
        (name, syntax)
        for name, syntax in current.items()
        if "-" not in name or name.startswith("std-")
    )
    return current


class PathResolver:
    """Turns paths into GUIDs for one request, asking for the schema and each path once at most."""

    def __init__(self, session: ClientBase, batch: object = None) -> None:
        self._session, self._batch = session, batch
        self._syntaxes: Mapping[str, str] = {}
        self._guids: dict[str, str] = {}

    def text(self, attribute: str, text: str) -> Steps[str]:
        if not (text.startswith("/") or isinstance(text, Handle)):
            return text
        if attribute.lower() not in self._syntaxes:
            self._syntaxes = yield from syntaxes(self._session, [attribute])
        syntax = self._syntaxes.get(attribute.lower())
        if isinstance(text, Handle):
            if syntax != "reference":
                raise ValueError(f"{attribute} is not a reference, so it cannot take a handle")
            return text.text_in(self._batch)
        if syntax != "reference":
            return text
        if text not in self._guids:
            self._guids[text] = yield from resolve(text)
        return self._guids[text]

    def texts(self, attribute: str, texts: list[str]) -> Steps[list[str]]:
        resolved = []
        for text in texts:
            resolved.append((yield from self.text(attribute, text)))
        return resolved

    def values(self, attribute: str, values: list[ValueInput]) -> Steps[list[ValueInput]]:
        resolved = []
        for value in values:
            meta = {}
            for key, texts in (value.meta or {}).items():
                meta[key] = yield from self.texts(key, texts)
            resolved.append(
                ValueInput((yield from self.text(attribute, value.value)), meta or None)
            )
        return resolved

    def attributes(
        self, attributes: dict[str, list[ValueInput]]
    ) -> Steps[dict[str, list[ValueInput]]]:
        resolved = {}
        for name, values in attributes.items():
            resolved[name] = yield from self.values(name, values)
        return resolved
