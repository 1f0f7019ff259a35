"""The sign-in rules that a source sets on the domain, and takes back when its file drops them."""

from collections.abc import Iterator

from ud_client.transfer.desired_state import DesiredEntry
from ud_client.transfer.options import Options
from ud_client.transfer.source import GivenRule, Source
from ud_client.transfer.writes import Edit
from ud_proto.schema.sign_in import RULES


def settle_domain_rules(top: DesiredEntry, source: Source, options: Options) -> Iterator[Edit]:
    """Notes in the source what this file sets, and gives a sync's edits for what it has dropped.

    Such a rule goes back to what it was before the source set it, unless an admin has changed it.
    """
    assert top.entry.held
    for name in (rule.name for rule in RULES.values()):
        held, given = top.entry.held.attributes.get(name, []), top.values.get(name)
        noted = source.rules.get(name)
        is_sources = noted is not None and noted.given == held
        if given and given != held and (options.replaces or not held):
            source.rules[name] = GivenRule(given, noted.before if noted and is_sources else held)
        elif noted and not given and options.sync:
            del source.rules[name]
            if is_sources and noted.before != held:
                yield Edit(top.entry, 0, name, noted.before, held, {})
