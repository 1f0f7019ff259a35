"""Serve a Universal Directory node."""

import argparse
import gc
import logging
import os
import shutil
import signal
import sysconfig
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from ipaddress import ip_network
from pathlib import Path
from typing import TYPE_CHECKING

import anyio
from attrs import fields_dict

from ud_proto.access.caller import ADMIN
from ud_proto.replication.alarms import alarms
from ud_server.cli.options import add_data_dir, host_and_port
from ud_server.errors import StartupError
from ud_server.runtime.allocator import return_large_blocks
from ud_server.runtime.clock import now
from ud_server.runtime.cycle_collector import steer_cycle_collector
from ud_server.runtime.descriptors import (
    WANTED_DESCRIPTORS,
    ConnectionLimits,
    connection_limits,
    raise_descriptor_limit,
)
from ud_server.settings import ANONYMOUS_BUDGET, CALLER_BUDGET, DEFAULT_LISTEN, Settings
from ud_server.storage.boot import Booted, boot
from ud_server.storage.credentials import read_admin_token, write_admin_token
from ud_server.storage.data_dir import existing_folder
from ud_server.storage.folder import DiskFolder, Folder
from ud_server.storage.generations import newest_extent, snapshot_name
from ud_server.storage.memory import MemoryFolder

if TYPE_CHECKING:
    from ud_server.daemon import Daemon

logger = logging.getLogger(__name__)

_TOKEN_VARIABLE = "UD_ADMIN_TOKEN"
_IMPORTED_WHILE_READING = ("ud_server.serve", "uvloop")


