"""What an import asks about the secrets and the objects that it cannot read."""

from typing import Literal

from attrs import define, field

MAX_SECRET_COMPARISONS = 1000

_State = Literal["never-set", "same", "different", "changed-here"]


@define
class GivenSecrets:
    """What a file gives a user: a ``hash``, a clear ``password``, or neither."""

    id: str
    hash: str | None = field(default=None, repr=False)
    password: str | None = field(default=None, repr=False)
    totp: str | None = field(default=None, repr=False)


@define
class CompareSecretsRequest:
    users: list[GivenSecrets]


@define
class SecretStates:
    """``different`` is an imported secret that the file no longer has. ``changed-here`` is one that
    no import set."""

    password: _State
    totp: _State


@define
class CompareSecretsReply:
    users: list[SecretStates]


@define
class UnseenRequest:
    """``place`` is the GUID of what the source is imported into. ``group_names`` are the names,
    paths or GUIDs by which a file gives groups. ``new_keys`` has, by attribute, the keys of the
    users that it would create."""

    place: str
    source: str
    group_names: list[str]
    new_keys: dict[str, list[str]] = field(factory=dict)


@define
class UnseenGroup:
    """``names`` are those of the request that mean it. ``members`` are the GUIDs of those that are
    from the source and that the caller can read."""

    names: list[str]
    members: list[str]


@define
class UnseenReply:
    """``objects`` counts the source's objects that the caller cannot read, less OUs and disabled
    users. ``groups`` are the groups that the source has named and that the caller cannot read.
    ``taken_keys`` are those of the request's ``new_keys`` that such an object has."""

    objects: int
    groups: list[UnseenGroup]
    taken_keys: dict[str, list[str]]
