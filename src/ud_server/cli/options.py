"""Options that several of ``udd``'s commands share."""

import argparse
from pathlib import Path

from ud_proto.syntax import GIP_PORT, Endpoint, parse_endpoint
from ud_server.net import Address

DEFAULT_DATA_DIR = Path("ud-data")


def add_data_dir(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--data-dir",
        type=Path,
        default=DEFAULT_DATA_DIR,
        metavar="D",
        help="the node's folder (default: ./%(default)s)",
    )


def host_and_port(text: str) -> Address:
    try:
        return Address.parse(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not HOST:PORT") from None


def add_machine_addresses(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--address",
        action="append",
        default=[],
        metavar="EP",
        help="HOST[:PORT] at which other machines reach this one; repeatable (default: loopback)",
    )
    parser.add_argument(
        "--gip-port",
        type=int,
        default=GIP_PORT,
        metavar="P",
        help="the UDP port of an address that names none (default: %(default)s)",
    )


def machine_addresses(arguments: argparse.Namespace) -> list[str]:
    """Raises ``SyntaxViolation``."""
    addresses = []
    for text in arguments.address or ["127.0.0.1"]:
        endpoint = parse_endpoint(text)
        if not text.endswith(f":{endpoint.port}"):
            endpoint = parse_endpoint(str(Endpoint(endpoint.host, arguments.gip_port)))
        addresses.append(str(endpoint))
    return addresses
