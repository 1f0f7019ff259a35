"""Time-based one-time codes (RFC 6238). ``Std-totpUsed`` says how far they have been used."""

from base64 import b32encode
from hmac import compare_digest
from typing import Final

from ud_proto.access.principals import login_of
from ud_proto.auth.account_values import account_attribute
from ud_proto.auth.accounts import Accounts
from ud_proto.auth.sign_in_results import Reason
from ud_proto.auth.tokens import digest
from ud_proto.clock import US_PER_SECOND, Entropy, Now
from ud_proto.directory.transaction import Transaction
from ud_proto.errors import RollbackQuarantine, StorageFailed
from ud_proto.naming.ldap_dns import shown_suffix
from ud_proto.naming.normal_forms import normal_form
from ud_proto.naming.suffixes import login_at_domain
from ud_proto.schema.sign_in import TOTP, TOTP_USED
from ud_proto.schema.standard import LDAP_SUFFIX
from ud_proto.store.entry import Entry
from ud_proto.store.store import Store
from ud_proto.syntax.totp_secrets import parse_totp

ISSUER: Final = "Universal Directory"
_SECRET_BYTES: Final = 20  # as RFC 4226 §4 recommends
# Periods either side of the present, for a phone's clock and a slow typist (RFC 6238 §5.2).
_DRIFT: Final = 1


def new_uri(store: Store, entry: Entry, entropy: Entropy) -> str:
    generator = parse_totp(b32encode(entropy(_SECRET_BYTES)).decode())
    configuration = store.entries[store.ids["/Configuration"]]
    suffix = shown_suffix(configuration.value(store.ids[LDAP_SUFFIX]))
    # With the domain, since an app may replace an entry of the same name from another directory.
    name = login_at_domain(login_of(store, entry) or entry.name, suffix)
    # A colon divides the issuer from the name, and the length must suit a QR code.
    label = name.replace(":", " ")[:64]
    return generator.provisioning_uri(label, issuer_name=ISSUER)


def qr_rows(uri: str) -> list[str]:
    """The URI as a QR code with no margin: a ``1`` for each dark square."""
    import segno

    return ["".join(map(str, row)) for row in segno.make_qr(uri, error="m").matrix]


def period_of(secret: str, code: str, now_us: int) -> int | None:
    """The start, in seconds, of the latest period near now that has this code."""
    generator = parse_totp(secret)
    given = "".join(normal_form("NFKC", code).split()).encode(errors="replace")
    current = now_us // US_PER_SECOND // generator.interval
    for counter in range(current + _DRIFT, max(current - _DRIFT, 0) - 1, -1):
        if compare_digest(generator.generate_otp(counter).encode(), given):
            return counter * generator.interval
    return None


def split_code(store: Store, entry: Entry, typed: bytes) -> tuple[bytes, str | None]:
    """The password, and the code that follows it if the account has a secret."""
    if (secret := entry.value(store.ids[TOTP])) is None:
        return typed, None
    digits = parse_totp(secret).digits
    if len(typed) <= digits:
        return typed, None  # an empty password costs no hash, and the time would tell
    return typed[:-digits], typed[-digits:].decode(errors="replace")


def use_code(accounts: Accounts, entry: Entry, code: str, now: Now) -> Reason:
    """``Reason.TOTP`` if it was good. That uses it up, and every earlier code."""
    node = accounts.node
    secret = entry.value(node.store.ids[TOTP])
    if secret is None or (period_s := period_of(secret, code, now.wall_us)) is None:
        return Reason.WRONG_CODE
    for mark in (entry.value(node.store.ids[TOTP_USED]), accounts.codes_used.get(entry.id)):
        name, _, used_s = (mark or "").partition(" ")
        if name == _name(secret) and int(used_s) >= period_s:
            return Reason.USED_CODE
    try:
        with node.transaction(now) as tx:
            mark_used(tx, entry, secret, period_s)
    except (RollbackQuarantine, StorageFailed):
        # Its admins must be able to sign in to a node that takes no writes, to mend it.
        accounts.codes_used[entry.id] = _mark(secret, period_s)
    return Reason.TOTP


def mark_used(tx: Transaction, entry: Entry, secret: str, period_s: int) -> None:
    definition = account_attribute(tx.store, entry, TOTP_USED)
    previous = entry.atom(definition.id)
    atom = tx.value_atom(definition, None, _mark(secret, period_s), None, previous)
    # So that of two codes used at once the later one wins, whatever the nodes' clocks say.
    atom.version = max(atom.version, period_s)
    tx.write(entry, [atom])


def _mark(secret: str, period_s: int) -> str:
    return f"{_name(secret)} {period_s}"


def _name(secret: str) -> str:
    """Tells one secret from the next, whose codes start afresh."""
    return digest(parse_totp(secret).byte_secret().hex()).hex()[:8]
