"""The sign-in rules that a source sets on the domain, and takes back when its file drops them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from ud_client.transfer.credentials import with_imported_totp
from ud_client.transfer.desired_state import DesiredEntry
from ud_client.transfer.lookups import Lookups
from ud_client.transfer.options import Options
from ud_client.transfer.report import Findings
from ud_client.transfer.source import GivenRule, Source, sources_in
from ud_client.transfer.tree import Entry
from ud_client.transfer.writes import Edit
from ud_proto.api.payloads import PutOperation, ValueInput
from ud_proto.errors import Forbidden
from ud_proto.naming import Rdn
from ud_proto.naming.ldap_dns import UNTYPED
from ud_proto.schema.sign_in import RULES, TOTP
from ud_proto.schema.standard import IMPORT_SOURCE

LDAP_CODE = RULES["require_ldap_code"].name


def settle_domain_rules(top: DesiredEntry, source: Source, options: Options) -> Iterator[Edit]:
    """Notes in the source what this file sets, and gives a sync's edits for what it has dropped.

    Such a rule goes back to what it was before the source set it, unless an admin has changed it.
    """
    assert top.entry.held
    for name in (rule.name for rule in RULES.values()):
        held, given = top.entry.held.attributes.get(name, []), top.values.get(name)
        noted = source.rules.get(name)
        is_sources = noted is not None and noted.given == held
        if given and given != held and (options.replaces or not held):
            source.rules[name] = GivenRule(given, noted.before if noted and is_sources else held)
        elif noted and not given and options.sync and name != LDAP_CODE:
            del source.rules[name]
            if is_sources and noted.before != held:
                yield Edit(top.entry, 0, name, noted.before, held, {})


def only_for_admins(
    dropped: list[Edit], source: Source, lookups: Lookups, findings: Findings
) -> list[Edit]:
    """For anyone else the rules stay, in the source too, for an admin's sync to take back."""
    if not dropped or lookups.client.whoami().root_admin:
        return dropped
    for edit in dropped:
        source.rules[edit.attribute] = GivenRule([*map(str, edit.remove)], [*map(str, edit.add)])
        findings.note(
            f"the domain keeps {edit.attribute}, which the file no longer has: "
            "only a sync by an admin of the root takes it back"
        )
    return []


def require_ldap_code(
    with_totp: Sequence[Entry], source: Source, lookups: Lookups, findings: Findings
) -> Iterator[PutOperation]:
    """The old server took no bind without the code, and by default this one does."""
    if not with_totp or (root := lookups.at("/")) is None:
        return
    if LDAP_CODE not in root.attributes:
        findings.note(
            "the domain's policy gains --ldap-code: as on the old server, whoever has a second "
            "factor binds with the password and then the code"
        )
        source.rules[LDAP_CODE] = GivenRule(["true"], [])
        yield PutOperation(root.id, LDAP_CODE, [ValueInput("true")])
    elif root.attributes[LDAP_CODE] != ["true"]:
        reason = "binds without its code, as an admin has turned --ldap-code off here"
        findings.notes.extend(entry.finding(reason) for entry in with_totp)


def take_back_ldap_code(source: Source, lookups: Lookups, findings: Findings) -> Iterator[Edit]:
    """For a sync whose file has no more need of it. Another source's users may still have."""
    if (noted := source.rules.get(LDAP_CODE)) is None or (root := lookups.at("/")) is None:
        return
    held = root.attributes.get(LDAP_CODE, [])
    if held == noted.given != noted.before:
        places = (one for one in lookups.everything() if IMPORT_SOURCE in one.attributes)
        for other in (one for place in places for one in sources_in(place).values()):
            if other.mark != source.mark and TOTP in other.attributes:
                findings.note(f"--ldap-code stays, as the source {other.name} gives TOTP secrets")
                return
        # A writer of another source's place can edit its record, or delete it with the place.
        users = [u for u in lookups.everything() if u.class_ == "user" and not source.has(u)]
        with suppress(Forbidden):  # such a caller takes back no rule
            for user in with_imported_totp(users, lookups.client):
                findings.note(f"--ldap-code stays, as {user.path} has an imported TOTP secret")
                return
        entry = Entry(None, Rdn(UNTYPED, ""), 0, "/", held=root, guid=root.id)
        yield Edit(entry, 0, LDAP_CODE, noted.before, held, {})
    del source.rules[LDAP_CODE]
