"""Faults to plant in the product, one at a time, with the checks that may catch each."""

from functools import partial

from attrs import evolve

from ud_proto.directory import attributes, deletion, transaction
from ud_proto.directory.node import Node
from ud_proto.gip import inquiry, member, watchdog
from ud_proto.gip.rotation import Rotation
from ud_proto.merge import sizes
from ud_proto.replication import discards, intake, puller, rollback, session, wording
from ud_proto.replication.context import Context
from ud_proto.replication.discards import Discards
from ud_proto.schema.builtin import RevokedBy
from ud_proto.store import tree
from ud_proto.store.ageing import Ageing
from ud_proto.store.journal import Journal
from ud_proto.store.store import Store
from ud_proto.testing import access_run
from ud_proto.testing.access_run import AccessRun
from ud_proto.testing.link import End

FAULTS = {}


def caught_by(*checks, kind="directory", first_seed=0):
    """``first_seed`` only saves time: the search for a seed that meets the fault starts there."""

    def register(plant):
        FAULTS[plant.__name__] = plant, checks, kind, first_seed
        return plant

    return register


@caught_by("convergence", "lost write", first_seed=3)
def no_origin_tiebreak(patch):
    whole = intake.supersedes

    def supersedes(new, held):
        return whole(new, held) or (new.origin != held.origin and new.stamp[:3] == held.stamp[:3])

    patch.setattr(intake, "supersedes", supersedes)


@caught_by("convergence", "lost write")
def vector_grown_mid_stream(patch):
    def apply_chunk(tx, peer, chunk, repairs):
        return puller.apply_chunk(tx, evolve(peer, head=chunk.up_to_usn), chunk, repairs)

    patch.setattr(session, "apply_chunk", apply_chunk)
    patch.setattr(session, "never_had", lambda *arguments: ())  # or it would pass for a fork


@caught_by("false rollback", "lost write", "convergence")
def claim_before_durable(patch):
    patch.setattr(End, "take", lambda end: end._queue.popleft()[1] if end._queue else None)


@caught_by("shred", "convergence", first_seed=3)
def latch_ignored(patch):
    patch.setattr(intake.Intake, "_erase", lambda self, entry, guid, atoms, packed: atoms)


@caught_by("convergence", first_seed=9)
def restore_not_certified_again(patch):
    patch.setattr(intake.Intake, "_to_certify", lambda *arguments: {})
    patch.setattr(session, "never_had", lambda *arguments: ())  # or it would pass for a fork


@caught_by("convergence", "lingering")
def stale_node_accepted(patch):
    patch.setattr(session, "has_missed_deletions", lambda peer, state: False)


@caught_by("lost write")
def conflict_not_journalled(patch):
    patch.setattr(Discards, "_conflict", lambda *arguments: None)


@caught_by("early erasure", first_seed=2)
def age_by_wall_clock_alone(patch):
    patch.setattr(Ageing, "age_us", lambda self, atom: self._wall_us - atom.at_us)


@caught_by("convergence", "lost write", "false rollback")
def invocation_kept_across_boots(patch):
    mint = Node.mint_invocation

    def mint_invocation(node, now):
        if not node.log_position and node.store.state.lineage:
            return
        mint(node, now)

    patch.setattr(Node, "mint_invocation", mint_invocation)


@caught_by("shred", first_seed=5)
def journal_survives_a_shred(patch):
    patch.setattr(Journal, "erase", lambda journal, guid: None)


@caught_by("shred", first_seed=3)
def erasure_debt_not_noted(patch):
    forgetful = property(lambda store: 0, lambda store, count: None)
    patch.setattr(Store, "erasures", forgetful, raising=False)


@caught_by("secret")
def secrets_journalled(patch):
    patch.setattr(wording, "is_secret", lambda store, atom: False)


@caught_by("convergence")
def name_goes_to_the_lowest_guid(patch):
    patch.setattr(tree, "_claim", lambda entry: (0, "", entry.id))


def plant_in_is_revocation(patch, ignored):
    whole = transaction.is_revocation
    patch.setattr(
        transaction, "is_revocation", lambda rule, *rest: rule is not ignored and whole(rule, *rest)
    )
    # Or the missing repeats would give it away before the law could.
    patch.setattr(AccessRun, "_check_recorded", lambda *arguments: None)


