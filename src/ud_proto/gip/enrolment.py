"""The writes by which machines enter and leave a domain.

An invitation is a ``computer`` with no key, and a ticket that only its issuer can check. Nothing
else is stored: the ticket's secret covers the last change to that object's keys, so the key that
it admits is also what uses it up.
"""

import hmac
import struct

from ud_proto.clock import US_PER_SECOND
from ud_proto.directory.attributes import put_values
from ud_proto.directory.creation import create
from ud_proto.directory.deletion import delete
from ud_proto.directory.lookup import root
from ud_proto.directory.transaction import Transaction
from ud_proto.directory.values import Value
from ud_proto.errors import BadRequest, Forbidden, NameInUse
from ud_proto.gip.keys import KeyPair, format_key
from ud_proto.gip.machines import read_machine
from ud_proto.gip.tickets import MAX_ADDRESSES, Ticket
from ud_proto.merge import EXISTENCE
from ud_proto.store.entry import Entry
from ud_proto.store.store import Store

MAX_TICKET_LIFE_S = 7 * 24 * 3600
WARNING = (
    "This ticket admits a full replica: whoever uses it receives the whole directory, "
    "every password hash included, and its writes are trusted."
)


def invite(tx: Transaction, key: KeyPair, name: str, life_s: int) -> Ticket:
    """A ``computer`` of that name that has no key is invited again."""
    store = tx.store
    root(store)
    if not 1 <= life_s <= MAX_TICKET_LIFE_S:
        raise BadRequest(f"a ticket lasts from 1 to {MAX_TICKET_LIFE_S} seconds, which is a week")
    own = store.alive(store.state.machine_id)
    addresses = read_machine(store, own).addresses[:MAX_ADDRESSES] if own else ()
    if not addresses:
        raise BadRequest("this machine has no networkAddress, so no other could reach it to join")
    home = store.entries[store.ids["/Domain Controllers"]]
    invited = store.tree.child(home.id, name)
    if invited is None or invited.class_id != store.ids["computer"]:
        invited = create(tx, home, name, "computer")
    elif invited.value(store.ids["machineKey"]):
        raise NameInUse(f"{invited.name!r} is already a replica; retire it, or use another name")
    expires_us = tx.at_us + life_s * US_PER_SECOND
    secret = _secret(store, key, invited, expires_us)
    state = store.state
    return Ticket(
        state.domain_id, invited.id, state.machine_id, key.public, secret, expires_us, addresses
    )


def enrol(
    tx: Transaction,
    key: KeyPair,
    guid: str,
    expires_us: int,
    secret: bytes,
    machine_key: bytes,
    addresses: tuple[str, ...],
) -> None:
    """Raises ``Forbidden``. The machine that used a ticket may show it again, to resume."""
    store = tx.store
    invited = store.alive(guid)
    if invited is not None and invited.class_id != store.ids["computer"]:
        invited = None
    if invited is not None and machine_key in read_machine(store, invited).keys:
        return
    if invited is None or not hmac.compare_digest(secret, _secret(store, key, invited, expires_us)):
        raise Forbidden("the ticket has been used or withdrawn, or another node issued it")
    if tx.at_us >= expires_us:
        raise Forbidden("the ticket has expired")
    put_values(tx, invited, "networkAddress", [Value(address) for address in addresses])
    put_values(tx, invited, "machineKey", [Value(format_key(machine_key))])


def check_retirable(store: Store, machine: Entry) -> None:
    if machine.class_id != store.ids["computer"]:
        raise BadRequest(f"{machine.name!r} is not a computer")
    if machine.id == store.state.machine_id:
        raise BadRequest("a node cannot retire itself; ask another node of the domain")


def retire(tx: Transaction, machine: Entry) -> None:
    """The keys go first, so that restoring the tombstone does not let the machine back in."""
    put_values(tx, machine, "machineKey", [])
    delete(tx, machine)


def _secret(store: Store, key: KeyPair, invited: Entry, expires_us: int) -> bytes:
    atoms = [*invited.slots(store.ids["machineKey"]).values()]
    if (existence := invited.structural(EXISTENCE)).version > 1:
        atoms.append(existence)  # a delete withdrew the earlier tickets, and a restore revives none
    last_keyed = max((atom.local_usn for atom in atoms), default=0)
    claim = b"GIP ticket" + invited.id.encode() + struct.pack(">QQ", expires_us, last_keyed)
    return hmac.digest(key.private, claim, "sha256")
