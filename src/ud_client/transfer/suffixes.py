"""The file's suffix, and how it compares with the domain's."""

import shlex
from collections.abc import Iterator

from ud_client.transfer.report import Finding, Findings, InvalidFile
from ud_client.transfer.snapshot import Snapshot
from ud_client.transfer.tree import Entry, Tree, lineage, rdn_key
from ud_proto.api.payloads import PutOperation, ValueInput
from ud_proto.errors import InvalidName
from ud_proto.naming import parse_dn
from ud_proto.naming.ldap_dns import spell_dn
from ud_proto.schema.standard import LDAP_SUFFIX

_GEOGRAPHIC_TYPES = ("o", "c", "l", "st")


def find_suffix(tree: Tree, given: str | None, own_suffix: str) -> Entry:
    """The entry that stands for the root: the top of the naming context that the file is from."""
    if given is not None:
        try:
            suffix = tree.find(given)
        except InvalidName as error:
            raise InvalidFile(Finding(0, "--suffix", str(error))) from None
        if suffix is None:
            raise InvalidFile(Finding(0, "--suffix", f"no DN in the file ends with {given}"))
        for inner in lineage(suffix):
            siblings = (inner.parent and inner.parent.children) or {}
            for outsider in (inner.parent, *siblings.values()):
                if (
                    outsider
                    and outsider is not inner
                    and (outsider.record or outsider is not inner.parent)
                ):
                    raise InvalidFile(outsider.finding(f"this is outside the suffix {given}"))
        return suffix
    entry, own = tree.top, tree.find(own_suffix) if own_suffix else None
    while entry.record is None and entry is not own and len(entry.children or ()) == 1:
        (child,) = (entry.children or {}).values()
        kind = child.rdn.type.lower()
        if kind != "dc" and (kind not in _GEOGRAPHIC_TYPES or entry.rdn.type.lower() == "dc"):
            break
        entry = child
    return entry


def note_other_suffix(suffix: Entry, own_suffix: str, findings: Findings) -> None:
    """For an import into the root."""
    theirs, ours = ([*map(rdn_key, parse_dn(dn))] for dn in (suffix.dn, own_suffix))
    if theirs and ours and theirs != ours:
        findings.note(
            f"every DN changes: the file's suffix is {suffix.dn}, and this domain's is "
            f"{own_suffix}. To keep the DNs: "
            f"ud set /Configuration Std-ldapSuffix {shlex.quote(suffix.dn)}"
        )


def respelled_suffix(
    entries: list[Entry], snapshot: Snapshot, findings: Findings
) -> Iterator[PutOperation]:
    """A first import brings the suffix's own letter case, since some compare DNs as text."""
    top = entries[0]
    theirs, ours = parse_dn(top.dn), parse_dn(snapshot.suffix)
    is_first = top.record and top.path() == "/" and not any(one.held for one in entries[1:])
    is_respelled = theirs != ours and [*map(rdn_key, theirs)] == [*map(rdn_key, ours)]
    if is_first and is_respelled and (configuration := snapshot.at("/Configuration")):
        findings.note(f"the suffix is now spelled as in the file: {spell_dn(theirs)}")
        yield PutOperation(configuration.id, LDAP_SUFFIX, [ValueInput(spell_dn(theirs))])
