"""Servers doing the same work in turns, with the CPU time that each spends on it."""

from collections.abc import Callable
from statistics import median
from typing import NamedTuple

from benchmarks.load import Endpoint, Exchange, rate
from benchmarks.process import Server
from benchmarks.rows import Row

ROUNDS = 3
LOOK_UP_ROUNDS = 9  # each is over in about a second, so one noisy moment can spoil it

Contender = tuple[Server, Callable[[], float]]
"""A server, and what runs one round on it and gives a rate or a time."""


class Result(NamedTuple):
    figure: float
    cpu_us: float  # the server's, for each operation


def race(operations: int, *contenders: Contender, rounds: int = ROUNDS) -> list[Result]:
    """Each contender's medians. They take turns, so that a noisy moment hits them alike."""
    results = [[_round(operations, *one) for one in contenders] for _ in range(rounds)]
    return [Result(*map(median, zip(*own, strict=True))) for own in zip(*results, strict=True)]


def race_requests(
    connections: int,
    requests: int,
    *contenders: tuple[Server, Endpoint, Callable[[], Exchange]],
    rounds: int = LOOK_UP_ROUNDS,
) -> list[Result]:
    """In answers a second. The last of each contender makes one request."""

    def rounds_of(endpoint: Endpoint, make: Callable[[], Exchange]) -> Callable[[], float]:
        return lambda: rate(endpoint, connections, [make() for _ in range(requests)])

    runs = ((server, rounds_of(at, make)) for server, at, make in contenders)
    return race(requests, *runs, rounds=rounds)


def row(
    workload: str, ours: Result, peer: Result, unit: str, target: float, peer_name: str = "slapd"
) -> Row:
    cpu_us = ours.cpu_us, peer.cpu_us
    return Row(workload, ours.figure, peer.figure, unit, target, peer_name, cpu_us)


def _round(operations: int, server: Server, run: Callable[[], float]) -> Result:
    before_s = server.cpu_s()
    figure = run()
    return Result(figure, (server.cpu_s() - before_s) / operations * 1e6)
