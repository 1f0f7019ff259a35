"""The programs of the last release, which ``.ci/install-released-version`` installs."""

import os
from pathlib import Path

import pytest

from tests.daemons import UDD

_BIN = os.environ.get("UD_RELEASED_BIN", "")
OLD_UDD, OLD_UD = [Path(_BIN, "udd")], [Path(_BIN, "ud")]

needs_released = pytest.mark.skipif(not _BIN, reason="UD_RELEASED_BIN is not set")


def upgrade(daemon):
    daemon.stop()
    daemon.program = UDD
    daemon.start()
