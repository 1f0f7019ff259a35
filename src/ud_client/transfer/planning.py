"""From a file to the writes that import it, with every check made before the first of them."""

import shlex
import time
from collections.abc import Collection, Iterable, Iterator, Mapping

from attrs import Factory, define

from ud_client.transfer.accounts import Accounts
from ud_client.transfer.attribute_rights import RightsPlan
from ud_client.transfer.carried_schema import CarriedSchema
from ud_client.transfer.catalogue import Catalogue
from ud_client.transfer.claims import check_claims
from ud_client.transfer.comparison import Comparison
from ud_client.transfer.conversion import Converter, without_range
from ud_client.transfer.csv_columns import Columns
from ud_client.transfer.csv_reader import read_csv
from ud_client.transfer.desired_state import DesiredEntry, DesiredStateBuilder
from ud_client.transfer.foreign import GROUPS_TYPE, META_TYPE, SCHEMA_TYPE
from ud_client.transfer.identity import refuse_namesakes
from ud_client.transfer.ldap_shape import complete_naming
from ud_client.transfer.links import Links
from ud_client.transfer.passwords import is_service_account, usable_password
from ud_client.transfer.placement import Placement, find_suffix
from ud_client.transfer.report import Finding, Findings, InvalidFile, Report, by_line
from ud_client.transfer.snapshot import Snapshot
from ud_client.transfer.survey import define_unknown
from ud_client.transfer.tree import Entry, Tree, rdn_key
from ud_client.transfer.writes import Define, Stage, in_stages
from ud_proto.api.converters import decode_request
from ud_proto.api.payloads import PutOperation, SearchHit, ValueInput
from ud_proto.errors import DirectoryError
from ud_proto.mapping.ldif import NOT_UTF_8, LdifError, Record, read_ldif
from ud_proto.mapping.standard_attributes import usual_spelling
from ud_proto.naming import parse_dn
from ud_proto.naming.ldap_dns import spell_dn
from ud_proto.schema.standard import LDAP_SUFFIX

_ENCODING_HINT = ": name its encoding with --encoding, such as cp1252 or utf-16"


@define(kw_only=True)
class Options:
    """Each is an option of ``ud import``. ``into`` is a GUID or a path."""

    format: str = "ldif"
    into: str = "/"
    suffix: str | None = None
    update: bool = False
    new_ids: bool = False
    skip: Collection[str] = ()
    keep: Collection[str] = ()
    renames: Mapping[str, str] = Factory(dict)
    class_: str = "user"


@define
class Plan:
    stages: list[Stage]
    report: Report

    def size(self) -> int:
        return sum(len(stage.writes) for stage in self.stages)


def plan_import(data: bytes, snapshot: Snapshot, options: Options) -> Plan:
    """``data`` is UTF-8. Raises ``InvalidFile`` with everything that is wrong with it."""
    return _Planner(snapshot, options).plan(data)


