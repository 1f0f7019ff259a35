"""How many bytes an atom's text takes once it is encoded."""

from typing import Final

from ud_proto.merge.atoms import Atom, Meta

# An atom travels whole. With a value of 1 MiB and a key of 3, this keeps a chunk under 16 MiB.
MAX_META_BYTES: Final = 8 << 20
# Shorter text is not worth a call to count its bytes.
SHORT_CHARS: Final = 100
_TEXT_OVERHEAD_BYTES: Final = 5


def content_bytes(atom: Atom) -> int:
    """The key counts too, since it is all that an absence holds, and folding can triple it."""
    value, key = atom.value, atom.key
    size = _text_bytes(value) if value else 0
    if key:
        size += _text_bytes(key)
    return size + meta_bytes(atom.meta) if atom.meta else size


def meta_bytes(meta: Meta) -> int:
    return sum(
        _TEXT_OVERHEAD_BYTES + _text_bytes(text)
        for key, values in meta.items()
        for text in (key, *values)
    )


def _text_bytes(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="replace"))
