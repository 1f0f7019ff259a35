"""Groups whose members are the entries that a search finds (``groupOfURLs``).

Only LDAP shows such members, and the search runs with the reader's own rights. They gain no right
in this directory, so that nobody can climb by editing an attribute that a filter reads.
"""

from collections.abc import Mapping, Sequence

from ud_proto.merge import Atom
from ud_proto.schema.standard import MEMBER_URL
from ud_proto.search.fields import Test
from ud_proto.search.read_view import ReadView
from ud_proto.store.entry import Entry, Stage
from ud_proto.store.store import Store


class GroupTests:
    """Groups' searches as tests of one entry. Like any plan, they serve one reader's request."""

    def __init__(self, view: ReadView) -> None:
        # It expands no group, so that none can depend on itself.
        self.view = ReadView(view.store, view.viewer, view.now_us)
        self.by_group: dict[str, tuple[int, list[Test]]] = {}  # with the group's USN then
        self.terms = 0
        self.is_complete = False


class DynamicGroups:
    """By GUID, ``groups`` has the live ones, and ``former`` those deleted or left with no URL."""

    def __init__(self, store: Store) -> None:
        self._url_id, self._group_id = store.ids[MEMBER_URL], store.ids["group"]
        self._needle = self._url_id.encode()
        self.groups: dict[str, Entry] = {}
        self.former: dict[str, Entry] = {}
        for group in store.instances.get(self._group_id, {}).values():
            self._observe(group, (), ())
        store.observers.append(self._observe)

    def _observe(self, entry: Entry, removed: Sequence[Atom], added: Sequence[Atom]) -> None:
        if entry.class_id == self._group_id and (
            entry.id in self.groups or entry.may_hold(self._url_id, self._needle)
        ):
            if entry.stage is Stage.ALIVE and entry.values(self._url_id):
                self.groups[entry.id] = entry
                self.former.pop(entry.id, None)
            elif self.groups.pop(entry.id, None) or entry.slots(self._url_id):
                self.former[entry.id] = entry


def expanded_groups(view: ReadView) -> Mapping[str, Entry]:
    """The dynamic groups whose searches this view runs."""
    return view.store.derived(DynamicGroups).groups if view.expands_groups else {}
