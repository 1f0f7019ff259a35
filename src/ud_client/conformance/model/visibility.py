"""Which attributes are hidden from a user who is no admin of the root."""

from ud_client.conformance.model.state import ATTRIBUTE, Directory
from ud_client.conformance.model.text import Unspecified


def hidden_from(model: Directory, user: str) -> set[str]:
    """Of the scratch attributes. One whose metadata can hold a hidden one is hidden too."""
    setting, openings = model.base("Std-hidden").id, model.base("Std-openedTo").id
    principals = _with_groups(model, user)
    hidden = {
        item.id
        for item in model.objects.values()
        if any(value.text == "true" for value in item.held(setting))
        and not any(value.text in principals for value in item.held(openings))
    }
    return hidden | {d.id for d in model.live(ATTRIBUTE) if hidden.intersection(d.members)}


def _with_groups(model: Directory, user: str) -> list[str]:
    found, member = [user], model.base("member").id
    for principal in found:
        for group in model.objects.values():
            links = [value for value in group.held(member) if value.text == principal]
            if links and (links[0].meta or group.class_.name != "group"):
                raise Unspecified  # The model has no clock by which to judge an expiry.
            if links and group.alive and group.id not in found:
                found.append(group.id)
    return found
