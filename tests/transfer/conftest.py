import pytest

from tests.client.conftest import client, connect, server, ud  # noqa: F401


@pytest.fixture
def load(ud, client, tmp_path):  # noqa: F811
    """Imports text into a domain whose suffix is ``dc=x``, and gives the report."""
    client.set("/Configuration", "Std-ldapSuffix", "dc=x")

    def load(content, *options, status=0):
        path = tmp_path / "input"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return ud.json("import", path, *options, status=status)

    return load
