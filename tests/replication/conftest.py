import pytest

from tests.replication.harness import Domain


@pytest.fixture
def domain():
    return Domain()


@pytest.fixture
def narrow_domain():
    """Its chunks hold one row each, so that a pull can be cut anywhere."""
    return Domain(max_chunk_bytes=1)
