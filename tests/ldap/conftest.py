import pytest

from tests.ldap.company import served_company


@pytest.fixture(scope="module")
def company():
    """One for each module, so a test that writes does so under names of its own."""
    with served_company() as company:
        yield company
