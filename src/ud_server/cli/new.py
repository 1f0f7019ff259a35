"""Create a domain in an empty folder, with this machine as its first node."""

import argparse
import re

from ud_proto.directory.birth import DEFAULT_LDAP_SUFFIX
from ud_proto.naming import parse_dn
from ud_server.cli.options import add_data_dir, add_machine_addresses, machine_addresses
from ud_server.domain import new_domain
from ud_server.errors import StartupError
from ud_server.storage.credentials import ADMIN_TOKEN_FILE
from ud_server.storage.data_dir import new_folder

_DNS_NAME = re.compile(r"[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)*")


def configure(parser: argparse.ArgumentParser) -> None:
    add_data_dir(parser)
    parser.add_argument("--name", metavar="N", help="this machine's name (default: the host's)")
    add_machine_addresses(parser)
    schema = parser.add_mutually_exclusive_group()
    schema.add_argument(
        "--domain",
        default=DEFAULT_LDAP_SUFFIX,
        metavar="example.org",
        help="the LDAP suffix, as a DNS name or a DN (default: %(default)s)",
    )
    schema.add_argument("--bare", action="store_true", help="leave out the Std namespace")


def run(arguments: argparse.Namespace) -> None:
    path, addresses = arguments.data_dir, machine_addresses(arguments)
    suffix = _ldap_suffix(arguments.domain)
    with new_folder(path) as folder:
        new_domain(
            folder,
            name=arguments.name,
            addresses=addresses,
            ldap_suffix=suffix,
            bare=arguments.bare,
        )
    print(f"Created a domain in {path}. Its admin token is in {path / ADMIN_TOKEN_FILE}.")
    print(f"Serve it with: udd --data-dir {path}")


def _ldap_suffix(domain: str) -> str:
    if _DNS_NAME.fullmatch(domain):
        return ",".join(f"dc={label}" for label in domain.split("."))
    if "=" not in domain or not parse_dn(domain):
        raise StartupError(f"--domain {domain!r} is neither a DNS name nor a DN")
    return domain
