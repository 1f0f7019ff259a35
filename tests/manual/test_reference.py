"""The pages that are made from the code are current, and leave nothing out."""

import inspect
import runpy

import ud_server
from tests.manual.pages import DOCS
from ud_client import Client
from ud_client.records.client import RecordsClient


def test_the_pages_are_current():
    for path, text in runpy.run_path(DOCS.parent / ".ci/write_reference.py")["pages"]().items():
        assert path.read_text() == text, "run `make reference`"


def test_every_method_is_listed():
    page = (DOCS / "client-reference.md").read_text()
    names = [name for name, _ in inspect.getmembers(RecordsClient, callable) if name[0] != "_"]
    assert [name for name in names if f"| `{name}(" not in page] == []


def test_every_class_and_attribute_of_a_new_domain_is_listed():
    page = (DOCS / "built-ins.md").read_text()
    with ud_server.ephemeral() as server, Client(server.url, server.token) as client:
        schema = client.schema()
    names = [definition.name for definition in (*schema.classes, *schema.attributes)]
    assert "user" in names and [name for name in names if f"\n| `{name}` |" not in page] == []
