"""A simulated run whose values and metadata are large enough to strain a message."""

from collections.abc import Callable
from typing import Any, Final

import orjson
from msgspec import msgpack

from ud_proto.replication.messages import decode_message
from ud_proto.replication.sender import MAX_CHUNK_BYTES
from ud_proto.store.births import as_change
from ud_proto.testing import checks
from ud_proto.testing.machine import Machine
from ud_proto.testing.short_run import ShortRun
from ud_proto.testing.workload import Operation

_KIB: Final = 1024
# The manual promises a chunk of 256 KiB and then one row, which is 256 KiB and then one atom.
# That keeps a message within the wire's limit for the largest atom, and fails far sooner.
_BESIDE_ONE_ATOM_BYTES: Final = 2 * 256 * _KIB + 64 * _KIB
# Folding makes the key of the last three times as long as its value.
_FILLERS: Final = ("x", "x", "\u00e9", "\U0001f600", "\u0390")


class LargeValuesRun(ShortRun):
    default_steps = 25
    _sizes = (2, 3)

    def __init__(self, seed: int, trace: Callable[[str], None]) -> None:
        super().__init__(seed, trace)
        self._events[self._race] = 0
        self._value_bytes = self._random.choice((30, 60, 100)) * _KIB
        self._filler = self._random.choice(_FILLERS)
        self._with_metadata = self._random.random() < 0.4
        self._serial = 0
        self._fleet.on_message = self._check_size

    def _populate(self) -> None:
        """Defines a set whose values may carry text as metadata."""
        founder = self._fleet.founder

        def create(parent: str, name: str, class_: str, **attributes: str) -> str:
            values = {key: [{"value": text}] for key, text in attributes.items()}
            body = {"name": name, "class": class_, "attributes": values}
            response = founder.send("POST", f"objects/{parent}/children", body)
            return str(orjson.loads(response.body)["id"])

        ids = founder.store.ids
        space = create(ids["/Configuration/Schema"], "Big", "schemaNamespace")
        shape = {"syntax": "string", "singleValued": "false", "matching": "caseless"}
        text = create(space, "text", "attributeDefinition", **shape, legalMeta=ids["description"])
        facet = create(space, "wordy", "facetDefinition", attributes=text)
        self._holder = create(ids["/"], "holder", "user", attachedFacets=facet)

    def _make_request(self, machine: Machine) -> None:
        target = f"objects/{self._holder}/attributes/Big-text"
        holder = machine.store.entries.get(self._holder)
        if holder and holder.has_loose and self._random.random() < 0.4:
            self._request(machine, Operation("PUT", target, {"values": []}))
        elif self._serial * self._value_bytes < 1500 * _KIB:
            values = [self._value() for _ in range(self._random.choice((1, 8, 12)))]
            self._request(machine, Operation("PATCH", target, {"add": values}))

    def _value(self) -> dict[str, Any]:
        self._serial += 1
        text = self._filler * (self._value_bytes // len(self._filler.encode()))
        if self._with_metadata:
            return {"value": str(self._serial), "meta": {"description": [text]}}
        return {"value": f"{self._serial}{text}"}

    def _check_size(self, message: bytes) -> None:
        if (chunk := decode_message(message).chunk) and chunk.records:
            changes = map(as_change, chunk.records)
            sizes = [len(msgpack.encode(a)) for change in changes for a in change.atoms]
            self._counts["large message"] += sum(sizes) > MAX_CHUNK_BYTES
            if sum(sizes) - max(sizes) > _BESIDE_ONE_ATOM_BYTES:
                raise checks.Violation("message size", f"one holds {sum(sizes):,} bytes of atoms")
