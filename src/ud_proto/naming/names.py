"""What objects, definitions and namespaces may be called, and native paths."""

import re

from ud_proto.errors import InvalidName

MAX_NAME_BYTES = 255
# Every path and DN walks to the root. Real trees stay under 20 levels.
MAX_TREE_DEPTH = 256

# The untyped-lookup descriptor in DNs, and GIP's service namespaces.
_RESERVED_DEFINITIONS = frozenset({"x"})
_RESERVED_NAMESPACES = frozenset({"x", "gip", "ud"})

_FORBIDDEN = re.compile("[\x00-\x1f\x7f-\x9f/\ud800-\udfff]")
_SEGMENT = "[A-Za-z][A-Za-z0-9]*"
_DEFINITION_NAME = re.compile(_SEGMENT)
_NAMESPACE_NAME = re.compile(rf"{_SEGMENT}(?:\.{_SEGMENT})*")
_KEYSTRING = re.compile("[A-Za-z][A-Za-z0-9-]*")


def check_name(name: str) -> None:
    """Raise ``InvalidName`` unless ``name`` is a legal bare name for an object."""
    if not name:
        raise InvalidName("a name cannot be empty")
    if forbidden := _FORBIDDEN.search(name):
        raise InvalidName(f"a name cannot contain {_describe(forbidden[0])}")
    size = len(name) if name.isascii() else len(name.encode())
    if size > MAX_NAME_BYTES:
        raise InvalidName(f"a name is at most {MAX_NAME_BYTES} bytes of UTF-8, not {size}")
    if name[0].isspace() or name[-1].isspace():
        raise InvalidName(f"the name {name!r} starts or ends with whitespace")


def _describe(character: str) -> str:
    if character == "/":
        return "'/', which separates the names in a path"
    kind = "lone surrogate" if character >= "\ud800" else "control character"
    return f"the {kind} U+{ord(character):04X}"


def check_definition_name(name: str) -> None:
    """Raise ``InvalidName`` unless an attribute, facet, class or extension may have this name."""
    check_name(name)
    if not _DEFINITION_NAME.fullmatch(name):
        raise InvalidName(
            f"a definition's name is an ASCII letter followed by letters or digits, not {name!r}"
        )
    if name.lower() in _RESERVED_DEFINITIONS:
        raise InvalidName(f"the name {name!r} is reserved")


def check_namespace_name(name: str) -> None:
    """Raise ``InvalidName`` unless a schema namespace may have this name."""
    check_name(name)
    if not _NAMESPACE_NAME.fullmatch(name):
        raise InvalidName(
            "a namespace's name is dot-separated segments, each an ASCII letter followed by "
            f"letters or digits, not {name!r}"
        )
    if name.lower() in _RESERVED_NAMESPACES:
        raise InvalidName(f"the namespace name {name!r} is reserved")


def is_keystring(text: str) -> bool:
    """Whether ``text`` is an RFC 4512 keystring, as a ``dnPrefix`` and an LDAP name must be."""
    return _KEYSTRING.fullmatch(text) is not None


def wire_name(namespace: str | None, name: str) -> str:
    """``Acme-badgeColor``; base definitions have no namespace and no prefix."""
    return f"{namespace}-{name}" if namespace else name


def split_path(path: str) -> list[str]:
    """The names along a native path, root first. As in a filesystem, spare slashes mean nothing."""
    return [name for name in path.split("/") if name]
