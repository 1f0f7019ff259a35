"""GIP frames, and a channel at each point where a peer's bytes reach it."""

from collections.abc import Iterator

from fuzz.inputs import in_pieces
from ud_proto.gip import handshake
from ud_proto.gip.channel import Channel
from ud_proto.gip.frames import FrameReader, FrameType, ProtocolError, encode_frame
from ud_proto.gip.keys import KeyPair
from ud_proto.gip.noise import Initiator

_DOMAIN = "d0d0d0d0-0000-4000-8000-000000000000"
_SERVICE = "ud/fuzz"
_MAX_MESSAGE_BYTES = 64
_KEY = KeyPair(b"k" * 32)
_IDENTITY = handshake.Identity(_DOMAIN, _DOMAIN, [_KEY], bytes(16), lambda size: b"e" * size)


def check(data: bytes) -> None:
    frames = _frames([data])
    assert _frames(in_pieces(data)) == frames
    assert _fed(_responder(), [data]) == _fed(_responder(), in_pieces(data))
    _fed(Channel.initiate(_IDENTITY, _SERVICE, _MAX_MESSAGE_BYTES, _KEY, _KEY.public), [data])
    _check_records([body for _, body in frames])


def _frames(pieces: list[bytes]) -> list[tuple[int, bytes]]:
    reader = FrameReader()
    found: list[tuple[int, bytes]] = []
    try:
        for piece in pieces:
            reader.handle_data(piece)
            found += iter(reader.poll_frame, None)
    except ProtocolError as error:
        found.append((0, str(error).encode()))
    return found


def _responder() -> Channel:
    return Channel.respond(_IDENTITY, lambda service, key: _MAX_MESSAGE_BYTES)


def _fed(channel: Channel, pieces: list[bytes]) -> tuple[object, ...]:
    for piece in pieces:
        channel.handle_data(piece)
    return channel.state, channel.end_reason, channel.take_output()


def _opening() -> tuple[Initiator, bytes]:
    initiator = Initiator(handshake.prologue(_DOMAIN, _SERVICE), _KEY, _KEY.public)
    first = initiator.write_first(bytes(16), _KEY)
    return initiator, encode_frame(FrameType.OPEN, handshake.open_header(_SERVICE) + first)


def _check_records(records: list[bytes]) -> None:
    """Seals each body properly, so that it reaches the code behind the encryption."""
    channel, (initiator, opening) = _responder(), _opening()
    channel.handle_data(opening)
    _, transport = initiator.read_second(_frames([channel.take_output()])[0][1])
    for record in records:
        sealed = transport.sending.encrypt(record[:60000])
        channel.handle_data(encode_frame(FrameType.SEALED, sealed))
        while (message := channel.poll_message()) is not None:
            assert len(message) <= _MAX_MESSAGE_BYTES
            channel.send(message)
        channel.take_output()
    assert channel.end_reason.isprintable()


def seeds() -> Iterator[bytes]:
    yield _opening()[1]
    yield encode_frame(FrameType.REFUSE, b"\x04")
    yield encode_frame(FrameType.ACCEPT, _KEY.public + bytes(32))
    records = (b"\x01\x00\x00\x01\x00", b"\x02hel", b"\x03lo", b"\x04goodbye")
    yield b"".join(encode_frame(FrameType.SEALED, record) for record in records)
