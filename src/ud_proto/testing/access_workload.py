"""Random requests that give and take away access, over so few accounts that nodes keep colliding.

Each says for itself whether it takes access away. That is worked out here from the manual's table,
and never from an attribute's policy, which is among the things being checked.
"""

from base64 import b64encode
from collections.abc import Callable
from itertools import count
from random import Random
from typing import Any, Final, NamedTuple

from ud_proto.merge import EXISTENCE, Slot
from ud_proto.schema.sign_in import ACCOUNT_STARTS, MUST_CHANGE_PASSWORD, PASSKEY, RECOVERY_CODE
from ud_proto.schema.standard import ACCOUNT_EXPIRES, API_KEY, DISABLED, PASSWORD, SSH_KEY
from ud_proto.store.entry import Entry, Stage
from ud_proto.store.hardening import is_digested
from ud_proto.store.store import Store
from ud_proto.testing.workload import Operation

CAST: Final = {"kit": "user", "ola": "user", "team": "group", "box": "computer"}

# No run lasts until then.
_DATES: Final = tuple(f"{year}-01-01T00:00:00Z" for year in range(2140, 2144))
_SSH_KEY: Final = "ssh-ed25519 " + b64encode(b"\0\0\0\x0bssh-ed25519\0\0\0 " + bytes(32)).decode()
_MACHINE_KEY: Final = "x25519:" + "ab" * 32
_WEEK_US: Final = 7 * 86_400 * 10**6
_GRANTS: Final = ("Std-readers", "Std-admins")


class Request(NamedTuple):
    operation: Operation
    guid: str
    revokes: tuple[Slot, ...] = ()  # the slots from which it takes access away
    # A refusal that is recorded all the same, since another node may have what this one lacks.
    recorded_status: int | None = None


class OwnPassword(NamedTuple):
    """An account changes its own. It is no request, since those hash for far too long."""

    guid: str
    hashed: str


class SecretEdit(NamedTuple):
    """A passkey or a recovery code comes or goes. A request would need a signature or a code."""

    guid: str
    attribute: str
    key: str
    value: str | None


Action = Request | OwnPassword | SecretEdit


