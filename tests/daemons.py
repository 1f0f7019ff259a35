"""Real ``udd`` processes on loopback."""

import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time

from ud_client import Client

UDD = [sys.executable, "-m", "ud_server"]


def udd(*arguments, check=True, program=UDD, **options):
    """Run a command that exits by itself."""
    command = [*program, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert not check or result.returncode == 0, result.stderr
    return result


def free_port(kind=socket.SOCK_STREAM):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def new_domain(data_dir, *arguments):
    udd("new", "--data-dir", data_dir, "--gip-port", free_port(socket.SOCK_DGRAM), *arguments)
    return data_dir


def eventually(condition, timeout_s=60):
    """Poll until the condition is true, and return its value."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never became true"
        time.sleep(0.02)
    return value


class Udd:
    """A daemon on a port of the system's choosing, which changes with each ``start``.

    With no ``data_dir`` it is ephemeral. As a context manager it starts, and ends by kill.
    """

    def __init__(self, data_dir=None, *arguments, program=UDD, **popen_options):
        self.program = program
        self.data_dir = data_dir
        self.arguments = [*(["--data-dir", data_dir] if data_dir else ["--ephemeral"]), *arguments]
        self.popen_options = popen_options
        self.process = None
        self._output = tempfile.TemporaryFile("a+b")  # noqa: SIM115

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *exception):
        self.kill()
        print(self.output)
        self._output.close()

    @property
    def output(self):
        """All that it has printed, over every start."""
        descriptor = self._output.fileno()
        return os.pread(descriptor, os.fstat(descriptor).st_size, 0).decode()

    def start(self):
        earlier = len(self.output)
        token = os.urandom(16).hex()
        self.process = subprocess.Popen(
            [*self.program, "--listen", "127.0.0.1:0", *map(str, self.arguments)],
            stdout=self._output,
            stderr=self._output,
            env={**os.environ, "UD_ADMIN_TOKEN": token},
            **self.popen_options,
        )

        def announced():
            assert self.process.poll() is None, self.output
            return re.search(r"^Serving .* at (http\S+)\n", self.output[earlier:], re.MULTILINE)

        url = eventually(announced)[1]
        if self.data_dir:
            token = (self.data_dir / "admin-token").read_text().strip()
        # In this order, since another thread may be making clients during a restart.
        self.token, self.url = token, url
        return self

    def client(self, **options):
        return Client(self.url, token=self.token, **options)

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(60) == 0, self.output

    def kill(self):
        if self.process is not None:
            self.process.kill()
            self.process.wait()
