"""A Linux host that trusts the directory, in namespaces that leave this machine untouched."""

import os
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.ldap.company import PASSWORD, READER, SUFFIX

PROGRAMS = Path("/opt/ud-host-programs")
_MANUAL = Path(__file__).parents[2] / "docs" / "ldap.md"
_ENVIRONMENT = {"PATH": "/usr/sbin:/usr/bin", "LC_ALL": "C"}

# All that the programs write goes to memory. The shell is the first process of its namespace, so
# the rest end with it, and it ends with its standard input.
_BOOT = f"""
set -e
mount -t tmpfs tmpfs /run
mkdir /run/etc /run/work
mount -t overlay overlay -o lowerdir={PROGRAMS}/usr:/usr /usr
mount -t overlay overlay -o lowerdir={PROGRAMS}/etc:/etc,upperdir=/run/etc,workdir=/run/work /etc
mount -t tmpfs -o mode=755 tmpfs /var
cp -a {PROGRAMS}/var/. /var
ln -s /run /var/run
hostname web1
echo '127.0.0.1 localhost web1' >/etc/hosts
: >/etc/resolv.conf
echo root:x:0:0::/:/bin/sh >/etc/passwd
echo root:x:0: >/etc/group
echo ready
read -r _
"""


class Host:
    def __init__(self, first_process, url):
        self._pid, self._url = first_process.pid, url

    def run(self, *command, input=""):
        """Standard error comes with the output."""
        namespaces = {"mount": "mnt", "uts": "uts", "pid": "pid_for_children"}
        entering = [f"--{kind}=/proc/{self._pid}/ns/{name}" for kind, name in namespaces.items()]
        return subprocess.run(
            ["nsenter", *entering, *command],
            input=input,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env=_ENVIRONMENT,
            timeout=60,
            start_new_session=True,  # so that no prompt goes to the terminal
        )

    def output(self, *command, input=""):
        result = self.run(*command, input=input)
        assert result.returncode == 0, result.stdout
        return result.stdout.strip()

    def write(self, path, text, mode="644"):
        self.output("install", "-m", mode, "/dev/stdin", path, input=text)

    def look_up(self, **sources):
        """Write nsswitch.conf. No name is ever asked of DNS."""
        sources = {"passwd": "files", "group": "files", "hosts": "files"} | sources
        self.write("/etc/nsswitch.conf", "".join(f"{k}: {v}\n" for k, v in sources.items()))

    def documented(self, program):
        """The files that the manual gives for a program, with this directory's address."""
        section = _MANUAL.read_text().split(f"\n### {program}\n")[1].split("\n### ")[0]
        for theirs, ours in {
            "ldap://ud.example.org": self._url,
            "cn=apps,dc=example,dc=org": READER,
            "dc=example,dc=org": SUFFIX,
            "PASSWORD": PASSWORD,
        }.items():
            assert theirs in section
            section = section.replace(theirs, ours)
        return re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)

    def may_sudo(self, login, command):
        answer = self.run("sudo", "--list", "--other-user", login, command)
        assert "sudo:" not in answer.stdout  # a failure is no refusal
        return answer.returncode == 0


@contextmanager
def booted_host(url, certificate):
    if os.geteuid() != 0 or not (PROGRAMS / "packages").exists():
        pytest.skip("needs root, and .ci/install-host-programs")
    namespaces = ("--mount", "--uts", "--pid", "--mount-proc", "--fork", "--kill-child")
    with subprocess.Popen(
        ["unshare", *namespaces, "sh", "-c", _BOOT],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=_ENVIRONMENT,
    ) as process:
        assert process.stdout.readline() == "ready\n"
        host, trusted = Host(process, url), "/etc/ssl/certs/ud-ca.pem"
        host.look_up()
        host.write(trusted, certificate.read_text())
        # libldap dials a default address if it is given none.
        host.write("/etc/ldap/ldap.conf", f"URI {url}\nTLS_CACERT {trusted}\n")
        yield host
