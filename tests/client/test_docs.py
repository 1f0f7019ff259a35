"""The examples in the manual run as they are printed."""

import shlex
import textwrap

import pytest

from tests.manual.pages import blocks


def test_the_client_page():
    first, *later = blocks("client.md", "python")
    # The first example ends inside the block that holds its client open.
    exec(first + textwrap.indent("\n".join(later), "    "), {})


@pytest.mark.parametrize("page", ["cli.md", "directory.md"])
def test_a_page_of_commands(ud, page):
    for line in "".join(blocks(page, "sh")).splitlines():
        ud(*shlex.split(line)[1:])
    assert ud("get", "/Sales/Kit", "Acme-badgeColor") == "green\n"


def test_the_spreadsheet_on_the_formats_page(ud, tmp_path):
    (tmp_path / "staff.csv").write_text(*blocks("import-formats.md", "csv"))
    ud("create", "group", "/Staff")
    assert ud.json("import", tmp_path / "staff.csv")["links"] == 1
    assert ud("get", "/Sales/North/kit", "Imported-costCentre") == "0042\n"
