import socket
from types import SimpleNamespace

import pytest

from tests.server.certificates import self_signed
from ud_client.cli.browser_links import browser_link


@pytest.mark.parametrize(
    ("machine", "expected"), [("dc2", "dc2"), ("DC2.internal", "dc2"), ("other", "dc1")]
)
def test_of_a_shared_certificate_a_link_has_this_machines_name(
    tmp_path, monkeypatch, machine, expected
):
    certificate, _ = self_signed(tmp_path, names=["dc1.example.org", "dc2.example.org"])
    monkeypatch.setattr(socket, "gethostname", lambda: machine)
    context = SimpleNamespace(server=SimpleNamespace(certificate=certificate))
    link = browser_link(context, "https://127.0.0.1:5389/#link=x")
    assert link == f"https://{expected}.example.org:5389/#link=x"
