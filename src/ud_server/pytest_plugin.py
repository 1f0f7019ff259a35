"""Fixtures that pytest finds by itself wherever this package is installed."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

import ud_server

if TYPE_CHECKING:
    from ud_server import EphemeralFleet, EphemeralServer


@pytest.fixture
def ephemeral() -> Iterator["EphemeralServer"]:
    """A new domain on one server, with ``url`` and ``token``."""
    with ud_server.ephemeral() as server:
        yield server


@pytest.fixture
def ephemeral_fleet(request: pytest.FixtureRequest) -> Iterator["EphemeralFleet"]:
    """A new domain on three replicating nodes. Parametrize it indirectly for another number."""
    with ud_server.ephemeral_fleet(getattr(request, "param", 3)) as fleet:
        yield fleet