class AccessWorkload:
    def __init__(self, random: Random, guids: dict[str, str]) -> None:
        self._random = random
        self._guids = guids
        self._serial = count()
        self._api_keys: dict[str, None] = {}
        self._store: Store
        self._users = random.choice((["kit"], ["kit", "ola"]))
        makers = self._all_makers()
        self._makers = random.sample(makers, random.choice((1, 2, 3, len(makers))))

    def _all_makers(self) -> list[Callable[[], Action | None]]:
        return [
            self._switch,
            self._set_date,
            self._edit_members,
            self._edit_members,
            self._edit_public_key,
            self._edit_api_keys,
            self._edit_second_factors,
            self._set_password,
            self._delete_or_restore,
        ]

    def next_request(self, store: Store, wall_us: int) -> Action | None:
        self._store, self._wall_us = store, wall_us
        if not all(guid in store.entries for guid in self._guids.values()):
            return None
        return self._random.choice(self._makers)()

    def _entry(self, *names: str) -> Entry:
        return self._store.entries[self._guids[self._random.choice(names or self._users)]]

    def _put(self, entry: Entry, name: str, text: str | None, revokes: bool) -> Request:
        body = {"values": [] if text is None else [{"value": text}]}
        operation = Operation("PUT", f"objects/{entry.id}/attributes/{name}", body)
        return Request(operation, entry.id, ((self._store.ids[name], None),) if revokes else ())

    def _switch(self) -> Request:
        name = self._random.choice((DISABLED, DISABLED, DISABLED, MUST_CHANGE_PASSWORD))
        text = self._random.choice(("true", "true", "false", None))
        return self._put(self._entry(), name, text, revokes=text == "true")

    def _set_date(self) -> Request:
        user, text = self._entry(), self._random.choice((None, *_DATES))
        name = self._random.choice((ACCOUNT_EXPIRES, ACCOUNT_EXPIRES, ACCOUNT_STARTS))
        held = user.value(self._store.ids[name])
        if text is None or held is None:
            return self._put(user, name, text, revokes=text is not None)
        gives_time = text > held if name == ACCOUNT_EXPIRES else text < held
        return self._put(user, name, text, revokes=not gives_time)

    def _set_password(self) -> Request | OwnPassword:
        user, roll = self._entry(), self._random.random()
        hashed = "{SHA}" + f"{next(self._serial):026}A="
        if roll < 0.6:
            return OwnPassword(user.id, hashed)
        again = user.value(self._store.ids[PASSWORD])
        return self._put(user, PASSWORD, self._random.choice((hashed, hashed, again, None)), True)

    def _edit_members(self) -> Request:
        name = self._random.choice(("member", "member", "member", "member", *_GRANTS))
        value: dict[str, Any] = {"value": self._entry().id}
        if self._random.random() < 0.5:
            value["meta"] = {"expiry": [self._random.choice(_DATES)]}
        return self._edit_set(self._entry("team"), name, value)

    def _edit_public_key(self) -> Request:
        if self._random.random() < 0.5:
            return self._edit_set(self._entry(), SSH_KEY, {"value": _SSH_KEY})
        return self._edit_set(self._entry("box"), "machineKey", {"value": _MACHINE_KEY})

    def _edit_set(self, entry: Entry, name: str, value: dict[str, Any]) -> Request:
        target, roll = f"objects/{entry.id}/attributes/{name}", self._random.random()
        definition = self._store.schema.attribute_named(name)
        key = definition.set_key(value["value"])
        if roll < 0.5:
            return Request(Operation("PATCH", target, {"add": [value]}), entry.id)
        if roll < 0.85:
            removal = Operation("PATCH", target, {"remove": [value["value"]]})
            return Request(removal, entry.id, ((definition.id, key),))
        kept = self._random.choice(([], [value]))
        others = [each for each in _keys(entry, definition.id) if not (kept and each == key)]
        replacement = Operation("PUT", target, {"values": kept})
        return Request(replacement, entry.id, tuple((definition.id, each) for each in others))

    def _edit_api_keys(self) -> Request:
        user, attribute = self._entry("kit"), self._store.ids[API_KEY]
        self._api_keys |= dict.fromkeys(filter(None, _keys(user, attribute)))
        if len(self._api_keys) < 2:
            return Request(Operation("POST", f"objects/{user.id}/keys", {"scope": "read"}), user.id)
        key = self._random.choice(list(self._api_keys))
        removal = Operation("DELETE", f"objects/{user.id}/keys/{key}")
        return Request(removal, user.id, ((attribute, key),), 404 if _is_alive(user) else None)

    def _edit_second_factors(self) -> SecretEdit:
        name, key = self._random.choice((PASSKEY, RECOVERY_CODE)), self._random.choice("ab")
        value = self._random.choice((None, f"{{SHA}}{next(self._serial)}"))
        return SecretEdit(self._entry("kit").id, name, key, value)

    def _delete_or_restore(self) -> Request | None:
        entry = self._entry(*self._users, "team", "box")
        if self._random.random() < (0.5 if _is_alive(entry) else 0.7):
            restore = Operation("POST", f"objects/{entry.id}/restore")
            return None if _is_alive(entry) else Request(restore, entry.id)
        deletion = Operation("DELETE", f"objects/{entry.id}")
        # A second delete is recorded while a restore could still come: for weeks, by any clock.
        is_recent = abs(self._wall_us - entry.structural(EXISTENCE).at_us) < _WEEK_US
        is_repeat = entry.stage is Stage.DELETED and is_recent
        return Request(deletion, entry.id, ((EXISTENCE, None),), 409 if is_repeat else None)


def _keys(entry: Entry, attribute: str) -> list[str | None]:
    """Those that a request can name, which the digests that hardening leaves are not."""
    return [key for key, atom in entry.slots(attribute).items() if not is_digested(atom)]


def _is_alive(entry: Entry) -> bool:
    return entry.stage is Stage.ALIVE
