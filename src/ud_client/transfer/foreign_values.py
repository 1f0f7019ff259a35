"""Reading a few attributes of a file's entries, however the file spells their names."""

from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Iterator

from ud_client.transfer.rows import Row, is_inert
from ud_client.transfer.tree import Entry, Tree
from ud_proto.errors import InvalidName
from ud_proto.mapping.foreign_policies import Given, state_key
from ud_proto.mapping.ldif import LdifValue
from ud_proto.mapping.values import read_text


class ForeignValues:
    """``keys`` has the ``state_key`` of each description that is wanted and not skipped."""

    def __init__(
        self, descriptions: Iterable[str], wanted: Container[str], skips: Callable[[str], bool]
    ) -> None:
        keys = {one: state_key(one.partition(";")[0]) for one in descriptions if not skips(one)}
        self.keys = {one: key for one, key in keys.items() if key in wanted}

    def given(self, entry: Entry) -> Given:
        return {self.keys[name]: texts for name, texts in self.lines(entry)}

    def alike(self, entries: Iterable[Entry]) -> Iterable[list[Entry]]:
        """The entries in groups that have the same ``lines``."""
        groups: defaultdict[Hashable, list[Entry]] = defaultdict(list)
        for entry in entries:
            likeness: list[object] = [entry] if entry.changes else []
            if entry.record:
                likeness.append(isinstance(entry.record, Row) and entry.record.is_exported)
                for name in self.keys:
                    likeness += entry.record.attributes.get(name, ())
                    likeness.append(None)
            groups[tuple(likeness)].append(entry)
        return groups.values()

    def lines(self, entry: Entry) -> Iterator[tuple[str, list[str]]]:
        """By description, with what the entry's change records make of them."""
        attributes = entry.record.attributes if entry.record else {}
        lines = {name: attributes[name] for name in self.keys if name in attributes}
        for change in entry.changes:
            for operation, name, values in change.modifications:
                if name in self.keys:
                    lines[name] = [] if operation == "delete" else values
        for name, values in lines.items():
            texts = [text for text in map(_text, values) if text]
            if texts and not is_inert(entry.record, name):
                yield name, texts


def entry_at(tree: Tree, dn: str) -> Entry | None:
    try:
        return tree.find(dn)
    except InvalidName:
        return None


def every_entry(tree: Tree) -> list[Entry]:
    entries = [tree.top]
    for entry in entries:
        entries += (entry.children or {}).values()
    return entries


def _text(value: LdifValue) -> str:
    return value if isinstance(value, str) else read_text(value)