def configure(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group()
    add_data_dir(source)
    source.add_argument(
        "--ephemeral",
        action="store_true",
        help=f"serve a new domain from memory; {_TOKEN_VARIABLE} sets its admin token",
    )
    parser.add_argument("--bare", action="store_true", help="with --ephemeral: no Std namespace")
    parser.add_argument(
        "--listen",
        type=host_and_port,
        default=DEFAULT_LISTEN,
        metavar="HOST:PORT",
        help=f"for the JSON API; port 0 takes a free one (default: {DEFAULT_LISTEN})",
    )
    parser.add_argument(
        "--ldap-listen",
        type=host_and_port,
        metavar="HOST:PORT",
        help="serve LDAP here, with StartTLS if there is a certificate (default: off)",
    )
    parser.add_argument(
        "--ldaps-listen",
        type=host_and_port,
        metavar="HOST:PORT",
        help="serve LDAP inside TLS here (default: off)",
    )
    parser.add_argument(
        "--gip-bind",
        type=host_and_port,
        metavar="HOST:PORT",
        help="the UDP socket for other machines (default: to suit this machine's addresses)",
    )
    parser.add_argument("--tls-cert", type=Path, metavar="F", help="a PEM certificate chain")
    parser.add_argument("--tls-key", type=Path, metavar="F", help="its private key")
    parser.add_argument(
        "--trusted-proxy",
        type=ip_network,
        action="append",
        default=[],
        metavar="IP[/BITS]",
        help="a proxy that provides TLS, and whose X-Forwarded-For counts; repeatable",
    )
    parser.add_argument(
        "--console-link",
        action="store_true",
        help="print a link that signs one browser in as the admin, as --ephemeral does",
    )
    parser.add_argument(
        "--no-auth", action="store_true", help="treat every caller as the admin; loopback only"
    )
    parser.add_argument(
        "--event-log",
        type=Path,
        metavar="F",
        help="append this node's sign-ins and audit entries as JSON lines; - is standard output",
    )
    _add_records_options(parser)


def _add_records_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("records")
    group.add_argument(
        "--records-db",
        metavar="URL",
        help="postgresql://user@host/database, which nodes can share (default: SQLite, in D)",
    )
    group.add_argument(
        "--records-files",
        metavar="URL",
        help="s3://bucket/prefix, reached by the AWS_ variables, or a folder (default: in D)",
    )
    for option, budget, payer in (
        ("--records-rate", CALLER_BUDGET, "user or organisation"),
        ("--records-anonymous-rate", ANONYMOUS_BUDGET, "anonymous address"),
    ):
        group.add_argument(
            option,
            type=int,
            default=budget,
            metavar="N",
            help=f"requests a minute for each {payer}; 0 is no limit (default: {budget})",
        )


def run(arguments: argparse.Namespace) -> None:
    settings = Settings(**{name: getattr(arguments, name) for name in fields_dict(Settings)})
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # until there is something to reload
    _claim_descriptors(settings)
    return_large_blocks()
    with _folder(arguments) as folder:
        # Loading makes no garbage, and looking for it would double the time.
        gc.disable()
        if isinstance(folder, DiskFolder):
            folder.read_ahead(snapshot_name(newest_extent(folder).snapshot))
        for module in _IMPORTED_WHILE_READING:
            import_module(module)
        booted = boot(folder)
        gc.freeze()
        gc.enable()
        _warn_of_standing_alarms(booted)
        link = arguments.console_link or arguments.ephemeral
        anyio.run(_serve, folder, booted, settings, link, backend_options={"use_uvloop": True})


def _warn_of_standing_alarms(booted: Booted) -> None:
    """Otherwise a node that starts cut off, or in quarantine, would say only that it serves."""
    for alarm in alarms(booted.node.store):
        if alarm.at_us is None:
            logger.warning("%s: %s", alarm.kind, alarm.detail)


def _claim_descriptors(settings: Settings) -> None:
    raise_descriptor_limit()
    if (limits := connection_limits(settings.serves_ldap)) != ConnectionLimits():
        logger.warning(
            "the limit on open files allows only %d HTTP%s connections; raise it to %d",
            limits.http,
            f" and {limits.ldap} LDAP" if settings.serves_ldap else "",
            WANTED_DESCRIPTORS,
        )


@contextmanager
def _folder(arguments: argparse.Namespace) -> Iterator[Folder]:
    if arguments.ephemeral:
        from ud_server.domain import new_domain

        memory = MemoryFolder()
        new_domain(memory, bare=arguments.bare)
        write_admin_token(memory, os.environ.get(_TOKEN_VARIABLE))
        yield memory
    elif arguments.bare:
        raise StartupError("--bare goes with --ephemeral, or with `udd new`")
    else:
        with existing_folder(arguments.data_dir) as disk:
            yield disk


async def _serve(folder: Folder, booted: Booted, settings: Settings, link: bool) -> None:
    from ud_server.daemon import Daemon
    from ud_server.serve import serving

    token = None if settings.no_auth else read_admin_token(folder)
    daemon = Daemon(folder, booted, token)
    on_reload: list[Callable[[], None]] = []
    with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
        async with serving(daemon, settings, on_reload) as url, anyio.create_task_group() as tasks:
            tasks.start_soon(steer_cycle_collector, daemon.node, daemon.runner.threads)
            ldap = (f"LDAP is at {ldap_url}" for ldap_url in daemon.ldap_urls)
            console = [_console_line(daemon, url)] if link else []
            print("\n".join([*ldap, _greeting(folder, url, token), *console]), flush=True)
            while await anext(signals) == signal.SIGHUP:
                for reload in on_reload:
                    reload()
            tasks.cancel_scope.cancel()


def _console_line(daemon: "Daemon", url: str) -> str:
    from ud_proto.api.routes.accounts import link_path

    path = link_path(daemon.api.accounts.make_link(ADMIN, now()))
    return f"Console: {url}{path} (works once; `ud console` makes another)"


def _greeting(folder: Folder, url: str, token: str | None) -> str:
    # `make run` starts us from an environment that is not on the PATH.
    ud = "ud" if shutil.which("ud") else Path(sysconfig.get_path("scripts"), "ud")
    if isinstance(folder, DiskFolder):
        return f"Serving {folder} at {url}\nTry: {ud} --data-dir {folder} tree"
    variables = f"UD_URL={url}"
    if token is not None:
        variables += (
            f" UD_TOKEN=${_TOKEN_VARIABLE}"
            if os.environ.get(_TOKEN_VARIABLE)
            else f" UD_TOKEN={token}"
        )
    return f"Serving a throwaway domain at {url}\nTry: {variables} {ud} tree"
