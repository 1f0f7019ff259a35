"""The groups that an account has lost while it was deleted or disabled, and their sign-in rules."""

from collections.abc import Collection

from ud_proto.access.effective_grants import lasts_until
from ud_proto.access.sign_in_policy import is_tightened_by, policy_of, rules_on
from ud_proto.merge import EXISTENCE
from ud_proto.schema.standard import PASSWORD
from ud_proto.store.entry import ALIVE, Entry, Stage
from ud_proto.store.store import Store


def former_groups(store: Store, account: Entry, since_us: int) -> list[str]:
    """Those that it reached by way of a membership removed, or a group deleted, since then.

    It may still reach them in another way.
    """
    member, group = store.ids["member"], store.ids["group"]
    queue = [(account.id, False)]
    seen = {*queue}
    for guid, is_cut_off in queue:
        for holder, atom in store.back_references.atoms_naming(guid):
            if atom.attribute != member or atom.key != guid or holder.class_id != group:
                continue
            if (lasts_until(store, atom) if atom.value else atom.at_us) < since_us:
                continue
            is_gone = holder.stage is not ALIVE
            if is_gone and not _was_deleted_since(holder, since_us):
                continue
            if (step := (holder.id, is_cut_off or is_gone or not atom.value)) not in seen:
                seen.add(step)
                queue.append(step)
    return [guid for guid, is_cut_off in queue if is_cut_off]


def escapes_rules_of(store: Store, account: Entry, groups: Collection[str], now_us: int) -> bool:
    """Whether it has a password, and these groups ask more of it than its own do."""
    if not groups or not account.value(store.ids[PASSWORD]):
        return False
    rules = (rules_on(store, group) for group in filter(None, map(store.entries.get, groups)))
    return is_tightened_by(policy_of(store, account, now_us), rules)


def _was_deleted_since(entry: Entry, since_us: int) -> bool:
    return entry.stage is Stage.DELETED and entry.structural(EXISTENCE).at_us >= since_us
