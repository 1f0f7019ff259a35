"""Random requests, over few enough names and values that nodes keep colliding."""

from collections.abc import Callable
from itertools import count
from random import Random
from typing import Any, Final, NamedTuple

from ud_proto.naming import derived_guid
from ud_proto.store.entry import Entry, Stage
from ud_proto.store.store import Store

_NAMES: Final = ("Kit", "KIT", "Lab", "Straße", "STRASSE", "Ops")
_CLASSES: Final = ("user", "user", "group", "group", "organizationalUnit", "organizationalUnit")
_DAYS: Final = 86_400


class Operation(NamedTuple):
    method: str
    target: str
    body: Any = None


def _values(*texts: str) -> list[dict[str, Any]]:
    return [{"value": text} for text in texts]


class Workload:
    def __init__(self, random: Random) -> None:
        self._random = random
        self._serial = count()
        self._store: Store
        # How often every node picks the same object, whose history then gets deep.
        self._focus = random.choice((0, 0.5, 0.9))
        # Each run has a mix of its own, since rare faults hide behind common operations.
        self._makers: dict[Callable[[], Operation | None], float] = {
            maker: weight * random.choice((0, 1, 1, 1, 3))
            for maker, weight in (
                (self._put, 6),
                (self._edit_set, 4),
                (self._edit_members, 5),
                (self._set_reference, 2),
                (self._set_credentials, 2),
                (self._move, 5),
                (self._delete, 4),
                (self._restore, 6),
                (self._shred, 1),
                (self._create_chosen, 1),
                (self._batch, 1),
                (self._define, 4),
                (self._use_definition, 3),
                (self._turn_knob, 0.3),
            )
        } | {self._create: 5}

    def next_operation(self, store: Store) -> Operation:
        """Most are valid on this store. Those that are not must be refused without a trace."""
        self._store = store
        while True:
            (maker,) = self._random.choices(list(self._makers), list(self._makers.values()))
            if operation := maker():
                return operation

    def rival_edits(self, store: Store) -> list[Operation]:
        """Two values for one attribute of one object, or none if there is no object yet."""
        self._store = store
        guid = self._pick_id("user", "group")
        return list(filter(None, (self._write(guid, "displayName", self._token()) for _ in "ab")))

    def _token(self) -> str:
        """Text that no other write has, so that it can be looked for on disks and in journals."""
        return f"~{next(self._serial):05}~"  # a shorter one turns up by chance in a checksum

    def _pick(self, *classes: str, stage: Stage | None = Stage.ALIVE) -> Entry | None:
        store = self._store
        wanted = {store.ids[name] for name in classes}
        found = [
            entry
            for entry in store.entries.values()
            if not entry.system
            and stage in (None, entry.stage)
            and (not wanted or entry.class_id in wanted)
        ]
        if found and self._random.random() < self._focus:
            return min(found, key=lambda entry: entry.id)
        return self._random.choice(found) if found else None

    def _pick_id(self, *classes: str) -> str | None:
        entry = self._pick(*classes)
        return entry.id if entry else None

    def _parent(self) -> str:
        chosen = self._random.random() < 0.6 and self._pick_id("organizationalUnit", "group")
        return chosen or self._store.state.domain_id

    def _name(self) -> str:
        return self._token() if self._random.random() < 0.2 else self._random.choice(_NAMES)

    def _new_object(self) -> dict[str, Any]:
        attributes = {"displayName": _values(self._token()), "description": _values("a")}
        class_ = self._random.choice(_CLASSES)
        return {"name": self._name(), "class": class_, "attributes": attributes}

    def _create(self) -> Operation:
        return Operation("POST", f"objects/{self._parent()}/children", self._new_object())

    def _create_chosen(self) -> Operation:
        guid = derived_guid(self._store.state.domain_id, f"chosen {self._random.randrange(2)}")
        class_ = "group" if self._random.random() < 0.85 else "user"
        create = self._new_object() | {"id": guid, "class": class_, "parent": self._parent()}
        return Operation("POST", "batch", {"operations": [create | {"op": "create"}]})

    def _batch(self) -> Operation | None:
        if (guid := self._pick_id()) is None:
            return None
        operations = [
            {"op": "put", "id": guid, "attribute": "displayName", "values": _values(self._token())},
            {"op": "create", "parent": guid, **self._new_object()},
            {"op": "move", "id": guid, "name": self._name()},
            {"op": "delete", "id": guid},
        ]
        return Operation("POST", "batch", {"operations": self._random.choices(operations, k=3)})

    def _write(self, guid: str | None, name: str, *texts: str | None) -> Operation | None:
        body = {"values": _values(*filter(None, texts))}
        return Operation("PUT", f"objects/{guid}/attributes/{name}", body) if guid else None

    def _put(self) -> Operation | None:
        text = self._random.choice((None, "same", self._token(), self._token(), self._token()))
        return self._write(self._pick_id("user", "group"), "displayName", text)

    def _edit(self, guid: str | None, name: str, value: dict[str, Any]) -> Operation | None:
        body = {"add": [value]} if self._random.random() < 0.6 else {"remove": [value["value"]]}
        return Operation("PATCH", f"objects/{guid}/attributes/{name}", body) if guid else None

    def _edit_set(self) -> Operation | None:
        text = self._random.choice(("a", "A", "b", self._token()))
        return self._edit(self._pick_id("user", "group"), "description", {"value": text})

    def _edit_members(self) -> Operation | None:
        if (member := self._pick_id("user", "group")) is None:
            return None
        value: dict[str, Any] = {"value": member}
        if self._random.random() < 0.3:
            value["meta"] = {"expiry": [f"{self._random.randrange(2040, 2043)}-01-01T00:00:00Z"]}
        name = self._random.choice(("member", "member", "member", "Std-readers"))
        return self._edit(self._pick_id("group"), name, value)

    def _set_reference(self) -> Operation | None:
        return self._write(self._pick_id("user"), "Std-manager", self._pick_id("user"))

    def _set_credentials(self) -> Operation | None:
        user = self._pick_id("user")
        if user and self._random.random() < 0.25:
            ending, body = self._random.choice((("keys", {"scope": "read"}), ("posix", None)))
            return Operation("POST", f"objects/{user}/{ending}", body)
        name, text = self._random.choice(
            (
                ("Std-password", "{SHA}" + f"{next(self._serial):026}A="),
                ("Std-disabled", self._random.choice(("true", "false"))),
                ("Std-uid", self._random.choice(("kit", "ola"))),
            )
        )
        return self._write(user, name, text)

    def _move(self) -> Operation | None:
        if (
            guid := self._pick_id("organizationalUnit", "group", "user", "schemaNamespace")
        ) is None:
            return None
        name, parent = {"name": self._name()}, {"parent": self._parent()}
        body = self._random.choice((name, parent, parent, name | parent))
        return Operation("PATCH", f"objects/{guid}", body)

    def _delete(self) -> Operation | None:
        guid = self._pick_id()
        return Operation("DELETE", f"objects/{guid}") if guid else None

    def _restore(self) -> Operation | None:
        entry = self._pick(stage=Stage.DELETED)
        subtree = self._random.choice(("true", "false"))
        return Operation("POST", f"objects/{entry.id}/restore?subtree={subtree}") if entry else None

    def _shred(self) -> Operation | None:
        entry = self._pick(stage=None)
        return Operation("POST", f"objects/{entry.id}/shred") if entry else None

    def _define(self) -> Operation:
        random, ids = self._random, self._store.ids
        parent, attribute, facet = map(
            self._pick_id, ("schemaNamespace", "attributeDefinition", "facetDefinition")
        )
        shape: dict[str, str]
        if parent is None or random.random() < 0.1:
            body = {"name": random.choice(("Acme", "ACME", "Zed")), "class": "schemaNamespace"}
            return Operation("POST", f"objects/{ids['/Configuration/Schema']}/children", body)
        if attribute is None or random.random() < 0.2:
            name, class_ = random.choice(("tint", "TINT", "hue")), "attributeDefinition"
            syntax, single = (
                random.choice(("string", "reference")),
                random.choice(("true", "false")),
            )
            shape = {"syntax": syntax, "singleValued": single, "matching": "exact"}
        elif facet is None or random.random() < 0.2:
            name, class_ = random.choice(("tinted", "hued")), "facetDefinition"
            shape = {"attributes": attribute}
        elif random.random() < 0.5:
            name, class_ = random.choice(("onUsers", "alsoOnUsers")), "classExtension"
            shape = {"targetClass": ids["user"], "facets": facet}
        else:
            name, class_, shape = "gadget", "classDefinition", {"dnPrefix": "CN", "facets": facet}
        attributes = {key: _values(text) for key, text in shape.items()}
        body = {"name": name, "class": class_, "attributes": attributes}  # type: ignore[dict-item]
        return Operation("POST", f"objects/{parent}/children", body)

    def _use_definition(self) -> Operation | None:
        schema, user = self._store.schema, self._pick_id("user")
        guid = self._pick_id("attributeDefinition", "facetDefinition", "classDefinition")
        if guid in schema.facets:
            return self._edit(user, "attachedFacets", {"value": guid})
        if guid in schema.classes:
            body = {"name": self._name(), "class": schema.classes[guid].name}
            return Operation("POST", f"objects/{self._parent()}/children", body)
        if guid in schema.attributes:
            definition = schema.attributes[guid]
            text = self._pick_id() if definition.is_reference else self._token()
            return self._write(user, definition.name, text)
        return None

    def _turn_knob(self) -> Operation | None:
        name, days = self._random.choice(
            (("timeUntilShred", (10, 45)), ("maxTimeApart", (90, 200)))
        )
        seconds = str(self._random.choice(days) * _DAYS)
        return self._write(self._store.ids["/Configuration"], name, seconds)
