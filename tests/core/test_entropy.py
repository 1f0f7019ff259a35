"""Random bytes that are drawn ahead."""

from io import BytesIO

from ud_proto.clock import drawn_ahead


def test_every_draw_is_whole_and_no_byte_is_given_twice():
    source = BytesIO(bytes(range(256)))
    draw, sizes = drawn_ahead(source.read, 40), [16, 16, 16, 4, 64]
    drawn = [draw(size) for size in sizes[:2]]
    assert source.tell() == 40
    drawn += map(draw, sizes[2:])
    assert [*map(len, drawn)] == sizes
    assert len(set(b"".join(drawn))) == sum(sizes)
