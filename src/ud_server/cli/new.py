"""Create a domain in an empty folder, with this machine as its first node."""

import argparse

from ud_proto.errors import InvalidName
from ud_proto.naming import DEFAULT_LDAP_SUFFIX, suffix_of
from ud_server.cli.options import add_data_dir, add_machine_addresses, machine_addresses
from ud_server.domain import new_domain
from ud_server.errors import StartupError
from ud_server.storage.credentials import ADMIN_TOKEN_FILE
from ud_server.storage.data_dir import new_folder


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
    try:
        suffix = suffix_of(arguments.domain)
    except InvalidName as error:
        raise StartupError(f"--domain takes a DNS name or a DN: {error}") from None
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
