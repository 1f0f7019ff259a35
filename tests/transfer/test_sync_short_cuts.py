"""A sync plans the same whether or not it spares its unchanged users the usual steps."""

from contextlib import suppress
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.transfer.files import entry
from tests.transfer.test_import_laws import imported, start_afresh
from ud_client import Client
from ud_client.transfer import InvalidFile, Options, plan_import
from ud_client.transfer.conversion import Converter
from ud_client.transfer.likeness import Likenesses
from ud_client.transfer.matching import Matcher
from ud_proto.errors import DirectoryError
from ud_server import ephemeral

STAFF = [
    {
        "name": f"N{n}",
        "parent": "PQ"[n % 2],
        "employeeNumber": "" if n > 3 else f"{n}",
        "uid": f"u{n}",
        "mail": f"m{n}@x",
        "title": "Clerk",
        "manager": "0",
    }
    for n in range(6)
]
CELLS = {
    "name": ["N0", "n1", "N2", "N5", "New"],
    "parent": ["P", "Q", "R"],
    "employeeNumber": ["", "1", "2", "9"],
    "uid": ["", "u0", "u1", "u4", "new"],
    "mail": ["", "m1@x", "m4@x"],
    "title": ["", "Boss"],
    "manager": ["", "1", "5", "7"],
}
EDITS = [
    ("set", "/P/N2", "Std-title", ["Boss"]),
    ("set", "/P/N2", "Std-manager", []),
    ("set", "/Q/N3", "Std-manager", ["/Q/N1"]),
    ("set", "/P/N4", "Std-employeeNumber", ["9"]),
    ("set", "/P/N4", "Std-employeeNumber", ["1"]),
    ("set", "/P/N2", "Std-rdnType", ["uid"]),
    ("set", "/P/N2", "Std-importedFrom", ["another"]),
    ("set", "/Q", "Std-rdnType", ["o"]),
    ("rename", "/P/N2", "n2"),
    ("rename", "/Q", "R"),
    ("delete", "/P/N0"),
]


@pytest.fixture(scope="module")
def shared_client():
    with ephemeral() as server, Client(server.url, server.token) as client:
        yield client


def make(client, method, path, *arguments):
    if method == "rename":
        client.move(path, name=arguments[0])
    else:
        getattr(client, method)(path, *arguments)


def written(rows, format_):
    if format_ == "csv":
        cells = (row | {"manager": row["manager"] and f"u{row['manager']}"} for row in rows)
        return "".join(",".join(line) + "\n" for line in (STAFF[0], *map(dict.values, cells)))

    def record(name, parent, manager, **values):
        lines = [f"{kind}: {value}" for kind, value in values.items() if value]
        if manager:
            lines.append(f"manager: cn=N{manager},ou={'PQ'[int(manager) % 2]},dc=x")
        return entry(f"cn={name},ou={parent}", *lines)

    top = "dn: dc=x\nobjectClass: domain\n\n"
    return top + "".join(record(**row) for row in rows)


def planned(client, text, format_, adopt=False):
    try:
        plan = plan_import(client, text.encode(), Options(format=format_, sync=True, adopt=adopt))
    except InvalidFile as invalid:
        return sorted(map(str, invalid.problems))
    return sorted(map(str, plan.changes())), plan.report, plan.doubts, plan.refusals


def assert_same_plan(client, text, format_, adopt=False):
    with patch.object(Likenesses, "of", return_value=None):
        in_full = planned(client, text, format_, adopt)
    assert planned(client, text, format_, adopt) == in_full


@st.composite
def later_rows(draw):
    rows = [{**row} for row in STAFF]
    if draw(st.booleans()):
        rows.insert(draw(st.sampled_from([0, 6])), {**draw(st.sampled_from(STAFF)), "uid": "new"})
    for column in draw(st.lists(st.sampled_from([*CELLS]), max_size=3)):
        draw(st.sampled_from(rows))[column] = draw(st.sampled_from(CELLS[column]))
    return rows[draw(st.integers(0, 1)) :]


@pytest.mark.parametrize("format_", ["ldif", "csv"])
@settings(max_examples=settings().max_examples // 8)
@given(st.lists(st.sampled_from(EDITS), max_size=2), st.lists(later_rows(), min_size=4, max_size=4))
def test_whatever_has_changed_here_or_in_the_file(shared_client, format_, edits, files):
    start_afresh(shared_client)
    assert imported(shared_client, written(STAFF, format_), format=format_, sync=True)
    for edit in edits:
        with suppress(DirectoryError):
            make(shared_client, *edit)
    for rows in files:
        assert_same_plan(shared_client, written(rows, format_), format_)


@pytest.mark.parametrize("format_", ["ldif", "csv"])
@pytest.mark.parametrize("edit", EDITS, ids=str)
def test_each_edit_made_here(shared_client, format_, edit):
    start_afresh(shared_client)
    assert imported(shared_client, written(STAFF, format_), format=format_, sync=True)
    make(shared_client, *edit)
    joiner = {**STAFF[4], "name": "New", "employeeNumber": "9", "uid": "new", "mail": ""}
    namesake = {**STAFF[4], "uid": "", "mail": ""}
    new_boss = [STAFF[0] | {"uid": "old"}, STAFF[1] | {"uid": "u0"}, *STAFF[2:]]
    for rows in (STAFF, STAFF[1:], [*STAFF, joiner], [namesake, *STAFF], new_boss):
        assert_same_plan(shared_client, written(rows, format_), format_)
    assert_same_plan(shared_client, written(STAFF, format_), format_, adopt=True)


def test_users_whose_parent_leaves_the_file(shared_client):
    start_afresh(shared_client)
    users = [entry(f"cn={one},cn=Team", f"uid: {one}") for one in "ab"] + [entry("cn=c")]
    assert imported(shared_client, [entry("cn=Team", kind="groupOfNames"), *users], sync=True)
    assert_same_plan(shared_client, "".join(users), "ldif")


@pytest.mark.parametrize("format_", ["ldif", "csv"])
def test_the_short_cuts_are_taken(shared_client, format_):
    start_afresh(shared_client)
    text = written(STAFF, format_)
    assert imported(shared_client, text, format=format_, sync=True)
    with (
        patch.object(Converter, "values", autospec=True, side_effect=Converter.values) as convert,
        patch.object(Matcher, "match", autospec=True, side_effect=Matcher.match) as match,
    ):
        assert planned(shared_client, text, format_)[0] == []
    assert len(match.call_args.args[-1]) == len(STAFF)
    converted = [call.args[1] for call in convert.call_args_list]
    assert [one.name for one in converted if one.class_ == "user"] == ["N0", "N4"]
