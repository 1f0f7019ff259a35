from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ud_proto.gip.frames import FrameReader, FrameType, ProtocolError, encode_frame

frames = st.tuples(
    st.sampled_from([FrameType.OPEN, FrameType.ACCEPT, FrameType.SEALED]), st.binary(max_size=300)
)


def read(pieces):
    reader, seen = FrameReader(), []
    try:
        for piece in pieces:
            reader.handle_data(piece)
            seen += iter(reader.poll_frame, None)
    except ProtocolError as error:
        seen.append(str(error))
    return seen


@given(st.lists(frames, max_size=5), st.binary(max_size=20), st.lists(st.integers(0, 1500)))
def test_any_split_gives_the_same_frames_and_the_same_error(sent, tail, cuts):
    data = b"".join(encode_frame(*frame) for frame in sent) + tail
    whole = read([data])
    assert whole[: len(sent)] == sent
    assert read(data[a:b] for a, b in pairwise([0, *sorted(cuts), None])) == whole


@pytest.mark.parametrize("header", [b"\x01\x02\x01", b"\x03\x00\x02", b"\x09\x00\x00"])
def test_a_bad_header_fails_before_its_body_and_for_good(header):
    reader = FrameReader()
    reader.handle_data(header)
    for _ in range(2):
        with pytest.raises(ProtocolError):
            reader.poll_frame()
