"""A node's folder, in memory, holding the bytes that the daemon would write."""

from attrs import frozen

from ud_proto.store.store import Store
from ud_proto.wal import load_snapshot, log_header, replay_log, snapshot_pieces


@frozen
class Disk:
    """One generation. It never changes, so keeping one is taking an image of the folder."""

    generation: int
    snapshot: bytes
    log: bytes

    @classmethod
    def holding(cls, store: Store, generation: int = 1) -> "Disk":
        return cls(generation, b"".join(snapshot_pieces(store, generation)), log_header(generation))

    def appended(self, data: bytes) -> "Disk":
        return Disk(self.generation, self.snapshot, self.log + data)

    def recover(self) -> tuple[Store, "Disk"]:
        """Load it as a boot does. The disk comes back with any torn tail cut off."""
        store = load_snapshot(self.snapshot, self.generation)
        replayed = replay_log(store, self.log, self.generation, newest=True)
        return store, Disk(self.generation, self.snapshot, self.log[: replayed.sound_bytes])

    def compacted(self) -> "Disk":
        return Disk.holding(self.recover()[0], self.generation + 1)

    def __contains__(self, text: str) -> bool:
        return text.encode() in self.snapshot or text.encode() in self.log
