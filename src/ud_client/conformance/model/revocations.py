"""Which of the kit's writes take access away, and so must win a merge."""

from ud_client.conformance.model.state import ATTRIBUTE, Definition, Directory, Object
from ud_client.conformance.steps import Value

_BY_REMOVAL = ("member", "Std-writers", "Std-openedTo")
_BY_TRUE = ("Std-disabled", "Std-hidden")
# Their versions follow the clock, and do not count the writes.
CLOCKED = ("Std-writers", "Std-openedTo", *_BY_TRUE)


def in_force(model: Directory) -> bool:
    """A bare domain has no revocations."""
    return model.find(ATTRIBUTE, "Std-disabled") is not None


def revokes(model: Directory, attribute: Definition, value: Value | None) -> bool:
    if value is None:
        return attribute.name in _BY_REMOVAL and in_force(model)
    return attribute.name in _BY_TRUE and value.text == "true"


def deletion_revokes(model: Directory, item: Object) -> bool:
    return item.class_.name in ("user", "group") and in_force(model)
