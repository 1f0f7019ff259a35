"""Recovery codes: each stands in once for a second factor that has been lost.

Each is one value of ``Std-recoveryCode`` under a random id, so it replicates and is used up alone.
The history keeps that id, which is why it owes nothing to the code.
"""

from base64 import b32encode
from hmac import compare_digest
from typing import Final

from ud_proto.auth.account_values import account_attribute, held_keys, remove_values, write_value
from ud_proto.auth.tokens import digest
from ud_proto.clock import Now
from ud_proto.directory.node import Node
from ud_proto.directory.transaction import Transaction
from ud_proto.schema.sign_in import RECOVERY_CODE
from ud_proto.store.entry import Entry

CODES_PER_SET: Final = 10
# Too many to search for, even with the hashes in hand.
_CODE_BYTES: Final = 10
_ID_BYTES: Final = 8


def _hashed(entry: Entry, code: str) -> str:
    """Case, spaces and hyphens do not count, and nor do digits mistaken for letters."""
    plain = "".join(code.lower().split()).translate(str.maketrans("018", "olb", "-"))
    return digest(f"{entry.id} {plain}").hex()


def replace_codes(tx: Transaction, entry: Entry) -> list[str]:
    """A new set, which nothing can show again."""
    remove_codes(tx, entry)
    definition = account_attribute(tx.store, entry, RECOVERY_CODE)
    codes, atoms = [], []
    for _ in range(CODES_PER_SET):
        letters = b32encode(tx.entropy(_CODE_BYTES)).decode().lower()
        codes.append("-".join(letters[start : start + 4] for start in range(0, len(letters), 4)))
        code_id = tx.entropy(_ID_BYTES).hex()
        atoms.append(tx.value_atom(definition, code_id, _hashed(entry, letters), None, None))
    tx.write(entry, atoms)
    return codes


def remove_codes(tx: Transaction, entry: Entry) -> None:
    remove_values(tx, entry, RECOVERY_CODE, held_keys(tx.store, entry, RECOVERY_CODE))


def use_code(node: Node, entry: Entry, code: str, now: Now) -> bool:
    """Whether it was good. A node that cannot write that it is used raises instead."""
    hashed, atoms = _hashed(entry, code), entry.slots(node.store.ids[RECOVERY_CODE]).values()
    held = next((atom for atom in atoms if compare_digest(atom.value or "", hashed)), None)
    if held is None:
        return False
    with node.transaction(now, action="use-recovery-code") as tx:
        tx.frame.actor = entry.id
        write_value(tx, entry, RECOVERY_CODE, None, held.key)
    return True
