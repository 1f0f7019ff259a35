"""What an import's report says first, and how it names things."""

import pytest

from tests.transfer.files import entry, reasons, ssha


def test_notes_on_access_come_first_and_repeats_are_folded(load, ud, tmp_path):
    def people(*lines):
        names = "givenName: A", "givenName: B"
        return "".join(entry(f"uid=u{number},ou=New", *names, *lines) for number in range(5))

    first = load(people(f"userPassword: {ssha('a long password')}"))
    assert "is created as the OU /New" in reasons(first["notes"])
    assert len(first["notes"]) == 6 and first["notes"][1].keys() == {"line", "entry", "reason"}
    (tmp_path / "input").write_text(people())
    text = ud("import", tmp_path / "input", "--sync", "--yes")
    passwords, names = text.partition("Notes:\n")[2].partition("\n\n")[0].splitlines()
    assert "password" in passwords and all(f"uid=u{number}," in passwords for number in range(5))
    assert "givenName takes one value" in names and "4 more" in names


@pytest.mark.parametrize(
    "text", ["Name,pwdMaxAge,objectClass\na,soon,pwdPolicy\n", f"path\n{'/a' * 300}\n"], ids=len
)
def test_a_problem_found_while_reading_has_the_whole_path(load, client, text):
    client.create("/", "Site", "organizationalUnit")
    (problem,) = load(text, "--into", "/Site", status=1)["problems"]
    assert problem["entry"].startswith("/Site/a")
