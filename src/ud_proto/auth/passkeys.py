"""Passkeys (WebAuthn), as a second factor. The library is slow to load, so its work is offloaded.

Each is one value of ``Std-passkey``. It belongs to a domain: ``Std-passkeyDomain``, which makes it
work on every host beneath that name, or else the one host name at which it was added.
"""

import re
from base64 import urlsafe_b64encode
from functools import partial
from typing import Any, Final
from urllib.parse import urlsplit
from uuid import UUID

from msgspec import Struct, json

from ud_proto.access.principals import login_of
from ud_proto.access.rights import Rights
from ud_proto.auth.accounts import Accounts
from ud_proto.auth.tokens import digest
from ud_proto.auth.totp import ISSUER
from ud_proto.clock import Now
from ud_proto.errors import BadRequest, SyntaxViolation, TooLarge, WrongCode
from ud_proto.schema.sign_in import PASSKEY, PASSKEY_DOMAIN
from ud_proto.steps import Offload, Steps, result_of
from ud_proto.store.entry import Entry
from ud_proto.store.store import Store

MAX_PASSKEYS: Final = 20
MAX_NAME_CHARS: Final = 200
_MAX_ID_BYTES: Final = 1023  # WebAuthn §7.1
_MAX_PUBLIC_KEY_BYTES: Final = 4096
_CHALLENGE_BYTES: Final = 32
_HOST_NAME: Final = re.compile(r"([a-z0-9_-]+\.)*[a-z][a-z0-9-]*")

Json = dict[str, Any]


class Passkey(Struct, tag=1, tag_field="version"):
    """It has no signature counter: most passkeys keep none, and cut-off nodes could share none."""

    credential_id: bytes
    public_key: bytes
    domain: str
    name: str

    @property
    def id(self) -> str:
        return digest(self.credential_id.hex()).hex()[:16]

    def stored(self) -> str:
        return json.encode(self).decode()


_decode = json.Decoder(Passkey).decode


def passkeys_of(store: Store, entry: Entry) -> list[tuple[int, Passkey]]:
    """Each with the time when it was added, the oldest first."""
    atoms = sorted(entry.slots(store.ids[PASSKEY]).values(), key=lambda atom: atom.at_us)
    return [(atom.at_us, _decode(atom.value)) for atom in atoms if atom.value]


def offer_registration(
    accounts: Accounts, rights: Rights, entry: Entry, origin: str, now: Now
) -> Steps[Json]:
    """The options for ``navigator.credentials.create``, in a page at ``origin``."""
    store, held = rights.store, passkeys_of(rights.store, entry)
    if len(held) >= MAX_PASSKEYS:
        raise TooLarge(f"an account has at most {MAX_PASSKEYS} passkeys: remove one")
    if (host := _host_of(origin)) is None:
        raise BadRequest(
            "passkeys need a host name and https: open the console by its name, or as localhost"
        )
    domain = _shared_domain(store) or host
    if not _covers(store, domain, origin):
        raise BadRequest(f"passkeys belong to {domain} here: open the console by a name within it")
    challenge = accounts.node.entropy(_CHALLENGE_BYTES)
    accounts.offers.put((rights.caller, entry.id, PASSKEY), f"{challenge.hex()} {domain}", now)
    known = [key for _, key in held if key.domain == domain]
    login = login_of(store, entry) or entry.name
    work = partial(_creation_options, domain, challenge, entry.id, login, known)
    return (yield from result_of(Offload(work)))


def check_registration(
    accounts: Accounts, rights: Rights, entry: Entry, credential: Json, name: str, now: Now
) -> Steps[Passkey]:
    """The passkey that the browser has made, for the caller to store."""
    if len(name) > MAX_NAME_CHARS:
        raise SyntaxViolation(f"a passkey's name has at most {MAX_NAME_CHARS} characters")
    if (offer := accounts.offers.get((rights.caller, entry.id, PASSKEY), now)) is None:
        raise BadRequest("this node has no passkey on offer to you, or it has expired: start again")
    challenge, domain = offer.split()
    work = partial(_verify_creation, credential, bytes.fromhex(challenge), domain, name)
    made = yield from result_of(Offload(work))
    if made is None or not _covers(accounts.node.store, domain, made[1]):
        raise WrongCode("the passkey could not be verified")
    return made[0]


def offer_sign_in(accounts: Accounts, entry: Entry, origin: str, now: Now) -> Steps[Json]:
    """The options for ``navigator.credentials.get``. The caller has given the password."""
    store = accounts.node.store
    held = [key for _, key in passkeys_of(store, entry)]
    if not (usable := [key for key in held if _covers(store, key.domain, origin)]):
        domains = ", ".join(sorted({key.domain for key in held}))
        raise BadRequest(
            f"this account's passkeys work only at {domains}"
            if held
            else "the account has no passkey"
        )
    domain = usable[-1].domain  # a browser is asked about one at a time
    challenge = accounts.node.entropy(_CHALLENGE_BYTES)
    accounts.offers.put((entry.id, challenge), domain, now)
    allowed = [key for key in usable if key.domain == domain]
    return (yield from result_of(Offload(partial(_request_options, domain, challenge, allowed))))


