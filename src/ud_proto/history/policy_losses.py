"""Which accounts an undo would take from under a group's or the domain's sign-in rules."""

from collections.abc import Callable, Iterable
from functools import cache

from ud_proto.access.effective_grants import effective_grants
from ud_proto.access.sign_in_policy import rules_on
from ud_proto.history.events import Edit
from ud_proto.merge import EXISTENCE
from ud_proto.schema.sign_in import RULES
from ud_proto.store.entry import Entry
from ud_proto.store.store import Store


def policy_loss_test(
    store: Store, edits_of: Callable[[str], Iterable[Edit]]
) -> Callable[[Entry], bool]:
    """It errs towards True, as for an account that reaches a group in two ways."""
    member = store.ids["member"]
    of_all_members = {EXISTENCE, *(store.ids[row.name] for row in RULES.values())}

    @cache
    def affected(group: str) -> set[str | None]:
        """The members that the edits concern, and the group itself if they concern all."""
        edits = [edit.new for edit in edits_of(group)]
        keys = {new.key for new in edits if new.attribute == member}
        return keys | {group for new in edits if new.attribute in of_all_members}

    def loses_a_policy(account: Entry) -> bool:
        if (root := store.state.domain_id) in affected(root):
            return True
        held = effective_grants(store, [account.id], 0)
        for group in filter(None, map(store.alive, held.reached_from)):
            step = group.id if rules_on(store, group) else account.id
            while below := held.reached_from.get(step):
                if not affected(step).isdisjoint((step, below)):
                    return True
                step = below
        return False

    return loses_a_policy
