import uuid

import pytest

from tests.records import services
from tests.records.harness import acme_client, service
from ud_client.cli import main
from ud_server.records.settings import RecordsSettings


@pytest.fixture(scope="package")
def shared_store():
    """A function that gives the URLs of a new PostgreSQL database and a new S3 prefix."""
    with services.postgresql() as new_database, services.s3():
        yield lambda: (new_database(), f"s3://{services.BUCKET}/{uuid.uuid4()}")


@pytest.fixture(scope="package", params=["embedded", "shared"])
def running_service(request, tmp_path_factory):
    urls = request.getfixturevalue("shared_store")() if request.param == "shared" else (None, None)
    folder = tmp_path_factory.mktemp("node") / "records"
    with service(RecordsSettings(folder, *urls)) as api:
        yield api


@pytest.fixture
def api(running_service):
    running_service.wipe()
    return running_service


@pytest.fixture(scope="module")
def client():
    with acme_client() as client:
        yield client


@pytest.fixture
def name():
    return f"acme/c{uuid.uuid4().hex}"


@pytest.fixture
def ud(client, tmp_path, monkeypatch, capsys):
    """Runs in an empty folder, and returns all that the command printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("UD_URL", client.url)

    def run(*words, status=0, token=client.token):
        monkeypatch.setenv("UD_TOKEN", token)
        outcome = main(["records", *words])
        printed = "".join(capsys.readouterr())
        assert outcome == status, printed
        return printed

    return run
