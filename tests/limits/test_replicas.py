"""What one node accepts must also pass to another: by a pull, and by an export and an import."""

import pytest

from tests.fabric.fleet import Fleet, converged, linked
from tests.limits.capped import MIB, Capped, cap
from ud_client.cli import main
from ud_proto.errors import BadRequest, BadText


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    with Fleet(tmp_path_factory.mktemp("pair")) as fleet:
        first = fleet.found()
        second = fleet.join(first, "dc2")
        cap(first), cap(second)
        linked(first, second)
        yield first, second


def test_a_write_larger_than_a_message_between_machines(pair):
    values = [f"{number:02}" * (MIB // 2) for number in range(20)]
    with pair[0].client() as first, pair[1].client() as second:
        first.create("/", "large", "user", {"description": values})
        converged(*pair)
        assert sorted(second.get("/large").values("description")) == values


def test_a_text_and_a_ticket(pair):
    with pair[0].client() as client:
        assert client.send_message("dc2", "é" * 8192).outcome == "delivered"
        with pytest.raises(BadText):
            client.send_message("dc2", "é" * 8192 + "e")
        assert client.invite("dc3", expires_in_s=7 * 86_400)
        with pytest.raises(BadRequest):
            client.invite("dc4", expires_in_s=7 * 86_400 + 1)


def test_an_import(daemon, tmp_path, monkeypatch, capsys):
    def ud(server, *words):
        monkeypatch.setenv("UD_TOKEN", server.token)
        return main(["--url", server.url, *map(str, words)])

    def imported(server, dn, value="x"):
        (path := tmp_path / "one.ldif").write_text(
            f"dn: {dn},dc=ud,dc=internal\nobjectClass: organizationalUnit\ndescription: {value}\n"
        )
        return ud(server, "import", path)

    deepest = daemon.deepest("d")
    assert imported(daemon, "ou=" + "n" * 255, "v" * MIB) == 0
    assert ud(daemon, "export", tmp_path / "all.ldif") == 0
    with Capped() as other:
        other.admin.shred("/writer")
        digest = other.admin.digest()
        assert imported(other, "ou=long", "v" * (MIB + 1)) == 1
        assert imported(other, ",".join(["ou=d"] * 257)) == 1
        assert imported(other, ",".join(["ou=d"] * 50_000)) == 1
        assert other.admin.digest() == digest, "a refused import writes nothing"
        assert ud(other, "import", tmp_path / "all.ldif") == 0, capsys.readouterr()
        assert other.admin.get(deepest).path == "/d" * 256
        assert other.admin.get("/" + "n" * 255).values("description") == ["v" * MIB]
