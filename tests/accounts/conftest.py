import pytest

from tests.accounts.company import company


@pytest.fixture
def c():
    return company()
