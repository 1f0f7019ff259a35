import pytest

from tests.fabric.fleet import Fleet
from ud_client.cli import main


@pytest.fixture
def fleet(tmp_path):
    with Fleet(tmp_path) as fleet:
        yield fleet


@pytest.fixture
def ud(capsys):
    def run(daemon, *words, status=0):
        capsys.readouterr()
        assert main(["--data-dir", str(daemon.data_dir), *words]) == status
        return capsys.readouterr()

    return run
