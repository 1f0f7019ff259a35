"""A peer that imports nothing of this project. It joins, creates a user, and lists them all.

    ud invite small
    python examples/small_peer TICKET Zoe zoe@example.org
    ud retire small

It keeps no key, so each run needs a new ticket. It needs aioquic, cryptography, zstandard, and
msgspec for MessagePack.
"""

import sys
from contextlib import closing

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from gip import Link, join, read_ticket
from replica import Replica


def main(ticket_text, name, email):
    ticket = read_ticket(ticket_text)
    with closing(Link(ticket.addresses[0])) as link:
        replica = Replica(join(link, ticket, X25519PrivateKey.generate()), ticket.root)
        replica.sync()
        replica.create_user(name, email)
        theirs = replica.sync()
    for user, addresses in sorted(replica.users()):
        print(user, *addresses)
    print(f"our digest {replica.digest()}, theirs {theirs}")


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
