"""What ``ud import`` was asked to do."""

from collections.abc import Collection, Mapping
from typing import Literal

from attrs import Factory, define

Absent = Literal["disable", "delete", "keep"]


@define(kw_only=True)
class Options:
    """Each is an option of the command. ``into`` is a GUID or a path."""

    format: str = "ldif"
    file_name: str = "-"
    into: str = "/"
    suffix: str | None = None
    update: bool = False
    sync: bool = False
    source: str | None = None
    absent: Absent = "disable"
    adopt: bool = False
    key: str | None = None
    new_ids: bool = False
    skip: Collection[str] = ()
    keep: Collection[str] = ()
    renames: Mapping[str, str] = Factory(dict)
    class_: str = "user"

    @property
    def replaces(self) -> bool:
        """Whether the file's word counts over what objects have, or only adds to it."""
        return self.update or self.sync
