import pytest

from tests.history.harness import historied_company


@pytest.fixture
def c():
    return historied_company()
