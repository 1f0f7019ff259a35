import pytest

from tests.limits.capped import Capped


@pytest.fixture(scope="module")
def daemon():
    with Capped() as capped:
        yield capped