for rule in (each for each in RevokedBy if each is not RevokedBy.FALSE):
    plant = partial(plant_in_is_revocation, ignored=rule)
    checks = "law", "silent defeat"
    FAULTS[f"revocation_by_{rule.name.lower()}_is_an_ordinary_write"] = plant, checks, "access", 0


@caught_by("law", kind="access")
def delete_is_an_ordinary_write(patch):
    whole = transaction.Transaction.make_revocation

    def make_revocation(tx, atom):
        held = atom.revocation
        whole(tx, atom)
        if atom.is_structural:
            atom.revocation = held

    patch.setattr(transaction.Transaction, "make_revocation", make_revocation)


@caught_by("law", kind="access")
def revocations_are_counted_and_not_timed(patch):
    patch.setattr(transaction, "tick", lambda above, at_us: above + 1)


@caught_by("law", kind="access", first_seed=9)
def a_wrong_clock_leaves_later_writes_counting(patch):
    patch.setattr(transaction, "tick", lambda above, at_us: max(above + 1, at_us // 1000))


@caught_by("silent defeat", kind="access")
def lost_revocation_raises_no_alarm(patch):
    patch.setattr(discards, "loss_gives_access", lambda *arguments: False)


@caught_by("silent defeat", kind="access", first_seed=20)
def lost_shorter_expiry_raises_no_alarm(patch):
    patch.setattr(transaction, "shortens_expiry", lambda *arguments: False)


@caught_by("unrecorded revocation", kind="access")
def second_disable_is_dropped(patch):
    patch.setattr(attributes, "repeat_value", lambda *arguments, **options: None)


@caught_by("unrecorded revocation", kind="access")
def removal_of_what_has_not_arrived_is_dropped(patch):
    patch.setattr(attributes, "repeat_removals", lambda *arguments: [])


@caught_by("unrecorded revocation", kind="access")
def second_delete_is_dropped(patch):
    patch.setattr(deletion, "_delete_again", lambda tx, entry: None)


@caught_by("needless write", kind="access")
def second_enable_is_written(patch):
    def repeat_value(tx, definition, held, own):
        return tx.value_atom(definition, held.key, held.value, held.meta, held, own=own)

    patch.setattr(attributes, "repeat_value", repeat_value)


@caught_by("message size", kind="large")
def keys_of_removals_are_not_counted(patch):
    patch.setattr(transaction, "content_bytes", lambda atom: len(atom.value or ""))


@caught_by("message size", kind="large", first_seed=7)
def metadata_is_not_counted(patch):
    patch.setattr(sizes, "meta_bytes", lambda meta: 0)


@caught_by("convergence", "lost write", "law", kind="memory", first_seed=24)
def reverted_memory_goes_unnoticed(patch):
    patch.setattr(rollback, "proves_fork", lambda peer, state, told: False)
    patch.setattr(session, "never_had", lambda *arguments: ())
    patch.setattr(access_run, "recover_from_fork", lambda *arguments: None)


@caught_by("unnoticed clone", kind="clone")
def clone_goes_unnoticed(patch):
    patch.setattr(Context, "is_clone", lambda context, peer: False)


@caught_by("serving while out", kind="membership")
def retired_node_is_never_told(patch):
    patch.setattr(inquiry, "has_retired", lambda *question: False)


@caught_by("serving while out", kind="membership", first_seed=15)
def stale_node_carries_on(patch):
    patch.setattr(watchdog.Watchdog, "_is_the_stale_side", lambda self, refusers: False)


@caught_by("healthy node stopped", kind="membership")
def any_refusal_is_taken_for_retirement(patch):
    patch.setattr(inquiry, "has_retired", lambda *question: True)


@caught_by("healthy node stopped", kind="membership", first_seed=12)
def one_stale_peer_stops_the_rest(patch):
    patch.setattr(watchdog.Watchdog, "_is_the_stale_side", lambda self, refusers: True)


@caught_by("convergence", "healing", "serving while out", kind="membership", first_seed=21)
def old_key_endorses_no_successor(patch):
    patch.setattr(member.Member, "_handle_endorsed", lambda *arguments: None)


@caught_by("healing", kind="membership")
def rotation_never_ends(patch):
    patch.setattr(Rotation, "advance", lambda rotation: None)


@caught_by("silent defeat", kind="access", first_seed=24)
def equal_revocation_is_forgotten(patch):
    patch.setattr(discards, "absorbing", lambda atom, writes: atom)
