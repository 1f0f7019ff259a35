"""A simulated run that spends its time on one subject.

Founding, joining and comparing the built-in definitions would be most of its cost, and
``DirectoryRun`` covers those.
"""

from functools import cache

from ud_proto.testing import checks
from ud_proto.testing.directory_run import DirectoryRun
from ud_proto.testing.disk import Disk
from ud_proto.testing.fleet import Fleet


class ShortRun(DirectoryRun):
    """Its workload must make no shred, since nothing checks one."""

    _sizes: tuple[int, ...] = (2, 3, 3, 3, 4)

    def _assemble(self, seed: int, chunk_bytes: int) -> Fleet:
        disks = _joined_disks(self._random.choice(self._sizes))
        return Fleet(seed, max_chunk_bytes=chunk_bytes, disks=disks)

    def _check_healed(self) -> None:
        machines = self._fleet.machines
        checks.check_same_writes(self._history, machines)
        checks.check_accounted(self._history, machines)
        checks.check_journals(self._history)
        if self._random.random() < 0.25:
            checks.check_recoverable(self._random.choice(machines))


@cache
def _joined_disks(size: int) -> list[Disk]:
    fleet = Fleet(-1)
    for _ in range(size - 1):
        fleet.join()
    fleet.sync()
    return [Disk.holding(machine.store) for machine in fleet.machines]
