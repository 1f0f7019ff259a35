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


@define
class AttributeNames:
    """``meanings`` maps each name or alias, in lower case, to what results call it.

    ``syntaxes`` is by the latter. ``stored`` leaves out those that only a search computes.
    """

    version: str
    meanings: dict[str, list[str]]
    syntaxes: dict[str, str]
    stored: list[str]
