"""Bounds what an account with no right to write can store on its own entry.

Every node holds it, and also what was removed, until that is forgotten. Each attribute has its own
bound, so a full one never keeps a user from changing a password.
"""

from collections.abc import Sequence
from typing import Final

from ud_proto.access.rights import Rights
from ud_proto.access.work_meter import charge
from ud_proto.errors import TooLarge
from ud_proto.merge import Atom, content_bytes
from ud_proto.schema.levels import Level
from ud_proto.store.entry import Entry

# Room to replace a photograph of the largest size several times.
MAX_OWN_BYTES: Final = 8 << 20
MAX_OWN_VALUES: Final = 20_000


def check_room_on_own_entry(rights: Rights, entry: Entry, atoms: Sequence[Atom]) -> None:
    """Before ``atoms`` are written. A write that adds nothing, such as a removal, always passes."""
    if rights.holds(Level.WRITE, entry):
        return
    for attribute in sorted({atom.attribute for atom in atoms}):
        before = entry.slots(attribute)
        after = before | {atom.key: atom for atom in atoms if atom.attribute == attribute}
        charge(rights.store, len(before))
        size = sum(map(content_bytes, after.values()))
        if len(after) > max(MAX_OWN_VALUES, len(before)) or (
            size > MAX_OWN_BYTES and size > sum(map(content_bytes, before.values()))
        ):
            raise TooLarge(
                f"an attribute of your own entry takes at most {MAX_OWN_VALUES:,} values and "
                f"{MAX_OWN_BYTES >> 20} MiB from you, counting those removed lately. "
                "Someone with the writer right on the entry can add more"
            )
