"""One comparison with a peer, and the table of them."""

from collections.abc import Iterable

from attrs import frozen


@frozen
class Row:
    """``target`` is the least ``ratio`` that meets the goal: 0.5 allows twice the peer's time."""

    workload: str
    ours: float
    peer: float
    unit: str  # one that ends in "/s" is a rate; for any other, less is better
    target: float
    peer_name: str = "slapd"
    cpu_us: tuple[float, float] | None = None  # ours and the peer's, for each operation

    @property
    def ratio(self) -> float:
        """How many times better we are."""
        return self.ours / self.peer if self.unit.endswith("/s") else self.peer / self.ours

    @property
    def met(self) -> bool:
        return self.ratio >= self.target


HEADER = (
    "| Workload | Ours | Peer | Ratio | Target | Met | Server CPU for each, ours and the peer's |\n"
    "|---|--:|--:|--:|--:|---|--:|"
)


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def line(row: Row) -> str:
    unit = row.unit if row.unit.startswith("/") else f" {row.unit}"
    cells: Iterable[str] = (
        row.workload,
        figure(row.ours) + unit,
        f"{row.peer_name} {figure(row.peer)}{unit}",
        f"{figure(row.ratio)}x",
        f"{row.target:.3g}x",
        "yes" if row.met else "**no**",
        ", ".join(f"{figure(us)} µs" for us in row.cpu_us or ()),
    )
    return f"| {' | '.join(cells)} |"
