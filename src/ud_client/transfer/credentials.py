"""What becomes of each user's password and TOTP secret, given those that it has here."""

from collections.abc import Iterator, Mapping, Sequence

from ud_client.calls import fetch
from ud_client.client import Client
from ud_client.transfer.clearing import Clearing
from ud_client.transfer.desired_state import DesiredEntry
from ud_client.transfer.options import Options
from ud_client.transfer.passwords import ClearPassword, usable_password
from ud_client.transfer.report import Findings
from ud_client.transfer.rows import Row
from ud_client.transfer.source import Source
from ud_client.transfer.tree import Entry
from ud_client.transfer.writes import guid_of
from ud_proto.api.payloads import SearchHit
from ud_proto.api.payloads.imports import (
    MAX_SECRET_COMPARISONS,
    CompareSecretsReply,
    CompareSecretsRequest,
    GivenSecrets,
    SecretStates,
)
from ud_proto.errors import Forbidden
from ud_proto.schema.sign_in import MUST_CHANGE_PASSWORD, PASSWORD_CHANGED, TOTP
from ud_proto.schema.standard import PASSWORD
from ud_proto.steps import slices

# The server hashes each of these, and must answer before the client gives up.
_CLEAR_PER_REQUEST = 20
_REMOVED = "any password that it had here is removed"


def settle_credentials(
    desired: list[DesiredEntry],
    client: Client,
    clearing: Clearing,
    before: Source,
    options: Options,
    findings: Findings,
) -> None:
    """Leaves in ``passwords`` what is to be written: None, one password, or none to remove it.

    ``before`` is the source as it was stored.
    """
    existing: list[DesiredEntry] = []
    for one in desired:
        entry, given = one.entry, one.passwords
        if given:
            one.passwords = usable_password(entry, given, findings)
        if entry.held and entry.record and options.replaces and entry.class_ == "user":
            if given is not None or TOTP in one.values or clearing.drops_secret(entry):
                existing.append(one)
        elif one.passwords == [] and not (one.replaces_password and entry.class_ == "user"):
            one.passwords = None
        elif given and not one.passwords:
            findings.notes.append(entry.finding(_REMOVED))
    try:
        compared = _states([*map(_given, existing)], client)
        for one, states in zip(existing, compared, strict=True):
            if one.passwords is not None or clearing.drops_password(one.entry):
                _settle_password(one, states.password, options.sync, findings)
            if TOTP in one.values or clearing.drops_totp(one.entry):
                _settle_totp(one, states.totp, options.sync, findings)
    except Forbidden:
        for one in existing:
            if one.passwords is None and TOTP not in one.values:  # or ``AdminOnly`` refuses it
                _name_kept_secrets(one.entry, clearing, before if options.sync else None, findings)


def _name_kept_secrets(
    entry: Entry, clearing: Clearing, synced: Source | None, findings: Findings
) -> None:
    """The caller can neither remove them nor learn who has any."""
    kinds = (
        ("password", PASSWORD, clearing.drops_password),
        ("TOTP secret", TOTP, clearing.drops_totp),
    )
    if kept := " and ".join(
        word
        for word, name, drops in kinds
        if (synced is None or name in synced.attributes) and drops(entry)
    ):
        reason = f"keeps any {kept} that an import gave it: only an admin of the root removes that"
        findings.notes.append(entry.finding(reason))


def _settle_password(desired: DesiredEntry, state: str, sync: bool, findings: Findings) -> None:
    entry, given = desired.entry, desired.passwords
    if state == "changed-here" and (sync or given is None):
        desired.passwords = None
        # These tell of the file's password, or else of the one that was set here.
        for name in (MUST_CHANGE_PASSWORD, PASSWORD_CHANGED):
            desired.values.pop(name, None)
        if given is not None:
            though = "" if given else ", though the file has none that works"
            reason = f"keeps its password, which was changed here{though}; --update replaces it"
            findings.notes.append(entry.finding(reason))
        elif not isinstance(entry.record, Row):  # a blank cell is usual after the first day
            reason = "keeps any password that was set here, though the file has none"
            findings.notes.append(entry.finding(reason))
    elif state == "same" or (state == "never-set" and not given):
        desired.passwords = None
    else:
        desired.passwords = given or []
        if not given:
            findings.notes.append(entry.finding(_REMOVED))


def _settle_totp(desired: DesiredEntry, state: str, sync: bool, findings: Findings) -> None:
    entry, given = desired.entry, desired.values.pop(TOTP, None)
    if not given:
        if state == "different":
            desired.values[TOTP] = []
            findings.notes.append(entry.finding("loses its TOTP secret, as the file has none"))
    elif state == "changed-here" and sync:
        reason = "lacks the file's TOTP secret, as its own was changed here; --update sets it"
        findings.notes.append(entry.finding(reason))
    elif state != "same":
        desired.values[TOTP] = given


def have_settled_secrets(
    users: Sequence[Entry], hashes: Mapping[Entry, str], client: Client
) -> list[bool]:
    """Of users whom a sync's file gives no TOTP secret, and no password but these ``hashes``:
    whether ``settle_credentials`` surely has nothing to write or to say."""

    def is_settled(user: Entry, states: SecretStates) -> bool:
        is_quiet = states.password == "never-set" or (
            states.password == "changed-here" and isinstance(user.record, Row)
        )
        is_kept = states.password == "same" or (is_quiet and user not in hashes)
        return is_kept and states.totp != "different"

    given = [GivenSecrets(guid_of(user), hashes.get(user)) for user in users]
    try:
        return [*map(is_settled, users, _states(given, client))]
    except Forbidden:
        return [False] * len(users)


def with_imported_totp(users: Sequence[SearchHit], client: Client) -> Iterator[SearchHit]:
    """Raises ``Forbidden`` for all but an admin of the root."""
    states = _states([GivenSecrets(user.id) for user in users], client)
    return (user for user, one in zip(users, states, strict=True) if one.totp == "different")


def _states(users: Sequence[GivenSecrets], client: Client) -> Iterator[SecretStates]:
    has_clear = any(user.password for user in users)
    for some in slices(users, _CLEAR_PER_REQUEST if has_clear else MAX_SECRET_COMPARISONS):
        request = CompareSecretsRequest([*some])
        yield from client.run(
            fetch(CompareSecretsReply, "POST", "/api/import/secrets", request)
        ).users


def _given(desired: DesiredEntry) -> GivenSecrets:
    given = GivenSecrets(
        guid_of(desired.entry), totp=next(iter(desired.values.get(TOTP, ())), None)
    )
    for password in desired.passwords or ():
        if isinstance(password, ClearPassword):
            given.password = str(password)
        else:
            given.hash = password
    return given
