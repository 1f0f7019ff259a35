"""Whether a user's secrets are still those that an import gave it. No client can read them to see.

With each password, an import writes a receipt: a digest of the hash that it stores. The receipt's
stamp tells whether the password has been set again since. Its digest tells whether a file still has
the same hash, even after a sign-in has replaced the stored one with a stronger.
A TOTP secret has a receipt too, of which only the digest matters.
"""

from functools import partial
from hashlib import sha256
from typing import Final, Literal

from ud_proto.schema.sign_in import TOTP
from ud_proto.schema.standard import IMPORTED_PASSWORD, IMPORTED_TOTP, PASSWORD
from ud_proto.steps import Offload, Steps, result_of
from ud_proto.store.entry import Entry
from ud_proto.store.store import Store
from ud_proto.syntax import password_hashes

SecretState = Literal["never-set", "same", "different", "changed-here"]

# Each upgrade of a hash is stamped a microsecond after the hash that it replaces.
_MAX_UPGRADES: Final = 8


def receipt(stored: str | None, nonce: str) -> str:
    """``stored`` is None where the import removes the secret. A new ``nonce`` makes a new value,
    so that the receipt is stamped along with the secret."""
    return f"{nonce}:{sha256(f'{nonce}:{stored}'.encode()).hexdigest()[:32]}"


def password_state(
    store: Store, entry: Entry, hashed: str | None, clear: str | None
) -> Steps[SecretState]:
    """Compared with a hash, a clear password, or with neither for a file that gives none."""
    held = entry.atom(store.ids[PASSWORD])
    if held is None:
        return "never-set"
    written = entry.atom(store.ids[IMPORTED_PASSWORD])
    is_cleared = held.value is None and written and written.value is None
    if is_cleared and written and abs(held.at_us - written.at_us) <= _MAX_UPGRADES:
        return "never-set"  # an undo has taken back both
    if not (written and written.value and 0 <= held.at_us - written.at_us <= _MAX_UPGRADES):
        # If it is the file's after all, to write it again gives it the receipt that it lacks.
        return "different" if hashed is not None and hashed == held.value else "changed-here"
    if clear is None:
        is_same = _is_for(written.value, hashed)
    else:
        check = partial(
            password_hashes.verify, held.value or "", password_hashes.password_bytes(clear)
        )
        is_same = held.value is not None and (yield from result_of(Offload(check)))
    return "same" if is_same else "different"


def totp_state(store: Store, entry: Entry, given: str | None) -> SecretState:
    """``given`` is None for a file that gives none."""
    held = entry.atom(store.ids[TOTP])
    if held is None:
        return "never-set"
    written = entry.value(store.ids[IMPORTED_TOTP])
    is_imported = written is not None and _is_for(written, held.value)
    if held.value == given:
        # As with a password, to write it again gives it the receipt that it lacks.
        return "same" if is_imported or given is None else "different"
    return "different" if is_imported else "changed-here"


def _is_for(written: str, stored: str | None) -> bool:
    return written == receipt(stored, written.partition(":")[0])
