"""Names and values that sit on either side of a rule. No host here is outside loopback or
the ranges and domains reserved for examples."""

# Within a group the names fold equal. No two groups do.
LOOK_ALIKES = (
    ("Jack", "jack", "JACK"),
    ("Straße", "STRASSE", "stra\u1e9ee"),
    ("caf\u00e9", "cafe\u0301", "CAF\u00c9"),
    ("cafe",),
    ("οδός", "ΟΔΌΣ", "οδόσ"),
    ("\u212bngstr\u00f6m", "a\u030angstro\u0308m"),
    ("\ufb01le", "FILE"),
    ("\u1f84", "\u1f80\u0301", "\u1f0c\u0399"),  # needs the NFD before the case fold
    ("\u0130z", "i\u0307z"),
    ("iz", "Iz"),
    ("\u0131z",),
    ("\uff2a\uff41\uff43\uff4b",),  # NFKC would join these to the first group
    ("Ja\u200bck",),
)

VALID_NAMES = (
    "a",
    "Unit, Test",
    'say "hi"',
    "a+b=c",
    "<x>;y",
    "back\\slash",
    "#1",
    "no #1",
    "50%2F off?",
    "in\u00a0side",
    "\U0001f600",
    "n" * 255,
    "\u00e9" * 127 + "a",
)
INVALID_NAMES = (
    "",
    " ",
    " lead",
    "trail ",
    "\u00a0lead",
    "trail\u3000",
    "a/b",
    "a\x00b",
    "a\tb",
    "end\n",
    "a\x7fb",
    "a\x85b",
    "n" * 256,
    "\u00e9" * 128,
)
VALID_DEFINITION_NAMES = ("a", "badgeColor", "x1", "gip")
INVALID_DEFINITION_NAMES = ("x", "X", "1st", "a-b", "a_b", "a.b", "a b", "caf\u00e9", "a\u0661")
INVALID_NAMESPACE_NAMES = ("x", "gip", "UD", "1st", "a-b", "a..b", ".a", "a.", "a.1b")

_KEY = "0123456789abcdef" * 4
_GUID = "9f2c1b6e-0c1d-4e8a-9b1f-3a5c7e9d0b2f"
_LONGEST_HOST = ".".join(["a" * 63] * 3 + ["a" * 53, "invalid"])

VALID_VALUES = {
    "string": ("plain", " padded ", "two\nlines", "a/b", "\U0001f600", '"\\'),
    "integer": ("0", "42", "-1", "9223372036854775807", "-9223372036854775807"),
    "boolean": ("true", "false"),
    "timestamp": ("2027-01-01T00:00:00Z", "2028-02-29T23:59:59Z", "2027-01-01T05:30:00+05:30"),
    "reference": (_GUID,),
    "endpoint": (
        "localhost",
        "DC1.invalid:5390",
        "xn--caf-dma.invalid",
        "1a.2.invalid:65535",
        "127.0.0.1",
        "127.0.0.255:1",
        "[::1]",
        "[2001:db8::1]:6000",
        "[::ffff:127.0.0.1]",
        _LONGEST_HOST,
    ),
    "publicKey": (f"x25519:{_KEY}",),
}
INVALID_VALUES = {
    "string": ("\ud800",),
    "integer": ("", "abc", "1.5", "1e3", "0x10", "1_000", "\u0664\u0662", "1 2", "--1"),
    "boolean": ("", "yes", "1", "truer"),
    "timestamp": (
        "",
        "tomorrow",
        "2027-13-01T00:00:00Z",
        "2027-02-29T00:00:00Z",
        "2027-01-01T25:00:00Z",
        "2027-01-01",
        "2027-01-01T00:00:00",
    ),
    "reference": ("", "Jack", _GUID[:-1], _GUID[:-1] + "g"),
    "endpoint": (
        "",
        "quic://dc1.invalid",
        "dc1 .invalid",
        " dc1.invalid",
        "dc1.invalid\n",
        "dc1.invalid.",
        "dc1..invalid",
        "-dc1.invalid",
        "dc1-.invalid",
        "dc_1.invalid",
        "caf\u00e9.invalid",
        "a" * 64 + ".invalid",
        _LONGEST_HOST.replace(".invalid", "a.invalid"),
        "999.1.1.1",
        "127.0.0.01",
        "127.0.1",
        "invalid.1",
        "::1",
        "[::1",
        "[::1%eth0]",
        "[127.0.0.1]",
        "[::1]5390",
        ":5390",
        "dc1.invalid:",
        "dc1.invalid:0",
        "dc1.invalid:05390",
        "dc1.invalid:65536",
        "dc1.invalid:+1",
        "dc1.invalid:\u0664",
    ),
    "publicKey": (
        _KEY,
        f"x25519:{_KEY.upper()}",
        f"X25519:{_KEY}",
        f"ed25519:{_KEY}",
        f"x25519:{_KEY[2:]}",
        f"x25519:{_KEY}00",
        f"x25519:{_KEY}\n",
    ),
}
