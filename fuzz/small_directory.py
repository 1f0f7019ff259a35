"""A directory for targets that need something to search and change."""

from random import Random

from ud_proto.auth.passwords import write_password
from ud_proto.clock import Now
from ud_proto.directory.attributes import put_values
from ud_proto.directory.birth import create_domain, first_store
from ud_proto.directory.creation import create
from ud_proto.directory.lookup import root
from ud_proto.directory.node import Node
from ud_proto.directory.values import Value

NOW = Now(1_800_000_000_000_000, 1)


def small_directory() -> Node:
    """``/Lab/kit`` is in ``/team``, which is an admin of the root."""
    entropy = Random(0).randbytes
    node = Node(first_store(entropy), NOW, entropy)
    create_domain(node, NOW, machine_name="dc1")
    values = {"Std-uid": "kit", "Std-uidNumber": "7", "surname": "Straße", "email": "k@x"}
    with node.transaction(NOW) as tx:
        top = root(tx.store)
        lab = create(tx, top, "Lab", "organizationalUnit")
        kit = create(tx, lab, "kit", "user", {name: [Value(text)] for name, text in values.items()})
        write_password(tx, kit, "{SHA}" + "A" * 27 + "=")
        team = create(tx, top, "team", "group", {"member": [Value(kit.id)]})
        put_values(tx, top, "Std-admins", [Value(team.id)])
    return node
