import pytest

from tests.core.harness import Directory


@pytest.fixture
def d():
    return Directory()
