"""SSH public keys, each as one line of an ``authorized_keys`` file."""

import re
from typing import Final

from ud_proto.errors import SyntaxViolation

# sshd reads no longer line, and a 16,384-bit RSA key takes under 3,000 characters.
MAX_SSH_KEY_CHARS: Final = 16_384

_LINE: Final = re.compile(
    # Options such as from="10.0.0.0/8", then the key, then a comment.
    r'[ \t]*(?:(?!ssh-|ecdsa-|sk-|#)(?>[^\s"]|"(?>[^"\\\r\n]|\\[^\r\n])*+")++[ \t]+)?'
    r"(?P<kind>(?:ssh|ecdsa|sk)-\S+)[ \t]+(?P<key>[A-Za-z0-9+/=]+)"
    r"(?:[ \t][^\r\n]*)?(?:\r?\n)*"
)
_PRIVATE: Final = re.compile(r"PRIVATE KEY-----|PRIVATE KEY ----|PuTTY-User-Key-File")
_DSA_START: Final = "AAAAB3NzaC1kc3MAAA"
_EXPECTED: Final = "give the one line of a .pub file, such as 'ssh-ed25519 AAAAC3Nz... kit@laptop'"


def check_ssh_public_key(text: str) -> None:
    """Raises ``SyntaxViolation``, which never quotes the text, since that may be a secret."""
    # Here, since it is slow to import and most processes never check a key.
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.serialization import load_ssh_public_identity

    if _PRIVATE.search(text):
        raise SyntaxViolation(f"this is an SSH private key, which must stay secret: {_EXPECTED}")
    if "BEGIN SSH2 PUBLIC KEY" in text:
        raise SyntaxViolation("convert this SSH key to OpenSSH's form with `ssh-keygen -i -f FILE`")
    if len(text) > MAX_SSH_KEY_CHARS or (line := _LINE.fullmatch(text)) is None:
        raise SyntaxViolation(f"this is not an SSH public key: {_EXPECTED}")
    if line["kind"] == "ssh-dss" and line["key"].startswith(_DSA_START):
        return  # old directories hold these, and the library is giving up reading them
    try:
        load_ssh_public_identity(f"{line['kind']} {line['key']}".encode())
    except (ValueError, NotImplementedError, UnsupportedAlgorithm):
        raise SyntaxViolation(
            f"this SSH public key is cut short, damaged or of an unknown type: {_EXPECTED}"
        ) from None
