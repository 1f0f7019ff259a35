"""How stamps may move between two readings of an object."""

from collections.abc import Container

from attrs import Factory, define

from ud_client.conformance import replies
from ud_client.conformance.exchanges import Examiner
from ud_client.conformance.model.state import Object, Slot


@define
class _Reading:
    writes: dict[Slot | str, int]
    revocations: dict[Slot | str, int]
    stamps: dict[Slot | str, replies.Stamp]
    usn_changed: int


@define
class StampWatch:
    examiner: Examiner
    invocation_id: str
    clocked: Container[str]  # the attributes whose versions follow the clock
    has_purged: bool  # then an empty slot starts above whatever it may once have held
    _last: dict[str, _Reading] = Factory(dict)

    def check(self, item: Object, shown: replies.Object, values: dict[Slot, replies.Stamp]) -> None:
        expect = self.examiner.expect
        stamps: dict[Slot | str, replies.Stamp] = {
            slot: stamp for slot, stamp in values.items() if slot not in item.erased
        }
        stamps |= {"existence": shown.existence, "placement": shown.placement}
        last = self._last.get(item.id)
        self._last[item.id] = _Reading(
            dict(item.writes), dict(item.revocations), stamps, shown.usn_changed
        )
        for atom, stamp in stamps.items():
            what = atom if isinstance(atom, str) else f"the value under the key {atom[1]!a:.80}"
            earlier = last.stamps.get(atom) if last else None
            before = earlier.revocation if earlier else 0
            if item.revocations.get(atom) != (last.revocations.get(atom) if last else None):
                risen = stamp.revocation > before
                expect("revocation.raised", f"whether the revocation of {what} rose", risen, True)
            elif (before or stamp.revocation) and (earlier or not self.has_purged):
                expect("revocation.copied", f"the revocation of {what}", stamp.revocation, before)
            if last and earlier and last.writes.get(atom) == item.writes.get(atom):
                expect("stamp.unchanged", f"the stamp of {what}", _plain(stamp), _plain(earlier))
                continue
            if earlier:
                risen = stamp.version > earlier.version
                expect("stamp.version", f"whether the version of {what} rose", risen, True)
            if atom[0] not in self.clocked and (earlier or not self.has_purged):
                start = earlier.version - last.writes.get(atom, 0) if last and earlier else 0
                version = start + item.writes.get(atom, 0)
                expect("stamp.steps", f"the version of {what}", stamp.version, version)
            origins = stamp.origin, stamp.cert.invocation
            expect("stamp.origin", f"the origins of {what}", origins, (self.invocation_id,) * 2)
        if last and last.writes != item.writes:
            risen = shown.usn_changed > last.usn_changed
            expect("stamp.origin", "whether usnChanged rose", risen, True)
        elif last and not item.erased:
            expect("stamp.no-op", "usnChanged", shown.usn_changed, last.usn_changed)


def _plain(stamp: replies.Stamp) -> tuple[int, str, str]:
    return stamp.version, stamp.at.isoformat(), stamp.origin
