"""Questions about the past, as the history grows."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from random import Random

from benchmarks import data, http_wire
from benchmarks.load import median_ms
from benchmarks.process import wait_until
from benchmarks.rows import Row
from benchmarks.udd import Udd

OBJECTS = 5_000
GROUPS, MEMBERS = 200, 10


def rows(folder: Path, users: int) -> Iterator[Row]:
    """The changes number a tenth of ``users``, and then ten times ``users``."""
    few, many = users // 10, users * 10
    with Udd(folder / "udd") as udd:
        udd.create_domain()
        udd.start()
        udd.seed(OBJECTS)
        asked = [data.user_guid(n) for n in range(GROUPS * MEMBERS)]
        teams = [asked[n::GROUPS] for n in range(GROUPS)]
        groups = [udd.create("/", f"team{n}", "group", member=t) for n, t in enumerate(teams)]
        then = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        udd.batch(
            {"op": "edit", "id": group, "attribute": "member", "remove": team[:1]}
            for group, team in zip(groups, teams, strict=True)
        )
        questions = {
            "One object's history": [(f"audit?object={guid}", guid) for guid in asked[:GROUPS]],
            "A small group as of a date": [
                (f"objects/{group}/members?at={then}", team[0])
                for group, team in zip(groups, teams, strict=True)
            ],
        }
        times = []
        for count in few, many - few:
            _change_others(udd, count)
            times.append({name: _median_ms(udd, asks) for name, asks in questions.items()})
    for name in questions:
        workload = f"{name}, among {many:,} changes"
        yield Row(workload, times[1][name], times[0][name], "ms", 0.5, f"at {few:,}")


def _change_others(udd: Udd, count: int) -> None:
    """Returns once the last change is in the history."""
    random = Random(count)
    guids = [data.user_guid(random.randrange(GROUPS * MEMBERS, OBJECTS)) for _ in range(count)]
    udd.batch(
        {"op": "put", "id": guid, "attribute": "displayName", "values": [{"value": f"{count} {n}"}]}
        for n, guid in enumerate(guids)
    )
    last = f"{count} {count - 1}"
    wait_until(lambda: last in str(udd.call("GET", f"audit?object={guids[-1]}&limit=1")))
    udd.settle()


def _median_ms(udd: Udd, asks: list[tuple[str, str]]) -> float:
    exchanges = [(http_wire.request("GET", path, udd.token), seen.encode()) for path, seen in asks]
    return median_ms(udd.http, exchanges)
