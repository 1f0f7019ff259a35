"""Requests built by hand, for what no client library will send, and a connection with no socket."""

from ud_proto.ldap import ber
from ud_proto.ldap.connection import Connection
from ud_proto.ldap.session import CLOSE, START_TLS, Tls
from ud_proto.steps import run_inline

EVERYTHING = ber.text("objectClass", 0x87)


def message(number, tag, *fields, controls=b""):
    return ber.sequence(ber.count(number), ber.element(tag, b"".join(fields)), controls)


def bind(dn, password, number=1):
    return message(number, 0x60, ber.count(3), ber.text(dn), ber.text(password, 0x80))


def search(
    base,
    filter_=EVERYTHING,
    attributes=(),
    scope=2,
    number=2,
    time_limit_s=0,
    *,
    size_limit=0,
    types_only=False,
    controls=b"",
):
    return message(
        number,
        0x63,
        ber.text(base),
        ber.count(scope, 0x0A),
        ber.count(0, 0x0A),
        ber.count(size_limit),
        ber.count(time_limit_s),
        b"\1\1%c" % types_only,
        filter_,
        ber.sequence(*map(ber.text, attributes)),
        controls=controls,
    )


def replace(dn, attribute, value=None, number=3, kind=2):
    given = b"" if value is None else ber.text(value)
    values = ber.sequence(ber.text(attribute), ber.element(0x31, given))
    return message(
        number, 0x66, ber.text(dn), ber.sequence(ber.sequence(ber.count(kind, 0x0A), values))
    )


def increment(dn, attribute, step):
    return replace(dn, attribute, step, kind=3)


def start_tls(number=4):
    return message(number, 0x77, ber.text("1.3.6.1.4.1.1466.20037", 0x80))


def responses(data):
    """Each as its message id, its tag and its fields."""
    parts = (ber.split(content) for _, content in ber.split(data))
    return [(ber.read_count(p[0][1]), p[1][0], ber.split(p[1][1])) for p in parts]


def codes(data):
    return [fields[0][1][0] for _, tag, fields in responses(data) if tag != 0x64]


def attribute_names(data):
    (fields,) = (fields for _, tag, fields in responses(data) if tag == 0x64)
    return [ber.split(attribute)[0][1].decode() for _, attribute in ber.split(fields[1][1])]


class Line:
    """The core's side of a connection to a ``tests.core.harness.Directory``."""

    def __init__(self, directory, loopback=True, tls=Tls.UNAVAILABLE, client="client"):
        self.directory = directory
        self.connection = Connection(directory.api.accounts, client, loopback=loopback, tls=tls)
        self.closed = False

    def ask(self, request):
        self.connection.handle_bytes(request)
        answer, result = b"", None
        while True:
            data, step = self.connection.advance(self.directory.now, result)
            answer += data
            if step is None or step is CLOSE:
                self.closed = step is CLOSE
                return answer
            result = True if step is START_TLS else run_inline(step)
