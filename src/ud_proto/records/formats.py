"""The string formats that validation enforces, giving the verdicts of ajv-formats' full mode."""

import calendar
import ipaddress
import re
from collections.abc import Callable
from functools import partial

import regress

from ud_proto.records.patterns import SPACE

Check = Callable[[str], bool]


def _matching(pattern: str, flags: int = re.IGNORECASE) -> Check:
    match = re.compile(pattern, flags | re.ASCII).fullmatch
    return lambda text: match(text) is not None


# RFC 3339.
_DATE = re.compile(r"(\d{4})-(\d\d)-(\d\d)", re.ASCII)
_TIME = re.compile(r"(\d\d):(\d\d):(\d\d)(?:\.\d+)?([zZ]|([+-])(\d\d)(?::?(\d\d))?)?", re.ASCII)
_DATE_TIME_SEPARATOR = re.compile(f"[tT{SPACE}]")
_MINUTES_A_DAY = 24 * 60


def _is_date(text: str) -> bool:
    if not (match := _DATE.fullmatch(text)):
        return False
    year, month, day = map(int, match.groups())
    return 1 <= month <= 12 and 1 <= day <= calendar.monthrange(year, month)[1]


def _is_time(text: str, *, zoned: bool) -> bool:
    match = _TIME.fullmatch(text)
    if not match or (zoned and not match[4]):
        return False
    hour, minute, second, zone_hour, zone_minute = (int(match[n] or 0) for n in (1, 2, 3, 6, 7))
    if hour > 23 or minute > 59 or second > 60 or zone_hour > 23 or zone_minute > 59:
        return False
    offset = (zone_hour * 60 + zone_minute) * (-1 if match[5] == "-" else 1)
    # A leap second can only end a UTC day.
    return second < 60 or (hour * 60 + minute - offset + 1) % _MINUTES_A_DAY == 0


def _is_date_time(text: str, *, zoned: bool) -> bool:
    parts = _DATE_TIME_SEPARATOR.split(text)
    return len(parts) == 2 and _is_date(parts[0]) and _is_time(parts[1], zoned=zoned)


def _is_address(kind: Callable[[str], object], text: str) -> bool:
    try:
        kind(text)
    except ValueError:
        return False
    return "%" not in text


# RFC 3986. As in ajv, one slash may introduce an authority, and a reference may hold quotes.
_ESCAPE = "%[0-9a-f]{2}"
_PLAIN = r"a-z0-9._~!$&'()*+,;=\-"
_SCHEME = r"[a-z][a-z0-9+.-]*:"
_IP_LITERAL = re.compile(r"\[([^v\]]*)\]", re.IGNORECASE)


def _uri_check(*, reference: bool) -> Check:
    def run(extra: str) -> str:
        quote = '"' if reference else ""
        return f"(?>[{_PLAIN}{quote}{extra}]|{_ESCAPE})"

    host = rf"(?:\[(?:[0-9a-f:.]+|v[0-9a-f]+\.[{_PLAIN}:]+)\]|{run('')}*+)"
    authority = rf"//?(?:(?>[{_PLAIN}:]|{_ESCAPE})*+@)?{host}(?::\d*+)?(?:/{run(':@/')}*+)?"
    body = f"(?:{authority}|(?!//){run(':@/')}++)"
    start = f"(?:{_SCHEME})?{body}?" if reference else _SCHEME + body
    matches = _matching(rf"{start}(?:\?{run(':@/?')}*+)?(?:#{run(':@/?')}*+)?")

    def check(text: str) -> bool:
        if not matches(text):
            return False
        literal = _IP_LITERAL.search(text)
        return literal is None or _is_address(ipaddress.IPv6Address, literal[1])

    return check


