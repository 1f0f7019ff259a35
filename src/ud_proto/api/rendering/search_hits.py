"""The objects of one page of a search, each as the JSON of a ``SearchHit``."""

from collections.abc import Collection, Iterable

import orjson

from ud_proto.api.rendering.objects import class_name
from ud_proto.mapping.catalog import Catalog
from ud_proto.search.fields import Field, StoredField
from ud_proto.search.read_view import ReadView, Subject
from ud_proto.steps import PAUSE, Steps
from ud_proto.store.entry import Entry


class SearchHits:
    """``names`` are the attributes asked for. ``*`` leaves out the GUIDs in ``unasked``."""

    def __init__(
        self, view: ReadView, catalog: Catalog, names: Collection[str], unasked: set[str]
    ) -> None:
        self._view, self._catalog, self._unasked = view, catalog, unasked
        self._chosen = {field: None for name in names for field in catalog.family(name)}
        self._has_star = "*" in names
        self.link_reader = next((field for field in self._chosen if field.reads_all_links), None)
        # By the attributes that an entry holds: each field's name and GUID, if all are plain.
        self._layouts: dict[tuple[str, ...], list[tuple[str, str]] | None] = {}
        self._parent_paths: dict[str | None, str] = {}

    def resume(self) -> None:
        """After a pause, in which anything may have moved."""
        self._parent_paths.clear()

    def at_once(self, subject: Subject) -> bytes | None:
        """None for an entry that needs ``in_slices``."""
        entry = subject.entry
        if entry.has_loose and not self._unasked.issuperset(entry.loose_attributes()):
            return None
        values = subject.values
        if (held := tuple(values)) not in self._layouts:
            self._layouts[held] = self._layout(subject)
        if (layout := self._layouts[held]) is None:
            return None
        attributes = {}
        for name, guid in layout:
            texts = values[guid]
            attributes[name] = texts if len(texts) == 1 else sorted(texts)
        return self._encoded(entry, self._path(entry), attributes)

    def in_slices(self, subject: Subject) -> Steps[bytes]:
        path, attributes = self._path(subject.entry), {}
        for field in self._fields(subject):
            values: list[str] = []
            for number, some in enumerate(field.value_slices(subject, self._view)):
                values += some
                if number:
                    yield PAUSE
                    self.resume()
            if values:
                attributes[field.name] = sorted(values)
        return self._encoded(subject.entry, path, attributes)

    def _fields(self, subject: Subject) -> Iterable[Field]:
        if not self._has_star:
            return self._chosen
        stored = self._catalog.stored
        held = {*subject.values, *subject.entry.loose_attributes()} - self._unasked
        fields = (stored[guid] for guid in held if guid in stored)
        return dict.fromkeys(sorted(fields, key=lambda field: field.name)) | self._chosen

    def _layout(self, subject: Subject) -> list[tuple[str, str]] | None:
        layout = []
        for field in self._fields(subject):
            if type(field) is not StoredField:
                return None
            if field.definition.id in subject.values:
                layout.append((field.name, field.definition.id))
        return layout

    def _path(self, entry: Entry) -> str:
        tree = self._view.store.tree
        parent_id = tree.parent_id(entry)
        if (above := self._parent_paths.get(parent_id)) is not None:
            return f"{above}/{tree.name(entry) or entry.id}"
        path, name = tree.path(entry), tree.name(entry) or entry.id
        if entry.parent:
            self._parent_paths[parent_id] = path[: -len(name) - 1]
        return path

    def _encoded(self, entry: Entry, path: str, attributes: dict[str, list[str]]) -> bytes:
        class_ = class_name(self._view.store, entry)
        return orjson.dumps(
            {"id": entry.id, "path": path, "class": class_, "attributes": attributes}
        )
