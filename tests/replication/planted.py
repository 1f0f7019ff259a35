"""Faults to plant in the product, one at a time, with the checks that may catch each."""

from attrs import evolve

from ud_proto.directory.node import Node
from ud_proto.replication import intake, puller, session, wording
from ud_proto.replication.discards import Discards
from ud_proto.store import tree
from ud_proto.store.ageing import Ageing
from ud_proto.store.journal import Journal
from ud_proto.store.store import Store
from ud_proto.testing.link import End

FAULTS = {}


def caught_by(*checks):
    def register(plant):
        FAULTS[plant.__name__] = plant, checks
        return plant

    return register


@caught_by("convergence", "lost write")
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


@caught_by("false rollback", "lost write", "convergence")
def claim_before_durable(patch):
    patch.setattr(End, "take", lambda end: end._queue.popleft()[1] if end._queue else None)


@caught_by("shred", "convergence")
def latch_ignored(patch):
    patch.setattr(intake.Intake, "_erase", lambda self, entry, guid, atoms, packed: atoms)


@caught_by("convergence")
def restore_not_certified_again(patch):
    patch.setattr(intake.Intake, "_to_certify", lambda *arguments: {})


@caught_by("convergence", "lingering")
def stale_node_accepted(patch):
    patch.setattr(session, "has_missed_deletions", lambda peer, state: False)


@caught_by("lost write")
def conflict_not_journalled(patch):
    patch.setattr(Discards, "_conflict", lambda *arguments: None)


@caught_by("early erasure")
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


@caught_by("shred")
def journal_survives_a_shred(patch):
    patch.setattr(Journal, "erase", lambda journal, guid: None)


@caught_by("shred")
def erasure_debt_not_noted(patch):
    forgetful = property(lambda store: 0, lambda store, count: None)
    patch.setattr(Store, "erasures", forgetful, raising=False)


@caught_by("secret")
def secrets_journalled(patch):
    patch.setattr(wording, "is_secret", lambda store, atom: False)


@caught_by("convergence")
def name_goes_to_the_lowest_guid(patch):
    patch.setattr(tree, "_claim", lambda entry: (0, "", entry.id))
