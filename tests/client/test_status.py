"""The line in which ``ud status`` says what a node is doing."""

from types import SimpleNamespace

import pytest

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
