"""The stored nodes of one tree."""

from collections.abc import Iterator, Sequence

from sqlalchemy import bindparam, delete, select

from ud_proto.records import trees
from ud_server.records.store.database import Sql, Transaction
from ud_server.records.store.tables import FILES, nodes
from ud_server.records.store.versions import Version

_THE_NODE = [nodes.c[name] == bindparam(name) for name in ("collection", "tree", "hash")]
_LOAD = select(nodes.c.text).where(*_THE_NODE)
_LOAD_INTERIOR = _LOAD.where(nodes.c.level > 0)
_DELETE = delete(nodes).where(*_THE_NODE)


def summary(version: Version, private: bool, type_: str) -> trees.Summary:
    access_set = version.sets[private]
    return access_set.files if type_ == FILES else access_set.tree(type_)


def spans(sql: Sql, version: Version, private: bool, type_: str) -> Iterator[trees.Span]:
    tree = _address(version, private, type_)
    root = summary(version, private, type_).root
    return trees.spans(root, lambda hash_: sql.value(_LOAD_INTERIOR, **tree, hash=hash_))


def spans_lacking(
    sql: Sql, version: Version, other: Version, private: bool, type_: str
) -> list[trees.Span]:
    """The nodes of a tree of ``version`` that the same tree of ``other`` does not have."""
    if summary(version, private, type_) == summary(other, private, type_):
        return []
    shared = {span.hash for span in spans(sql, other, private, type_)}
    return [span for span in spans(sql, version, private, type_) if span.hash not in shared]


class TreeEditor:
    """Takes a tree of the head through any number of updates. Call ``finish`` after the last."""

    def __init__(self, transaction: Transaction, base: Version, private: bool, type_: str) -> None:
        self._transaction = transaction
        self._tree = _address(base, private, type_)
        self._summary = summary(base, private, type_)
        self._insert = transaction.insert(nodes).on_conflict_do_nothing()
        # Interior nodes wait here, so that those of the steps between versions are never stored.
        self._unsaved: dict[str, tuple[int, bytes]] = {}

    def update(self, changes: Sequence[trees.TreeEdit]) -> None:
        self._summary = trees.update(self._summary, changes, self)

    def finish(self) -> trees.Summary:
        for hash_, (level, text) in self._unsaved.items():
            self._store(hash_, level, text)
        return self._summary

    def load(self, hash_: str) -> bytes:
        if hash_ in self._unsaved:
            return self._unsaved[hash_][1]
        text: bytes = self._transaction.value(_LOAD, **self._tree, hash=hash_)
        return text

    def save(self, hash_: str, level: int, text: bytes) -> None:
        if level:
            self._unsaved[hash_] = level, text
        else:
            self._store(hash_, level, text)

    def retire(self, hash_: str, level: int) -> None:
        if level:
            self._unsaved.pop(hash_, None)
        else:
            self._transaction.run_many(_DELETE, [{**self._tree, "hash": hash_}])

    def _store(self, hash_: str, level: int, text: bytes) -> None:
        row = {**self._tree, "hash": hash_, "level": level, "text": text}
        self._transaction.run_many(self._insert, [row])


def _address(version: Version, private: bool, type_: str) -> dict[str, int | str]:
    return {
        "collection": version.collection,
        "tree": f"{'private' if private else 'public'}/{type_}",
    }