class _Planner:
    def __init__(self, snapshot: Snapshot, options: Options) -> None:
        self._snapshot, self._options = snapshot, options
        self._findings = Findings()
        self._catalogue = Catalogue(snapshot)
        self._descriptions: set[str] = set()
        self._grants: list[str] = []

    def plan(self, data: bytes) -> Plan:
        snapshot, catalogue, findings = self._snapshot, self._catalogue, self._findings
        top = self._destination()
        tree = Tree(self._noting(self._records(data)), findings)
        if tree.top.children is None and tree.top.record is None:
            findings.stop_on_problems()
            raise InvalidFile(Finding(0, "", "the file holds no entries"))
        placement = self._place(tree, top)
        links = Links(tree, placement, snapshot, by_name=self._options.format == "csv")
        memberships = self._take_memberships(placement.entries)
        accounts = Accounts(tree, catalogue, findings, time.time_ns() // 1000)
        desired = self._desired(placement.entries, links, accounts)
        comparison = Comparison(catalogue, snapshot, self._options.update, findings)
        comparison.join(memberships, desired, links)
        for one in desired:
            comparison.take(one)
        comparison.finish()
        findings.stop_on_problems()
        catalogue.permit(comparison.needed)
        root = placement.entries[0]
        definitions = [Define(root, 0, operation) for operation in catalogue.operations()]
        definitions += [Define(root, 0, one) for one in self._respelled_suffix(placement.entries)]
        definitions += [Define(root, 0, one) for one in accounts.ldap_code_rule(snapshot)]
        rights = RightsPlan(catalogue, snapshot, links, findings, root)
        stages = [
            Stage(definitions + rights.settings, independent=False),
            *in_stages(comparison.writes),
            Stage(comparison.links, independent=True),
            Stage(rights.openings, independent=False),
        ]
        return Plan(stages, self._report(comparison, rights))

    def _respelled_suffix(self, entries: list[Entry]) -> Iterator[PutOperation]:
        """A first import brings the suffix's own letter case, since some compare DNs as text."""
        top, snapshot = entries[0], self._snapshot
        theirs, ours = parse_dn(top.dn), parse_dn(snapshot.suffix)
        is_first = top.record and top.path() == "/" and not any(one.held for one in entries[1:])
        is_respelled = theirs != ours and [*map(rdn_key, theirs)] == [*map(rdn_key, ours)]
        if is_first and is_respelled and (configuration := snapshot.at("/Configuration")):
            self._findings.note(f"the suffix is now spelled as in the file: {spell_dn(theirs)}")
            yield PutOperation(configuration.id, LDAP_SUFFIX, [ValueInput(spell_dn(theirs))])

    def _destination(self) -> SearchHit:
        snapshot, into = self._snapshot, self._options.into
        if not any(one.policy.takes_hash for one in self._catalogue.definitions.values()):
            reason = "an import needs the Std namespace, and this domain was made with --bare"
            raise InvalidFile(Finding(0, "", reason))
        if top := snapshot.objects.get(into) or snapshot.at(into):
            return top
        raise InvalidFile(Finding(0, "--into", f"there is no object at {into} that you can read"))

    def _records(self, data: bytes) -> Iterator[Record]:
        options = self._options
        try:
            if options.format == "csv":
                text = data.decode("utf-8-sig")
                yield from read_csv(
                    text, self._catalogue, options.renames, options.class_, self._findings
                )
            else:
                yield from read_ldif(data)
        except UnicodeDecodeError as error:
            problem = Finding(data.count(b"\n", 0, error.start) + 1, "", NOT_UTF_8 + _ENCODING_HINT)
            raise InvalidFile(problem) from None
        except LdifError as error:
            reason = error.reason + (_ENCODING_HINT if error.reason == NOT_UTF_8 else "")
            raise InvalidFile(Finding(error.line, error.dn, reason)) from None

    def _noting(self, records: Iterable[Record]) -> Iterator[Record]:
        """Gathers the descriptions in use, and the definitions that an export carries."""
        for record in records:
            if SCHEMA_TYPE in record.attributes:
                self._take_schema(record)
            self._descriptions.update(record.attributes)
            for modification in record.modifications:
                self._descriptions.add(modification.attribute)
            yield record

    def _take_schema(self, record: Record) -> None:
        for text in record.attributes.pop(SCHEMA_TYPE):
            try:
                body = text.encode() if isinstance(text, str) else text
                self._catalogue.take(decode_request(body, CarriedSchema))
            except DirectoryError as error:
                raise InvalidFile(
                    Finding(record.line_of(SCHEMA_TYPE), record.dn, f"{SCHEMA_TYPE}: {error}")
                ) from None

    def _place(self, tree: Tree, top: SearchHit) -> Placement:
        snapshot, options = self._snapshot, self._options
        suffix = find_suffix(tree, options.suffix, snapshot.suffix)
        theirs, ours = (
            [rdn_key(rdn) for rdn in parse_dn(dn)] for dn in (suffix.dn, snapshot.suffix)
        )
        if theirs and ours and theirs != ours and top.path == "/":
            self._findings.note(
                f"every DN changes: the file's suffix is {suffix.dn}, and this domain's is "
                f"{snapshot.suffix}. To keep the DNs: "
                f"ud set /Configuration Std-ldapSuffix {shlex.quote(suffix.dn)}"
            )
        tombstones = None if options.new_ids else snapshot.tombstones
        placement = Placement(
            snapshot, self._catalogue, self._descriptions, tombstones, self._findings
        )
        placement.place(tree, suffix, top)
        complete_naming(placement.entries, self._descriptions, self._catalogue)
        return placement

    def _take_memberships(self, entries: list[Entry]) -> list[tuple[Entry, str]]:
        return [
            (entry, str(group))
            for entry in (entries if GROUPS_TYPE in self._descriptions else ())
            if entry.record
            for group in entry.record.attributes.pop(GROUPS_TYPE, ())
        ]

    def _desired(
        self, entries: list[Entry], links: Links, accounts: Accounts
    ) -> list[DesiredEntry]:
        catalogue, findings = self._catalogue, self._findings
        converter = Converter(catalogue, self._skipped(), self._options.keep, findings)
        accounts.take(entries, self._descriptions, converter.skips)
        unknown = converter.unknown(self._descriptions - {META_TYPE, GROUPS_TYPE})
        define_unknown(entries, unknown, catalogue, links)
        builder = DesiredStateBuilder(catalogue, converter, links, findings)
        desired = [builder.start(entry) for entry in entries]
        for one in desired:
            accounts.apply(one, self._options.update)
        refuse_namesakes(desired, catalogue, findings)
        links.logins = check_claims(
            desired, catalogue, self._snapshot, self._options.update, findings
        )
        for one in desired:
            builder.link(one)
            if one.passwords is not None:
                self._settle_password(one)
        return desired

    def _skipped(self) -> set[str]:
        """A name that matches nothing is refused, or a slip would let the attribute in."""
        skipped: set[str] = set()
        for name in self._options.skip:
            if not (found := self._descriptions_named(name)):
                reason = f"the file has no values of {name!r}"
                self._findings.problems.append(Finding(0, "--skip", reason))
            skipped |= found
        return skipped

    def _descriptions_named(self, name: str) -> set[str]:
        """By the file's own word for them, or else by a heading or another of their names."""
        catalogue, given = self._catalogue, set(map(without_range, self._descriptions))

        def spelled(word: str) -> set[str]:
            return {
                one
                for one in given
                if word.lower() in (one.lower(), usual_spelling(one).lower().partition(";")[0])
            }

        meant = Columns(catalogue, self._options.renames).meaning(name) or name
        attribute = catalogue.find(meant)
        aliased = {one for one in given if attribute and catalogue.find(one) is attribute}
        return spelled(name) or spelled(meant) or aliased

    def _settle_password(self, desired: DesiredEntry) -> None:
        entry = desired.entry
        usable = usable_password(entry, desired.passwords or [], self._findings)
        if usable and entry.record and is_service_account(entry, desired.values, self._catalogue):
            self._grants.append(f"ud grant read {shlex.quote(entry.path())} /")
        # A change to a password that cannot come along must still end the old one.
        replaces = desired.replaces_password or (self._options.update and entry.held is not None)
        ends_old = replaces and entry.class_ == "user"
        if ends_old and desired.passwords and not usable:
            self._findings.notes.append(entry.finding("any password that it had here is removed"))
        desired.passwords = usable if usable or ends_old else None

    def _report(self, comparison: Comparison, rights: RightsPlan) -> Report:
        counts, findings = comparison.counts, self._findings
        return Report(
            created=counts["created"],
            changed=counts["changed"],
            unchanged=counts["unchanged"],
            deleted=counts["deleted"],
            links=counts["links"],
            passwords=counts["passwords"],
            defined=self._catalogue.defined,
            renamed=by_line(findings.renamed),
            left_out=list(findings.omissions()),
            notes=by_line(findings.notes),
            grants=self._grants,
            unhide=[f"ud schema unhide {name}" for name in rights.unhideable],
        )
