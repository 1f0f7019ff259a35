"""A real PostgreSQL and a real S3 server, on loopback."""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import urllib.request
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psycopg
import pytest
from obstore.store import S3Store

from tests.daemons import eventually

BUCKET = "records"


def free_ports(count):
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


@contextmanager
def running(command, folder, ready, stop=signal.SIGKILL, **options):
    output = folder / "output"
    with output.open("ab") as sink:
        process = subprocess.Popen(command, stdout=sink, stderr=sink, cwd=folder, **options)

    def is_up():
        assert process.poll() is None, output.read_text()
        try:
            ready()
        except Exception:
            return False
        return True

    try:
        eventually(is_up, 180)
        yield process
    finally:
        process.send_signal(stop)
        process.wait()


@contextmanager
def postgresql():
    """Yields a function that makes an empty database and returns its URL.

    It takes options for ``CREATE DATABASE``, and its ``pid`` is the server's.
    """
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    if not found:
        pytest.skip("PostgreSQL is not installed")
    programs, (port,) = Path(found).resolve().parent, free_ports(1)
    server = f"postgresql://ud@127.0.0.1:{port}"
    # It refuses to run as root.
    user = {"user": "nobody"} if os.geteuid() == 0 else {}

    def new_database(options=""):
        name = f"records_{uuid.uuid4().hex}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        return f"{server}/{name}"

    with tempfile.TemporaryDirectory(prefix="ud-postgresql-") as folder:
        if user:
            shutil.chown(folder, **user)
        initdb = [programs / "initdb", "data", "-U", "ud", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(initdb, cwd=folder, check=True, capture_output=True, **user)
        command = [
            programs / "postgres",
            "-D",
            "data",
            "-h",
            "127.0.0.1",
            "-p",
            str(port),
            "-k",
            "",
        ]
        with running(command, Path(folder), new_database, signal.SIGQUIT, **user) as process:
            new_database.pid = process.pid
            yield new_database


@contextmanager
def s3():
    """Yields the environment that reaches ``s3://records``. Every request must be signed."""
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS is not installed")
    parts = [f"{part}.{port}" for part in ("s3", "filer", "master", "volume") for port in _PORTS]
    ports = dict(zip(parts, free_ports(len(parts)), strict=True))
    key, secret = "tests", os.urandom(16).hex()
    environment = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
        "AWS_ACCESS_KEY_ID": key,
        "AWS_SECRET_ACCESS_KEY": secret,
        "NO_PROXY": "127.0.0.1",
    }

    def make_bucket():
        url = f"http://127.0.0.1:{ports['filer.port']}/buckets/{BUCKET}/"
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        direct.open(
            urllib.request.Request(f"{url}probe", b"probe", method="PUT"), timeout=30
        ).close()
        options = {"retry_config": {"max_retries": 0}, "client_options": {"allow_http": True}}
        S3Store(BUCKET, **options).head("probe")

    with (
        tempfile.TemporaryDirectory(prefix="ud-s3-") as folder,
        pytest.MonkeyPatch.context() as patch,
    ):
        for name, value in environment.items():
            patch.setenv(name, value)
        identity = {"name": key, "credentials": [{"accessKey": key, "secretKey": secret}]}
        config = Path(folder, "s3.json")
        config.write_text(json.dumps({"identities": [identity | {"actions": ["Admin"]}]}))
        command = [
            *("weed", "server", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", f"-dir={folder}"),
            *(f"-{name}={port}" for name, port in ports.items()),
            *(f"-{part}.localSocket={folder}/{part}.sock" for part in ("filer", "s3")),
            *(f"-s3.config={config}", "-s3.port.iceberg=0", "-master.telemetry=false"),
            "-master.electionTimeout=1s",
            *("-master.volumeSizeLimitMB=256", "-volume.max=32", "-volume.minFreeSpace=0"),
        ]
        with running(command, Path(folder), make_bucket):
            yield environment


_PORTS = ("port", "port.grpc")
