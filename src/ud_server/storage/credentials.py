"""The two secrets in a data folder: the machine's private keys, and the admin token."""

import logging
import re
import secrets
from collections.abc import Sequence

import msgspec

from ud_proto.gip.keys import KeyPair
from ud_server.errors import StartupError
from ud_server.storage.folder import Folder, write_atomically

logger = logging.getLogger(__name__)

MACHINE_KEY_FILE = "machine-key"
ADMIN_TOKEN_FILE = "admin-token"

_KEY_FILE_VERSION = 1
_TOKEN = re.compile(r"[!-~]+")


class _KeyFile(msgspec.Struct, rename="camel", omit_defaults=True):
    version: int
    node_id: str
    private_keys: list[bytes]
    former_node_id: str | None = None  # only while a rejoin replaces the directory


def write_machine_keys(
    folder: Folder, node_id: str, keys: Sequence[KeyPair], former_node_id: str | None = None
) -> None:
    """``keys`` is newest first, and holds two during a rotation."""
    contents = _KeyFile(_KEY_FILE_VERSION, node_id, [key.private for key in keys], former_node_id)
    write_atomically(folder, MACHINE_KEY_FILE, [msgspec.json.encode(contents), b"\n"])


def read_machine_keys(folder: Folder, node_id: str) -> list[KeyPair]:
    if MACHINE_KEY_FILE not in folder.sizes():
        raise StartupError(f"{MACHINE_KEY_FILE} in {folder} is missing")
    return parse_machine_keys(folder.read(MACHINE_KEY_FILE), node_id, str(folder))


def parse_machine_keys(data: bytes, node_id: str, place: str) -> list[KeyPair]:
    where = f"{MACHINE_KEY_FILE} in {place}"
    try:
        contents = msgspec.json.decode(data, type=_KeyFile)
        keys = [KeyPair(private) for private in contents.private_keys]
    except ValueError as error:
        raise StartupError(f"{where} is damaged: {error}") from None
    if contents.version != _KEY_FILE_VERSION or not keys:
        raise StartupError(f"{where} holds no key in format {_KEY_FILE_VERSION}")
    if node_id not in (contents.node_id, contents.former_node_id):
        raise StartupError(f"{where} belongs to node {contents.node_id}, and this is {node_id}")
    return keys


def write_admin_token(folder: Folder, token: str | None = None) -> None:
    token = token or secrets.token_hex(32)
    write_atomically(folder, ADMIN_TOKEN_FILE, [f"{token}\n".encode()])


def read_admin_token(folder: Folder) -> str:
    """Deleting the file is how a token is replaced."""
    if ADMIN_TOKEN_FILE not in folder.sizes():
        write_admin_token(folder)
        logger.warning("%s in %s was missing, and now holds a new token", ADMIN_TOKEN_FILE, folder)
    token = folder.read(ADMIN_TOKEN_FILE).decode("utf-8-sig", errors="replace").strip()
    if not _TOKEN.fullmatch(token):
        raise StartupError(f"the admin token in {folder} must be one word of printable ASCII")
    return token
