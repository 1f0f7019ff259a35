"""The walks through nested groups that one search needs: each made once, and in slices."""

from collections.abc import Callable, Iterable
from typing import Final

from ud_proto.errors import TooLarge
from ud_proto.search.groups import direct_groups, direct_subgroups
from ud_proto.search.read_view import ReadView
from ud_proto.steps import PAUSE, Steps
from ud_proto.store.entry import Entry

# The groups that all of a filter's walks may reach, beyond once through the domain's. It bounds
# their memory, at some megabytes.
MAX_GROUPS_REACHED: Final = 200_000
# In links followed. Some 3 ms.
_SLICE_LINKS: Final = 2000


class Reach:
    """The groups that a walk came to. ``member_count`` is about how many values they hold."""

    __slots__ = ("groups", "member_count")

    def __init__(self) -> None:
        self.groups: dict[str, Entry] = {}
        self.member_count = 0


class Nesting:
    """A planner asks for walks, which stay empty until ``walk`` has run. It then plans again."""

    __slots__ = ("_reaches", "_room", "_view", "unwalked")

    def __init__(self, view: ReadView) -> None:
        self._view = view
        self._reaches: dict[tuple[str, bool], Reach] = {}
        self._room = MAX_GROUPS_REACHED
        self.unwalked: list[tuple[Entry, bool, Reach]] = []

    def within(self, top: Entry) -> Reach:
        """A live group and every group within it. Their direct members are its effective ones."""
        return self._reach(top, downward=True)

    def holding(self, member: Entry) -> Reach:
        """Every group that holds the object. In a loop a group holds itself."""
        return self._reach(member, downward=False)

    def walk(self) -> Steps[None]:
        """Raises ``TooLarge``."""
        store, followed = self._view.store, 0
        groups, member = store.instances.get(store.ids["group"], {}), store.ids["member"]
        while self.unwalked:
            start, downward, reach = self.unwalked.pop()
            if downward and start.id not in groups:
                continue
            found, queue = reach.groups, [start]
            neighbours: Callable[..., Iterable[Entry]] = direct_groups
            if downward:
                found[start.id], neighbours = start, direct_subgroups
            for entry in queue:
                held = len(entry.references(member))
                reach.member_count += held
                for group in neighbours(store, entry.id, self._view.now_us):
                    followed += 1
                    if group.id not in found:
                        found[group.id] = group
                        queue.append(group)
                # Picking the groups from among the members is quicker than following a link.
                if (followed := followed + 1 + min(held, len(groups)) // 16) >= _SLICE_LINKS:
                    yield PAUSE
                    followed = 0
            self._room -= len(found)
            if self._room + len(groups) < 0:
                raise TooLarge(
                    f"the filter's in-chain terms reach over {MAX_GROUPS_REACHED:,} groups "
                    "between them: use fewer terms"
                )

    def _reach(self, start: Entry, downward: bool) -> Reach:
        if (reach := self._reaches.get((start.id, downward))) is None:
            reach = self._reaches[start.id, downward] = Reach()
            self.unwalked.append((start, downward, reach))
        return reach