def check_assertion(accounts: Accounts, entry: Entry, credential: Json, now: Now) -> Steps[bool]:
    """Whether one of the account's passkeys signed this node's challenge, which is used up."""
    held = passkeys_of(accounts.node.store, entry)
    key = next((key for _, key in held if _base64(key.credential_id) == credential.get("id")), None)
    if key is None or not (signed := (yield Offload(partial(_verify_use, credential, key)))):
        return False
    challenge, origin = signed
    is_ours = accounts.offers.get((entry.id, challenge), now) == key.domain
    accounts.offers.drop((entry.id, challenge))
    return is_ours and _covers(accounts.node.store, key.domain, origin)


def _shared_domain(store: Store) -> str | None:
    configuration = store.alive(store.ids["/Configuration"])
    domain = configuration.value(store.ids[PASSKEY_DOMAIN]) if configuration else None
    return domain and domain.lower()


def _host_of(origin: str) -> str | None:
    """None where a browser would offer no passkeys: at an IP address, or without TLS."""
    try:
        parts = urlsplit(origin)
    except ValueError:
        return None
    host = parts.hostname or ""
    is_local = parts.scheme == "http" and host.rpartition(".")[2] == "localhost"
    return host if (parts.scheme == "https" or is_local) and _HOST_NAME.fullmatch(host) else None


def _covers(store: Store, domain: str, origin: str) -> bool:
    """Hosts beneath a name are trusted only while an admin says that they are."""
    host = _host_of(origin) or ""
    return host == domain or (domain == _shared_domain(store) and host.endswith(f".{domain}"))


def _base64(data: bytes) -> str:
    return urlsafe_b64encode(data).decode().rstrip("=")


def _creation_options(
    domain: str, challenge: bytes, guid: str, login: str, known: list[Passkey]
) -> Json:
    from webauthn import generate_registration_options
    from webauthn.helpers import options_to_json_dict
    from webauthn.helpers.structs import PublicKeyCredentialDescriptor

    options = generate_registration_options(
        rp_id=domain,
        rp_name=ISSUER,
        user_name=login,
        user_id=UUID(guid).bytes,
        challenge=challenge,
        exclude_credentials=[PublicKeyCredentialDescriptor(key.credential_id) for key in known],
    )
    return options_to_json_dict(options)


def _request_options(domain: str, challenge: bytes, allowed: list[Passkey]) -> Json:
    from webauthn import generate_authentication_options
    from webauthn.helpers import options_to_json_dict
    from webauthn.helpers.structs import PublicKeyCredentialDescriptor

    named = [PublicKeyCredentialDescriptor(key.credential_id) for key in allowed]
    return options_to_json_dict(
        generate_authentication_options(rp_id=domain, challenge=challenge, allow_credentials=named)
    )


def _verify_creation(
    credential: Json, challenge: bytes, domain: str, name: str
) -> tuple[Passkey, str] | None:
    """The passkey, and the origin of the page that made it, which the caller has to judge."""
    from webauthn import verify_registration_response
    from webauthn.helpers import parse_client_data_json, parse_registration_credential_json

    try:
        parsed = parse_registration_credential_json(credential)
        origin = str(parse_client_data_json(parsed.response.client_data_json).origin)
        made = verify_registration_response(
            credential=parsed,
            expected_challenge=challenge,
            expected_rp_id=domain,
            expected_origin=origin,
        )
    except Exception:  # the library lets its parsers' errors through, of many classes
        return None
    credential_id, public_key = made.credential_id, made.credential_public_key
    if len(credential_id) > _MAX_ID_BYTES or len(public_key) > _MAX_PUBLIC_KEY_BYTES:
        return None
    return Passkey(credential_id, public_key, domain, name), origin


def _verify_use(credential: Json, key: Passkey) -> tuple[bytes, str] | None:
    """The challenge and the origin that the key has signed, which the caller has to judge."""
    from webauthn import verify_authentication_response
    from webauthn.helpers import parse_authentication_credential_json, parse_client_data_json

    try:
        parsed = parse_authentication_credential_json(credential)
        signed = parse_client_data_json(parsed.response.client_data_json)
        verify_authentication_response(
            credential=parsed,
            expected_challenge=signed.challenge,
            expected_rp_id=key.domain,
            expected_origin=str(signed.origin),
            credential_public_key=key.public_key,
            credential_current_sign_count=0,
        )
    except Exception:  # as above
        return None
    return signed.challenge, signed.origin
