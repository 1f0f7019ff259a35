"""Whether a row that has an existing user's name is that user, or a namesake."""

from collections.abc import Iterable

from ud_client.transfer.catalogue import Catalogue
from ud_client.transfer.desired_state import DesiredEntry
from ud_client.transfer.report import Findings
from ud_proto.naming import fold

# What tells people apart, the most lasting first. The first that both sides have decides, so
# that someone with the same employee number can get a new login.
_KEYS = {
    "externalId": "id",
    "employeeNumber": "employee number",
    "employeeID": "employee number",
    "uid": "login",
    "mail": "mail address",
}


def refuse_namesakes(
    desired: Iterable[DesiredEntry], catalogue: Catalogue, findings: Findings
) -> None:
    """A namesake would take over the account, with its password and groups."""
    keys = [(word, [one.name for one in catalogue.meanings(key)]) for key, word in _KEYS.items()]
    for one in desired:
        entry, held = one.entry, one.entry.held
        if not (held and entry.record and entry.is_matched_by_name and entry.class_ == "user"):
            continue
        for word, names in keys:
            ours = [value for name in names for value in held.attributes.get(name, ())]
            theirs = [value for name in names for value in one.values.get(name, ())]
            if not (ours and theirs):
                continue
            if set(map(fold, ours)).isdisjoint(map(fold, theirs)):
                reason = (
                    f"{held.path} has the {word} {ours[0]!r}, not {theirs[0]!r}, so this may be "
                    "someone else. Give a namesake another name or parent. If it is the same "
                    f"person, give the id {held.id} in the file, or change the {word} here first"
                )
                findings.problems.append(entry.finding(reason))
            break
