"""The line in which ``ud status`` says what a node is doing, and what ``ud release`` asks."""

from types import SimpleNamespace

import pytest

from ud_client.cli.commands.replication import _release
from ud_client.cli.commands.status import _state
from ud_proto.api.payloads.node import CutOffStatus


@pytest.mark.parametrize(
    ("dead", "latched", "said"),
    [(False, False, "and serving"), (True, False, "disk refused"), (False, True, "rolled back")],
)
def test_a_released_node_is_said_to_serve_only_if_it_does(dead, latched, said):
    node = SimpleNamespace(storage={"dead": dead}, rollback_latched=latched, has_root=True)
    node.cut_off = CutOffStatus("retired", "", released=True)
    assert "cut off (retired)" in _state(node) and said in _state(node)


@pytest.mark.parametrize(("cut_off", "latched"), [(True, False), (False, True), (True, True)])
def test_a_release_warns_of_all_that_it_overrides(cut_off, latched):
    status = CutOffStatus("retired", "", released=False) if cut_off else None
    node, asked = SimpleNamespace(cut_off=status, rollback_latched=latched), []
    context = SimpleNamespace(
        client=SimpleNamespace(node=lambda: node, release_quarantine=lambda: node),
        confirm=lambda question, yes: asked.append(question),
        show=lambda *shown: None,
    )
    _release(context, SimpleNamespace(yes=False))
    assert ("is cut off" in asked[0], "lacks writes" in asked[0]) == (cut_off, latched)
