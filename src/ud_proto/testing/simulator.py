"""A fleet under random load and random faults, all from one seed."""

from collections import Counter
from collections.abc import Callable
from typing import Final, Protocol

from ud_proto.testing.access_run import AccessRun, CloneRun, MemoryRevertRun
from ud_proto.testing.directory_run import DirectoryRun
from ud_proto.testing.large_values_run import LargeValuesRun
from ud_proto.testing.membership_run import MembershipRun

Trace = Callable[[str], None]


class Run(Protocol):
    default_steps: int

    def __init__(self, seed: int, trace: Trace) -> None: ...

    def play(self, steps: int) -> Counter[str]: ...


KINDS: Final[dict[str, type[Run]]] = {
    "directory": DirectoryRun,
    "access": AccessRun,
    "memory": MemoryRevertRun,
    "clone": CloneRun,
    "membership": MembershipRun,
    "large": LargeValuesRun,
}
# Seeds take the kinds in this turn, so any twenty in a row cover them all.
_TURNS: Final = (
    *("directory", "access", "membership", "access", "memory", "access", "clone", "membership") * 2,
    *("access", "large", "access", "memory"),
)


class SimulationFailed(AssertionError):
    """``__cause__`` is the violation, or whatever a node raised."""


def simulate(
    seed: int, steps: int | None = None, trace: Trace | None = None, kind: str | None = None
) -> Counter[str]:
    """Run one seed, and count what happened in it. Raises SimulationFailed.

    ``kind`` is one of ``KINDS``. Without it, the seed decides.
    """
    kind = kind or _TURNS[seed % len(_TURNS)]
    steps = steps or KINDS[kind].default_steps
    try:
        events = KINDS[kind](seed, trace or (lambda line: None)).play(steps)
    except Exception as error:
        replay = f"ud simulate --seed {seed} --kind {kind} --steps {steps} --trace"
        raise SimulationFailed(f"seed {seed} failed: {error!r}\nReplay it: {replay}") from error
    return events + Counter({f"{kind} runs": 1})
