"""Two nodes that made the same names, and changed the same values, while apart."""

from collections.abc import Iterator

from benchmarks import data
from benchmarks.features.interfaces import Feature
from benchmarks.udd import Udd


def diverge(first: Udd, second: Udd, count: int) -> None:
    """Leaves the first running and the second stopped."""
    first.seed(count)
    second.join(first)
    second.call("POST", "sync")
    first.stop()
    _write(second, count)
    second.stop()
    first.start()
    _write(first, count)


def _write(udd: Udd, count: int) -> None:
    udd.batch(
        {"op": "create", "parent": "/", "name": f"twin{n}", "class": "user"} for n in range(count)
    )
    values = [{"value": f"Written on the {udd.folder.name}"}]
    udd.batch(
        {"op": "put", "id": data.user_guid(n), "attribute": "displayName", "values": values}
        for n in range(count)
    )


def cycles(first: Udd, second: Udd, count: int) -> Iterator[list[Feature]]:
    def reconnect() -> None:
        if second.process is None:
            second.start()

    yield [
        Feature(
            f"Merge {count:,} name conflicts and {count:,} concurrent values",
            None,
            ["sync"],
            prepare=reconnect,
            once=True,
        )
    ]
    reconnect()
    first.call("POST", "sync")
    second.call("POST", "sync")
    first.check_same_as(second)
    twin = f"twin{count - 1} CNF:"
    yield [Feature("List the conflicts", lambda c: c.conflicts(), ["conflicts"], shows=twin)]
    yield [Feature("Read the journal", lambda client: client.journal(), ["journal"])]
    yield [Feature("List their parent", lambda client: client.children("/"), ["ls"], shows=twin)]
