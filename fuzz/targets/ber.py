"""BER framing and LDAP requests, decoded only, which gets through far more inputs than ``ldap``."""

from fuzz.inputs import in_pieces
from fuzz.targets.ldap import seeds
from ud_proto.ldap.ber import ProtocolError
from ud_proto.ldap.framing import MAX_ANONYMOUS_MESSAGE_BYTES, MessageReader, decode_frame

__all__ = ["check", "seeds"]


def check(data: bytes) -> None:
    assert _decoded([data]) == _decoded(in_pieces(data))


def _decoded(pieces: list[bytes]) -> list[str]:
    reader, decoded = MessageReader(), []
    try:
        for piece in pieces:
            reader.handle_bytes(piece)
            while frame := reader.poll_frame(MAX_ANONYMOUS_MESSAGE_BYTES):
                decoded.append(repr(decode_frame(frame)))
    except ProtocolError as error:
        decoded.append(str(error))
    return decoded
