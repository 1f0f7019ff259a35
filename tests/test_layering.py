"""The core does no IO."""

import ast
from pathlib import Path

import pytest

SOURCE = Path(__file__).parent.parent / "src"

# Anything else must be judged before it is added: it may read a clock, a file or entropy.
PURE_MODULES = {
    *("__future__", "abc", "array", "base64", "binascii", "bisect", "calendar", "codecs"),
    *("collections", "contextlib"),
    *("copy", "dataclasses", "datetime", "decimal", "enum", "functools", "gzip", "hashlib"),
    *("heapq", "hmac", "importlib", "io", "ipaddress", "itertools", "json", "math", "operator"),
    *("re", "string", "struct", "sys", "tarfile", "types", "typing", "unicodedata", "urllib.parse"),
    *("uuid", "weakref", "zlib"),
    *("attrs", "cattrs", "cryptography", "msgspec", "orjson", "ud_proto"),
    *("bcrypt", "jsonschema_rs", "regress", "rfc8785", "zstandard"),
    "nacl.pwhash.argon2id",  # given the salt
    "passlib.registry",  # only to verify, which draws no salt
    *("pyotp", "webauthn"),  # given the time, the secret and the challenge
    *("segno", "zxcvbn"),  # zxcvbn times itself, which bears on no result
}
SEEDED_IN_TESTING = {"hypothesis", "random"}
IMPURE_CALLS = {"open", "print", "input", "now", "utcnow", "today", "uuid1", "uuid4", "urandom"}


def imports(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module


def impurities(code, allowed):
    tree = ast.parse(code)
    found = [name for name in imports(tree) if not {name, name.split(".")[0]} & allowed]
    for node in ast.walk(tree):
        if isinstance(node, ast.Call):
            called = ast.unparse(node.func)
            name = called.rpartition(".")[2]
            from_library = called == name or called.startswith(("date", "uuid", "os."))
            if (from_library and name in IMPURE_CALLS) or called.endswith("PrivateKey.generate"):
                found.append(called)
    return found


def test_the_core_reads_no_file_clock_or_entropy():
    found = {}
    for path in (SOURCE / "ud_proto").rglob("*.py"):
        allowed = PURE_MODULES | (SEEDED_IN_TESTING if "testing" in path.parts else set())
        if names := impurities(path.read_text(), allowed):
            found[str(path.relative_to(SOURCE))] = names
    assert found == {}


@pytest.mark.parametrize(
    "code",
    ["import time", "from os import urandom", "import ud_server", "datetime.now()", "open('f')"],
)
def test_the_check_sees_an_impurity(code):
    assert impurities(code, PURE_MODULES)
