"""Two replicas in memory take conflicting writes while apart, and then agree."""

from itertools import count
from random import Random

import ud_proto as ud

# The core reads no clock and draws no randomness, so this prints the same on every run.
entropy = Random(0).randbytes
ticks = count(step=1_000)


def now() -> ud.Now:
    tick = next(ticks)
    return ud.Now(wall_us=1_800_000_000_000_000 + tick, monotonic_us=tick)


def main() -> None:
    a = ud.new_domain(now(), entropy)
    b = ud.new_replica(a.domain_id, now(), entropy)
    at_a = ud.Replicator(a, now()).open(b.machine_id, now())
    at_b = ud.Replicator(b, now()).open(a.machine_id, now())

    def carry(sender: ud.Session, receiver: ud.Session) -> bool:
        if message := sender.poll_message(now()):
            receiver.handle_message(message, now())
        return message is not None

    def sync() -> None:
        while carry(at_a, at_b) | carry(at_b, at_a):
            pass

    with a.transaction(now()) as tx:
        ud.create(tx, ud.find(a, "/"), "Kit", "user")
    sync()

    # Neither node hears of the other's writes until the next sync.
    groups = []
    for node, surname, email, group in (
        (a, "Marlowe", "kit@a.example", "Staff"),
        (b, "Carson", "kit@b.example", "STAFF"),
    ):
        with node.transaction(now()) as tx:
            kit = ud.find(node, "/Kit")
            ud.put_values(tx, kit, "surname", [ud.Value(surname)])
            ud.edit_values(tx, kit, "email", add=[ud.Value(email)])
            groups.append(ud.create(tx, ud.find(node, "/"), group, "group").id)
    sync()

    for name, node in (("a", a), ("b", b)):
        print(name, "surname:", *ud.values_of(node, "/Kit", "surname"))  # The later write wins.
        print(name, "email:", *ud.values_of(node, "/Kit", "email"))  # Sets keep both.
        print(
            name, "groups:", *(ud.path_of(node, guid) for guid in groups)
        )  # The first claim wins.
    for entry in a.store.journal:  # The surname that lost is not lost silently.
        print("journal:", entry.kind, entry.detail)


if __name__ == "__main__":
    main()
