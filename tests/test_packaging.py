"""The version, the extras, and what a skipped test means."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.daemons import free_port
from ud_server import extras
from ud_server.errors import StartupError

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
OFFERED = PROJECT["optional-dependencies"]
WITHOUT_EXTRAS = (
    "import sys; sys.modules.update(psycopg=None, obstore=None)\n"
    "from ud_server.cli import main; sys.exit(main())"
)


def test_the_version_is_not_that_of_an_earlier_release():
    _, *earlier = re.findall(r"^## (\S+)", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)
    assert earlier and PROJECT["version"] not in earlier


@pytest.mark.parametrize("extra", ["postgres", "s3"])
def test_a_missing_extra_is_one_line_with_its_install_command(extra, tmp_path):
    options = {
        "postgres": [f"--records-db=postgresql://127.0.0.1:{free_port()}/records"],
        "s3": ["--records-files=s3://bucket"],
    }[extra]
    shutil.unpack_archive(ROOT / "tests" / "stored" / "version-1.zip", tmp_path)
    data_dir = tmp_path / "data"
    before = sorted(data_dir.rglob("*"))
    start = [f"--data-dir={data_dir}", "--listen=127.0.0.1:0", "--gip-bind=127.0.0.1:0"]
    command = [sys.executable, "-c", WITHOUT_EXTRAS, *start, f"--records-files={tmp_path}"]
    command += options
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1 and f"needs the {extra} extra" in line
    install = shlex.split(line.partition("Install it with: ")[2])
    assert sys.executable in install and install[-1:] == OFFERED[extra]
    assert sorted(data_dir.rglob("*")) == before, "the earlier release must still open it"


def test_without_pip_the_command_is_for_uv(monkeypatch):
    monkeypatch.setitem(sys.modules, "pip", None)
    monkeypatch.setitem(sys.modules, "obstore", None)
    with pytest.raises(StartupError, match="Install it with: uv pip install --python "):
        extras.S3.require("--records-files")


@pytest.mark.parametrize(("variable", "status"), [("CI", 0), ("UD_FAIL_ON_SKIP", 1)])
def test_a_skip_fails_only_under_our_own_ci(variable, status, tmp_path):
    shutil.copy(ROOT / "tests" / "conftest.py", tmp_path)
    (tmp_path / "test_it.py").write_text("import pytest\ndef test_it(): pytest.skip('absent')")
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "UD_FAIL_ON_SKIP": ""}
    command = [sys.executable, "-m", "pytest", tmp_path]
    done = subprocess.run(command, cwd=tmp_path, env=environment | {variable: "true"})
    assert done.returncode == status
