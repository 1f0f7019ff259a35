"""A spreadsheet's columns that seem to say who may sign in, under a heading that is not known.

As plain data such a column would let every leaver in, and a guess could lock out all the staff.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from ud_client.transfer.catalogue import Catalogue
from ud_client.transfer.conversion import Converter
from ud_client.transfer.foreign import GROUPS_TYPE
from ud_client.transfer.leaving_dates import LEAVING_KEYS
from ud_client.transfer.report import Finding, Findings
from ud_client.transfer.survey import value_sets
from ud_client.transfer.tree import Entry
from ud_proto.mapping.foreign_accounts import READERS, is_flag, is_refusal, is_unknown_status
from ud_proto.mapping.foreign_policies import state_key

_OPEN = re.compile("active|enabled|activated|employed|aktiv|actif|activo")
# Without such words as ``left`` and ``separated``, which are as often about something else.
_CLOSED = re.compile(
    "in(?:active|aktiv|actif|activo)|disabled|deactivated|deprovisioned|suspended|blocked|locked"
    "|terminated|dismissed|resigned|leaver|offboarded|gesperrt|ausgeschieden|ausgetreten"
)
_STATUS_HEADING = re.compile("status|statut|estado|zustand|[^e]state$|^stato")
_HINT = (
    "--map 'HEADING=status' lets it decide who may sign in, as does 'HEADING=suspended' where "
    "yes closes the account. --map 'HEADING=NAME' keeps it as plain data"
)


def unexplained_columns(
    columns: Collection[str], mapped: Collection[str], catalogue: Catalogue, converter: Converter
) -> Iterator[str]:
    """Those whose values go to an attribute that an import makes up, unasked."""
    undefined = converter.unknown(columns)
    explained = {GROUPS_TYPE, *mapped, *catalogue.hidden_descriptions}  # the last by our export
    for column in columns:
        is_made_up = column in undefined or any(
            name.startswith("Imported-") or name == "lifecycle"  # which is for definitions
            for name in converter.attributes(column)
        )
        is_read = state_key(column) in READERS or state_key(column) in LEAVING_KEYS
        if is_made_up and not (is_read or column in explained):
            yield column


def check_for_statuses(entries: list[Entry], columns: Iterable[str], findings: Findings) -> None:
    cells: dict[str, Counter[str]] = {column: Counter() for column in sorted(columns)}
    users = (entry for entry in entries if entry.class_ == "user")
    for column, values in value_sets(users, cells) if cells else ():
        cells[column][str(values[0])] += 1
    for column, counts in cells.items():
        is_called_so = bool(_STATUS_HEADING.search(state_key(column)))
        if word := _closing_flag(column, counts) or _closing_word(counts, is_called_so):
            reason = f"has {word!r}, so it seems to be the status of an account. {_HINT}"
            findings.problems.append(Finding(0, column, reason))
        elif counts and (is_called_so or all(_OPEN.fullmatch(one.lower()) for one in counts)):
            findings.notes.append(Finding(0, column, f"disables nobody. {_HINT}"))


def _closing_flag(column: str, counts: Counter[str]) -> str | None:
    """As ``yes`` under ``Terminated``, or ``no`` under ``Active employee``."""
    yes_closes = bool(_CLOSED.search(column.lower()))
    flags = [*filter(is_flag, counts)] if yes_closes or _OPEN.search(column.lower()) else []
    if 2 * sum(counts[text] for text in flags) <= counts.total():
        return None
    return next((text for text in flags if is_refusal(text) != yes_closes), None)


def _closing_word(counts: Counter[str], is_called_so: bool) -> str | None:
    # Under such a heading a reason may follow, as in ``Terminated - voluntary``.
    is_closed = _CLOSED.match if is_called_so else _CLOSED.fullmatch
    word = next((text for text in counts if is_closed(text.lower())), None)
    if any(_OPEN.fullmatch(text.lower()) for text in counts):
        word = word or next(filter(is_refusal, counts), None)
    if word is None or is_called_so:
        return word
    known = sum(count for text, count in counts.items() if _is_status(text))
    return word if 2 * known > counts.total() else None


def _is_status(text: str) -> bool:
    is_plain = _OPEN.fullmatch(text.lower()) or _CLOSED.fullmatch(text.lower())
    return bool(is_plain) or not is_unknown_status(text)
