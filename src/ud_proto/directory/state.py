"""What a node knows about itself, apart from the objects. Stored whole in each snapshot."""

from msgspec import Struct

from ud_proto.directory.effects import Invocation


class NodeState(Struct, array_like=True):
    node_id: str
    domain_id: str  # the root's GUID
    machine_id: str  # this node's own computer object
    usn: int = 0
    # Monotonic running time summed over every boot. Ageing trusts it above the wall clock.
    running_us: int = 0
    lineage: list[Invocation] = []
    # By attribute, the highest version of a forgotten absence. New atoms start above it.
    floors: dict[str, int] = {}
    # The highest local USN of anything purged or forgotten.
    purge_horizon: int = 0

    @property
    def invocation_id(self) -> str:
        return self.lineage[-1].id
