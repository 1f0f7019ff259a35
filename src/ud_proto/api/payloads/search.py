"""Objects found by a filter or through group nesting."""

from attrs import define


@define
class SearchHit:
    id: str
    path: str
    class_: str
    attributes: dict[str, list[str]]


@define
class SearchPage:
    """``next`` is the cursor of the following page, or null on the last."""

    objects: list[SearchHit]
    next: str | None
