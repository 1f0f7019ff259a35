"""How stamps may move between two readings of an object."""

from attrs import Factory, define

from ud_client.conformance import replies
from ud_client.conformance.exchanges import Examiner
from ud_client.conformance.model.state import Object, Slot


@define
class _Reading:
    writes: dict[Slot | str, int]
    stamps: dict[Slot | str, replies.Stamp]
    usn_changed: int


@define
class StampWatch:
    examiner: Examiner
    invocation_id: str
    _last: dict[str, _Reading] = Factory(dict)

    def check(self, item: Object, shown: replies.Object, values: dict[Slot, replies.Stamp]) -> None:
        expect = self.examiner.expect
        stamps: dict[Slot | str, replies.Stamp] = {
            slot: stamp for slot, stamp in values.items() if slot not in item.erased
        }
        stamps |= {"existence": shown.existence, "placement": shown.placement}
        last = self._last.get(item.id)
        self._last[item.id] = _Reading(dict(item.writes), stamps, shown.usn_changed)
        any_revoked = False
        for atom, stamp in stamps.items():
            what = atom if isinstance(atom, str) else f"the value under the key {atom[1]!a:.80}"
            earlier = last.stamps.get(atom) if last else None
            # Such a write is recorded even if it changes nothing, which the model does not count.
            revoked = stamp.revocation > (earlier.revocation if earlier else 0)
            any_revoked |= revoked
            if last and earlier and last.writes.get(atom) == item.writes.get(atom) and not revoked:
                expect("stamp.unchanged", f"the stamp of {what}", _plain(stamp), _plain(earlier))
                continue
            if earlier:
                risen = stamp.version > earlier.version
                expect("stamp.version", f"whether the version of {what} rose", risen, True)
            if not stamp.revocation:
                writes = item.writes.get(atom)
                expect("stamp.steps", f"the version of {what}", stamp.version, writes)
            origins = stamp.origin, stamp.cert.invocation
            expect("stamp.origin", f"the origins of {what}", origins, (self.invocation_id,) * 2)
        if last and last.writes != item.writes:
            risen = shown.usn_changed > last.usn_changed
            expect("stamp.origin", "whether usnChanged rose", risen, True)
        elif last and not item.erased and not any_revoked:
            expect("stamp.no-op", "usnChanged", shown.usn_changed, last.usn_changed)


def _plain(stamp: replies.Stamp) -> tuple[int, str, str]:
    return stamp.version, stamp.at.isoformat(), stamp.origin
