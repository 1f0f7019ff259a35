import subprocess
import sys

from tests.daemons import udd


def ud(*arguments):
    command = [sys.executable, "-m", "ud_client", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def refusal(*arguments):
    result = udd(*arguments, check=False)
    assert result.returncode and "Traceback" not in result.stderr
    return result.stderr


def users(client):
    return {child.name for child in client.children("/") if child.class_ == "user"}
