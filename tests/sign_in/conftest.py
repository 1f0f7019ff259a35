import pytest

from tests.accounts.company import company
from tests.sign_in.people import KIT, PASSWORD
from ud_proto.syntax import password_hashes


@pytest.fixture
def c(monkeypatch):
    """The company, in which Kit has a password and reads /Sales. Hashes cost next to nothing."""
    monkeypatch.setattr(password_hashes, "_MEMORY_KIB", 8)
    made = company()
    made.set_password(KIT, PASSWORD)
    made.grant("readers", KIT, "/Sales")
    return made
