"""The stored nodes of one tree."""

from collections.abc import Iterator, Sequence

from sqlalchemy import bindparam, delete, select

from ud_proto.records import trees
from ud_proto.records.versions import StoredVersion
from ud_server.records.store.database import Sql, SqlTransaction
from ud_server.records.store.tables import nodes

_THE_NODE = [nodes.c[name] == bindparam(name) for name in ("collection", "tree", "hash")]
_LOAD = select(nodes.c.text).where(*_THE_NODE)
_LOAD_INTERIOR = _LOAD.where(nodes.c.level > 0)
_DELETE = delete(nodes).where(*_THE_NODE)


def spans(sql: Sql, version: StoredVersion, private: bool, type_: str) -> Iterator[trees.Span]:
    tree = _address(version, private, type_)
    root = version.tree(private, type_).root
    return trees.spans(root, lambda hash_: sql.value(_LOAD_INTERIOR, **tree, hash=hash_))


class TreeEditor:
    """Takes a tree of the head through any number of updates. Call ``finish`` after the last."""

    def __init__(
        self, transaction: SqlTransaction, base: StoredVersion, private: bool, type_: str
    ) -> None:
        self._transaction = transaction
        self._tree = _address(base, private, type_)
        self._summary = base.tree(private, type_)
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


def _address(version: StoredVersion, private: bool, type_: str) -> dict[str, int | str]:
    return {
        "collection": version.collection,
        "tree": f"{'private' if private else 'public'}/{type_}",
    }
