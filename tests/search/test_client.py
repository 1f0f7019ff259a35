import json

import pytest

import ud_server
from ud_client import Client
from ud_client.cli import main


@pytest.fixture(scope="module")
def server():
    with ud_server.ephemeral() as server, Client(server.url, token=server.token) as client:
        client.create("/", "kit", "user", {"email": "kit@example.org"})
        client.create("/", "ada", "user", {"email": "*)(cn=*", "surname": "\x1b[2J"})
        client.create("/", "inner", "group", {"member": "/kit"})
        client.create("/", "outer", "group", {"member": ["/inner", "/ada"]})
        yield server


@pytest.fixture
def ud(server, monkeypatch, capsys):
    monkeypatch.setenv("UD_URL", server.url)
    monkeypatch.setenv("UD_TOKEN", server.token)
    return lambda *words: (main(["search", *words]), *capsys.readouterr())


def paths(hits):
    return sorted(hit.path for hit in hits)


def test_the_client_pages_and_keeps_values_as_text(server):
    with Client(server.url, token=server.token) as client:
        assert paths(client.search("(objectClass=user)", page_size=1)) == ["/ada", "/kit"]
        assert paths(client.search("(mail={})", "*")) == []
        assert paths(client.search("(mail={})", "*)(cn=*")) == ["/ada"]
        assert client.search_page("(mail=*)", limit=1).next is not None
        assert paths(client.groups("/kit")) == ["/inner", "/outer"]
        assert paths(client.members("/outer")) == ["/ada", "/inner", "/kit"]


def test_the_command_shows_a_table_or_json(ud):
    status, out, _ = ud("mail=*", "mail", "sn")
    assert status == 0 and "\x1b" not in out
    assert out.splitlines()[-1].split() == ["/kit", "user", "kit@example.org"]
    assert json.loads(ud("cn=kit", "--json")[1])[0]["attributes"] == {"email": ["kit@example.org"]}


def test_the_command_names_a_mistake(ud):
    assert "no attribute is named 'emial'" in ud("emial=kit@example.org")[2]
    status, _, error = ud("(mail=a")
    assert status != 0 and "expected ')'" in error
