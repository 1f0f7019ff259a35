"""Each limit on an LDAP request, at its stated value and past it."""

from tests.ldap import wire
from tests.limits.capped import KIB, MIB, SUFFIX, sized
from ud_proto.ldap import ber

PROTOCOL_ERROR, ADMIN_LIMIT_EXCEEDED, NO_SUCH_ATTRIBUTE = 2, 11, 16
HEADER_BYTES = 5  # The limits are on what a message holds, after its tag and length.
WRITER = f"cn=writer,{SUFFIX}"


def equal(value):
    return ber.element(0xA3, ber.text("sn") + ber.text(value))


def test_a_request_before_a_bind(daemon):
    def request(size):
        return sized(lambda n: wire.search("", equal("x" * n), scope=0), size + HEADER_BYTES)

    with daemon.ldap(bound=False) as ask:
        assert ask(request(64 * KIB)) == 0
        assert ask(request(64 * KIB + 1)[:100]) == PROTOCOL_ERROR


def test_a_search(daemon):
    with daemon.ldap() as ask:
        assert ask(wire.search(SUFFIX, equal("x" * (MIB - 100)))) == 0
        assert ask(wire.search(SUFFIX, equal("x" * MIB))) == ADMIN_LIMIT_EXCEEDED
        assert ask(wire.search(SUFFIX, attributes=["sn"] * (8 * KIB))) == 0
        assert ask(wire.search(SUFFIX, attributes=["sn"] * (8 * KIB + 1))) == ADMIN_LIMIT_EXCEEDED


def test_a_modify(daemon):
    def build(padding):
        values = [*(f"{n:x}" * MIB for n in range(15)), "f" * (padding - 15 * MIB)]
        attribute = ber.sequence(
            ber.text("description"), ber.element(0x31, b"".join(map(ber.text, values)))
        )
        change = ber.sequence(ber.count(2, 0x0A), attribute)
        return wire.message(3, 0x66, ber.text(WRITER), ber.sequence(change))

    with daemon.ldap() as ask:
        assert ask(sized(build, 16 * MIB + HEADER_BYTES + 1)) == 0
        assert len(daemon.admin.get("/writer").values("description")) == 16
        assert ask(wire.replace(WRITER, "description", "x" * (MIB + 1))) == 21
        assert ask(wire.replace(WRITER, "description", "x" * MIB)) == 0
        assert ask(sized(build, 16 * MIB + HEADER_BYTES + 2)[:100]) == PROTOCOL_ERROR


def test_the_values_of_a_write(daemon):
    def removal(values):
        attribute = ber.sequence(ber.text("title"), ber.element(0x31, b"\4\1x" * values))
        return ber.sequence(ber.count(1, 0x0A), attribute)

    def modify(*counts):
        return wire.message(3, 0x66, ber.text(WRITER), ber.sequence(*map(removal, counts)))

    with daemon.ldap() as ask:
        assert ask(modify(1, 499_999)) == NO_SUCH_ATTRIBUTE
        assert ask(modify(2, *[499_999] * 10)) == ADMIN_LIMIT_EXCEEDED


def test_a_filter(daemon):
    def nested(depth):
        filter_ = equal("x")
        for _ in range(depth):
            filter_ = ber.element(0xA2, filter_)
        return wire.search(SUFFIX, filter_, ["1.1"])

    with daemon.ldap() as ask:
        codes = [ask(nested(depth)) for depth in (63, 64, 5000)]
        assert codes == [0, ADMIN_LIMIT_EXCEEDED, ADMIN_LIMIT_EXCEEDED]
        wide = [wire.search(SUFFIX, ber.element(0xA1, equal("x") * n)) for n in (9_999, 10_000)]
        assert list(map(ask, wide)) == [0, ADMIN_LIMIT_EXCEEDED]


def test_the_longest_dn(daemon):
    daemon.deepest("," * 255)
    dn = ("ou=" + "\\2c" * 255 + ",") * 256 + SUFFIX
    with daemon.ldap() as ask:
        assert ask(wire.search(dn, scope=0)) == 0
        assert ask(wire.search("ou=x," + dn, scope=0)) == 32
        assert ask(wire.search("ou=x," * 100_000 + dn, scope=0)) == 34
