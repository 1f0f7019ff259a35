from functools import partial

import pytest

from tests.mapping.faces import served


@pytest.fixture
def serve(monkeypatch, capsys, tmp_path):
    return partial(served, monkeypatch, capsys, tmp_path)
