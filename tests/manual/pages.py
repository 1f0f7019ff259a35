"""Reads the examples out of the manual's pages, and types their commands on loopback."""

import contextlib
import io
import os
import re
import shlex
import socket
import subprocess
import sys
from pathlib import Path

from tests.daemons import Udd, free_port
from ud_client.cli import main as ud

DOCS = Path(__file__).parents[2] / "docs"
_BLOCK = re.compile(r"^(<!-- not run.*?-->\n)?```(\w+) ?(\S*)\n((?s:.*?))^```", re.M)
_PROMPT = re.compile(r"(\w*)[$#] (.*)")


def blocks(page, language):
    found = _BLOCK.findall((DOCS / page).read_text())
    return [text for _, kind, _, text in found if kind == language]


class Reader:
    """Someone who follows a page, in the current folder.

    A block whose fence names a file is saved as that file. Each command of an ``sh`` or a
    ``console`` block must succeed, and print the lines that follow it there or in a ``text``
    block, where ``…`` stands for anything. ``<!-- not run: why -->`` before a block skips it.

    A prompt such as ``dc2$`` names a machine, which gets its own ``/var/lib`` and loopback ports.
    ``stand_ins`` replaces the commands that a test cannot run.
    """

    def __init__(self, stand_ins=None):
        self.stand_ins = stand_ins or {}
        self.printed = ""
        self._daemons = {}  # by process id
        self._running = contextlib.ExitStack()
        self._ports = {}

    def kill_daemons(self):
        self._running.close()

    def follow(self, page, until=None):
        """``until`` is the heading at which to stop."""
        text = (DOCS / page).read_text()
        text = text[: text.index(f"# {until}\n")] if until else text
        for skipped, kind, name, body in _BLOCK.findall(text):
            if skipped:
                continue
            if name:
                Path(name).write_text(body)
                continue
            for line in re.sub(r"\\\n", "", body).splitlines():
                if kind == "sh":
                    self.type(line)
                elif kind == "console" and (prompt := _PROMPT.fullmatch(line)):
                    self.type(prompt[2], machine=prompt[1])
                elif kind in ("console", "text"):
                    self.expect(line)

    def expect(self, line):
        pattern = ".*".join(re.escape(part) for part in " ".join(line.split()).split("…"))
        lines = [" ".join(printed.split()) for printed in self.printed.splitlines()]
        found = any(re.fullmatch(pattern, printed) for printed in lines)
        assert found or not line, f"{line!r} is not in:\n{self.printed}"

    def type(self, command, machine=""):
        command = self._on_loopback(self.stand_ins.get(command, command), machine)
        print("$", command)
        if command.endswith(" &"):
            self.printed = self._serve(shlex.split(command)[1:-1])
        elif command.startswith("ud ") and not re.search(r"[|<>$]", command):
            self.printed = _in_this_process(command)
        else:
            self.printed = self._in_a_shell(command)
        print(self.printed)

    def _on_loopback(self, command, machine):
        def port(name, kind=socket.SOCK_STREAM):
            return self._ports.setdefault((machine, name), free_port(kind))

        command = re.sub(r"(?<= )/var/lib/", f"{machine or 'lib'}/", command)
        command = re.sub(r"(?<= )/var/backups/", "", command)
        command = re.sub(r"--address \S+", "--address 127.0.0.1", command)
        if re.search(r"\budd (new|join)\b", command):
            command = re.sub(r" --gip-port \d+", "", command)
            command += f" --gip-port {free_port(socket.SOCK_DGRAM)}"
        return re.sub(r"\b[\d.]{7,}:(\d+)", lambda at: f"127.0.0.1:{port(at[1])}", command)

    def _serve(self, arguments):
        at = arguments.index("--data-dir")
        daemon = Udd(Path(arguments[at + 1]), *arguments[:at], *arguments[at + 2 :])
        self._running.enter_context(daemon)
        self._daemons[daemon.process.pid] = daemon
        return daemon.output

    def _in_a_shell(self, command):
        stopped = re.fullmatch(r"kill \$\(cat (\S+)\)", command)
        daemon = stopped and self._daemons[int(Path(stopped[1]).read_text())]
        pasted = "".join(re.findall(r"^udt1\S+\n", self.printed, re.M))
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command],
            input=pasted,
            env={**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stdout
        assert not daemon or daemon.process.wait(60) == 0
        return done.stdout


def _in_this_process(command):
    """Which spares each ``ud`` the start of an interpreter."""
    output = io.TextIOWrapper(io.BytesIO(), write_through=True)
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
        status = ud(shlex.split(command, comments=True)[1:])
    printed = output.buffer.getvalue().decode()
    assert status == 0, printed
    return printed
