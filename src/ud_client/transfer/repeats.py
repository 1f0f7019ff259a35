"""Writes that take away what is already gone on this node.

They change nothing there, so the report does not count them. They are sent because they must
beat an enable or an add that another node has yet to pass on.
"""

from collections.abc import Collection, Iterator

from attrs import define

from ud_client.calls import api_target, fetch
from ud_client.steps import Steps
from ud_client.transfer.catalogue import Catalogue
from ud_client.transfer.desired_state import DesiredEntry
from ud_client.transfer.links import Link
from ud_client.transfer.writes import Edit, edits
from ud_proto.api.payloads import AttributePayload
from ud_proto.schema.builtin import RevokedBy

_TIMES = (RevokedBy.EARLIER_TIME, RevokedBy.LATER_TIME)


@define
class RemoveAgain(Edit):
    """For a set that is replaced: removes each value that was removed before, unless ``kept``."""

    kept: Collection[Link]

    def look_up(self) -> Steps[None]:
        """Call before ``operation``, since a snapshot holds no absences."""
        url = api_target("objects", str(self.entry.guid), "attributes", self.attribute)
        absent = (yield from fetch(AttributePayload, "GET", url)).absent or ()
        kept = {link if isinstance(link, str) else link.guid for link in self.kept}
        self.remove = [gone.key for gone in absent if gone.key and gone.key not in kept]


def repeated_revocations(desired: DesiredEntry, catalogue: Catalogue) -> Iterator[Edit]:
    """For an entry that the directory holds."""
    entry = desired.entry
    assert entry.held
    for name in (*desired.values, *desired.links):
        definition = catalogue.definitions.get(name)
        if definition is None or (rule := definition.policy.revoked_by) is None:
            continue
        if definition.policy.secret:  # it cannot be read, and to replace it repeats the removal
            continue
        held = entry.held.attributes.get(name, [])
        wanted = desired.values.get(name) or desired.links.get(name, [])
        if rule is RevokedBy.REMOVAL:
            yield from _removals(desired, name, held, wanted)
        elif held and wanted == held and (rule in _TIMES or held == [rule.value]):
            yield Edit(entry, entry.line, name, held, (), {})


def _removals(
    desired: DesiredEntry, name: str, held: Collection[str], wanted: Collection[Link]
) -> Iterator[Edit]:
    entry = desired.entry
    changes = [(kind, texts) for kind, changed, texts in desired.changes if changed == name]
    if not changes:
        return
    deleted: list[Link] = [link for changed, link in desired.unlinked if changed == name]
    if name not in desired.links:
        deleted += [text for kind, texts in changes if kind == "delete" for text in texts]
    present = {*held, *wanted}
    unseen = [one for one in dict.fromkeys(deleted) if isinstance(one, str) and one not in present]
    yield from edits(entry, entry.line, name, (), unseen, {})
    if any(kind == "replace" or not texts for kind, texts in changes):
        yield RemoveAgain(entry, entry.line, name, (), (), {}, present)