# RFC 6570.
_VARIABLE = rf"(?:\w|{_ESCAPE})+(?::[1-9]\d{{0,3}}|\*)?"
_TEMPLATE = (
    rf"""(?>[^\x00-\x20"'<>%\\^`{{|}}]|{_ESCAPE}"""
    rf"|\{{[+#./;?&=,!@|]?{_VARIABLE}(?:,{_VARIABLE})*\}})*+"
)

# A web address: a dotted name, or an IPv4 address outside the private and reserved ranges.
_LETTER = r"a-z\xa1-\uffff"
_OCTET = r"(?:25[0-5]|2[0-4]\d|1?\d\d?)"
_PUBLIC_IPV4 = (
    r"(?!(?:10|127|169\.254|192\.168|172\.(?:1[6-9]|2\d|3[01]))\.)"
    rf"(?:22[0-3]|2[01]\d|1\d\d|[1-9]\d?)\.{_OCTET}\.{_OCTET}\.(?:25[0-4]|2[0-4]\d|1\d\d|[1-9]\d?)"
)
_WEB_NAME = rf"(?:[0-9{_LETTER}]++(?>-[0-9{_LETTER}]++)*+\.)+[{_LETTER}]{{2,}}"
_URL = (
    rf"(?:https?|ftp)://(?:[^{SPACE}]+@)?(?:{_PUBLIC_IPV4}|{_WEB_NAME})"
    rf"(?::\d{{2,5}})?(?:/[^{SPACE}]*+)?"
)

_ATOM = r"[\w!#$%&'*+/=?^`{|}~-]++"
_MAIL_LABEL = r"(?!-)[a-z0-9-]++(?<!-)"
_HOST_LABEL = r"(?!-)[a-z0-9-]{1,63}+(?<!-)"
_POINTER = r"(?:/(?>[^~]|~[01])*+)?"
_BASE64 = "[A-Za-z0-9+/]"
_is_base64 = _matching(f"(?>{_BASE64}{{4}})*+(?:{_BASE64}{{2}}==|{_BASE64}{{3}}=)?", 0)


def _is_regex(text: str) -> bool:
    try:
        regress.Regex(text)
    except regress.RegressError:
        return False
    return not re.search(r"[^\\]\\Z", text)


FORMATS: dict[str, Check] = {
    "date": _is_date,
    "time": partial(_is_time, zoned=True),
    "date-time": partial(_is_date_time, zoned=True),
    "iso-time": partial(_is_time, zoned=False),
    "iso-date-time": partial(_is_date_time, zoned=False),
    "duration": _matching(
        r"P(?:\d+W|(?=.)(?:\d+Y)?(?:\d+M)?(?:\d+D)?(?:T(?=.)(?:\d+H)?(?:\d+M)?(?:\d+S)?)?)", 0
    ),
    "uri": _uri_check(reference=False),
    "uri-reference": _uri_check(reference=True),
    "uri-template": _matching(_TEMPLATE),
    "url": _matching(_URL),
    "email": _matching(rf"{_ATOM}(?:\.{_ATOM})*@{_MAIL_LABEL}(?:\.{_MAIL_LABEL})+"),
    "hostname": _matching(rf"(?=.{{1,253}}\.?\Z){_HOST_LABEL}(?:\.{_HOST_LABEL})*\.?"),
    "ipv4": partial(_is_address, ipaddress.IPv4Address),
    "ipv6": partial(_is_address, ipaddress.IPv6Address),
    "regex": _is_regex,
    "uuid": _matching(r"(?:urn:uuid:)?[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"),
    "json-pointer": _matching(_POINTER),
    "json-pointer-uri-fragment": _matching(rf"#(?:/(?>[\w.!$&'()*+,;:=@/-]|{_ESCAPE}|~[01])*+)?"),
    "relative-json-pointer": _matching(rf"(?:0|[1-9]\d*)(?:#|{_POINTER})"),
    # ajv is content with any one line of the text.
    "byte": lambda text: any(map(_is_base64, re.split("[\n\r\u2028\u2029]", text))),
}
