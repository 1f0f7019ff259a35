import pytest

from tests.daemons import new_domain


@pytest.fixture
def data_dir(tmp_path):
    return new_domain(tmp_path / "data")
