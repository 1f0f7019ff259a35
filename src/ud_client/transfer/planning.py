"""From a file to the writes that import it, with every check made before the first of them."""

import shlex
import time
from collections.abc import Callable, Hashable, Iterator
from functools import partial

from attrs import define

from ud_client.client import Client
from ud_client.transfer.absentees import Absentees
from ud_client.transfer.accounts import Accounts, change_columns, state_columns, status_columns
from ud_client.transfer.admin_only import AdminOnly
from ud_client.transfer.admissions import Admissions
from ud_client.transfer.attribute_rights import RightsPlan
from ud_client.transfer.catalogue import Catalogue
from ud_client.transfer.changes import describe, eased_limits, losers
from ud_client.transfer.clearing import Clearing, asks_no_change, has_blank_status, settle_disabled
from ud_client.transfer.comparison import Comparison
from ud_client.transfer.conversion import Converter
from ud_client.transfer.credentials import settle_credentials
from ud_client.transfer.cut_files import Ending
from ud_client.transfer.desired_state import DesiredEntry, DesiredStateBuilder
from ud_client.transfer.disabled_here import without_gains
from ud_client.transfer.domain_rules import (
    LDAP_CODE,
    only_for_admins,
    require_ldap_code,
    settle_domain_rules,
    take_back_ldap_code,
)
from ud_client.transfer.foreign import GROUPS_TYPE, META_TYPE
from ud_client.transfer.handovers import hand_over, release
from ud_client.transfer.identity import Identity, keys_of
from ud_client.transfer.implied_entries import complete_tree
from ud_client.transfer.implied_parents import separate_parents
from ud_client.transfer.key_references import KeyReferences
from ud_client.transfer.ldap_shape import complete_naming
from ud_client.transfer.leaving_dates import LeavingDates
from ud_client.transfer.likeness import Likenesses
from ud_client.transfer.link_order import link_stages
from ud_client.transfer.links import Link, Links
from ud_client.transfer.lookups import Lookups
from ud_client.transfer.lost_zeros import lost_zeros
from ud_client.transfer.matching import Matcher
from ud_client.transfer.memberships import group_edits, possible_names, take_cells
from ud_client.transfer.new_ids import KnownIds, check_joins
from ud_client.transfer.options import Options
from ud_client.transfer.out_of_sight import check_out_of_sight
from ud_client.transfer.paged_lookups import PagedLookups
from ud_client.transfer.passwords import is_service_account
from ud_client.transfer.placement import Placement
from ud_client.transfer.planned_policies import freed_users
from ud_client.transfer.reading import ImportFile
from ud_client.transfer.recognition import recognise
from ud_client.transfer.relocation import Relocation, mark_moves
from ud_client.transfer.report import Change, Clash, Finding, Findings, InvalidFile, Report, by_line
from ud_client.transfer.returners import renamed_returners
from ud_client.transfer.scope import Scope
from ud_client.transfer.shared_ids import sharing_writes, without_shared_ids
from ud_client.transfer.source import find_source, most_like, sources_in
from ud_client.transfer.source_keys import SourceKeys
from ud_client.transfer.start_dates import StartDates
from ud_client.transfer.suffixes import find_suffix, note_other_suffix, respelled_suffix
from ud_client.transfer.survey import define_unknown
from ud_client.transfer.tree import Entry
from ud_client.transfer.unchanged_users import UnchangedUsers
from ud_client.transfer.unique_values import UniqueValues
from ud_client.transfer.unknown_statuses import check_for_statuses, unexplained_columns
from ud_client.transfer.weak_passwords import weak_passwords
from ud_client.transfer.writes import Define, Edit, Stage, Write, in_stages, split_last_deletes
from ud_proto.api.payloads import CreateOperation, PutOperation, SearchHit
from ud_proto.errors import DuplicateValue, Forbidden
from ud_proto.naming import parse_guid
from ud_proto.schema.sign_in import TOTP
from ud_proto.schema.standard import PASSWORD

# A larger file has so many entries that it pays to read the whole directory.
_MAX_SMALL_FILE_BYTES = 100_000


@define
class Plan:
    """``doubts`` are the reasons to ask before a sync, such as a file that seems cut short.

    ``refusals`` are what it is known beforehand that the caller cannot do.
    """

    stages: list[Stage]
    report: Report
    changes: Callable[[], Iterator[Change]]
    doubts: list[str]
    refusals: list[Finding]
    catalogue: Catalogue
    links: Links
    is_under_policy: Callable[[Link], bool]  # of a group

    def size(self) -> int:
        return sum(len(stage.writes) for stage in self.stages)

    def refusal_code(self) -> str:
        are_clashes = all(isinstance(one, Clash) for one in self.refusals)
        return DuplicateValue.code if are_clashes else Forbidden.code


def plan_import(client: Client, data: bytes, options: Options) -> Plan:
    """``data`` is UTF-8. Writes nothing. Raises ``InvalidFile`` with all that is wrong with it."""
    lookups = PagedLookups(client)
    if options.sync or len(data) > _MAX_SMALL_FILE_BYTES:
        _destination(lookups, options.into)  # or placing the entries would wait for all the rest
        lookups.start_reading_everything()
    return _Planner(lookups, options).plan(data)


def _destination(lookups: Lookups, into: str) -> SearchHit:
    if top := lookups.get(into) if parse_guid(into) else lookups.at(into):
        return top
    raise InvalidFile(Finding(0, "--into", f"there is no object at {into} that you can read"))


class _Planner:
    """Each step of ``plan`` leaves in attributes what the later ones need."""

    def __init__(self, lookups: PagedLookups, options: Options) -> None:
        self._lookups, self._options = lookups, options
        self._findings, self._now_us = Findings(), time.time_ns() // 1000
        self._catalogue = Catalogue(lookups)

    def plan(self, data: bytes) -> Plan:
        self._read(data)
        self._match()
        self._relocate()
        return self._compare(self._desired())

    def _read(self, data: bytes) -> None:
        catalogue, options, findings = self._catalogue, self._options, self._findings
        if not any(one.policy.takes_hash for one in catalogue.definitions.values()):
            reason = "an import needs the Std namespace, and this domain was made with --bare"
            raise InvalidFile(Finding(0, "", reason))
        self._top = _destination(self._lookups, options.into)
        self._file = file = ImportFile(data, catalogue, options, self._top, findings)
        self._ending = Ending(data, options.format)
        self._has_changes = file.tree.first_change > 0
        if self._has_changes and options.sync:
            reason = "--sync needs a file of whole entries, and this is a change record"
            raise InvalidFile(Finding(file.tree.first_change, "", reason))
        suffix = find_suffix(file.tree, options.suffix, self._lookups.suffix)
        if self._top.path == "/":
            note_other_suffix(suffix, self._lookups.suffix, findings)
        domain = suffix if self._top.path == "/" else None
        complete_tree(file.tree, file.descriptions, findings, skipped=options.skip, domain=domain)
        self._known_ids = known_ids = KnownIds(self._top, self._lookups)
        is_ignored = known_ids.lacks if options.new_ids else None
        self._placement = Placement(catalogue, file.descriptions, is_ignored, findings)
        self._placement.place(file.tree, suffix, self._top)
        self._entries = self._placement.entries
        known_ids.follow(self._entries)
        self._cells = take_cells(self._entries) if options.format == "csv" else {}

    def _match(self) -> None:
        """Find each entry's object, and by those, the file's source."""
        catalogue, options, findings = self._catalogue, self._options, self._findings
        file, entries, lookups = self._file, self._entries, self._lookups
        self._identity = Identity(keys_of(file, options.key, catalogue), entries, lookups, findings)
        self._matcher = matcher = Matcher(
            self._placement, self._identity, lookups, options, findings
        )
        keyed = entries if options.sync else ()
        self._keys = SourceKeys(self._identity, keyed, options.format == "ldif", catalogue)
        self._skipped = {one for name in options.skip for one in file.named("--skip", name)}
        self._converter = Converter(catalogue, self._skipped, options.keep, findings)
        keys, class_type = self._identity.keys, self._placement.class_type
        self._likenesses = alike = Likenesses(catalogue, self._converter, class_type)
        self._recognised = (
            recognise(entries, keys, alike, lookups, matcher.claimed) if options.sync else {}
        )
        matcher.match(self._top, self._has_changes, self._recognised)
        rows = entries if options.format == "csv" else []
        if lost := [*lost_zeros(rows, self._identity.keys, matcher.claimed, lookups)]:
            findings.problems += lost
            findings.stop_on_problems()  # or they would be refused as newcomers with taken logins
        given = file.descriptions | file.blank
        attributes = {name for one in given for name in self._converter.attributes(one)}
        sure = (entry for entry in entries if entry not in matcher.doubtful)
        source = find_source(self._top, sure, attributes, options, findings)
        self._scope = Scope(source, catalogue, options, findings)
        read = given - catalogue.inert_descriptions
        columns = state_columns(read, catalogue) if options.format == "csv" else set()
        self._lost_columns = source.take_state_columns(columns, options.sync)
        skipped = state_columns(self._skipped, catalogue)
        self._newly_skipped = source.take_skipped_states(skipped, options.sync)
        self._scope.take(entries, matcher.doubtful, lookups)
        separate_parents(matcher.implied, lookups, findings)
        check_joins(self._placement.ignored_guids, findings)
        self._known_ids.remember(self._placement.ignored_guids, source, options, findings)

    def _relocate(self) -> None:
        options, findings, lookups = self._options, self._findings, self._lookups
        entries, claimed = self._entries, self._matcher.claimed
        may_move = options.replaces and not self._has_changes
        mark_moves(self._matcher.unrecognised, may_move, findings)
        self._absentees = absentees = Absentees(self._scope.source, options.absent, findings)
        if options.sync:
            named_groups = possible_names(self._cells)
            absentees.find(self._scope.objects, entries, claimed, named_groups, lookups)
        self._relocation = Relocation(claimed, absentees, self._identity, lookups, findings)
        self._relocation.settle(entries)
        by_name, gone = options.format == "csv", absentees.gone()
        self._links = Links(self._file.tree, entries, claimed, lookups, by_name, gone)
        keys, source = self._identity.keys, self._scope.source
        self._links.by_key = KeyReferences(keys, entries, source, lookups).users

    def _desired(self) -> list[DesiredEntry]:
        catalogue, options, findings = self._catalogue, self._options, self._findings
        converter, links, scope = self._converter, self._links, self._scope
        entries = [entry for entry in self._entries if not entry.is_left_alone]
        descriptions = self._file.descriptions
        complete_naming(entries, descriptions, catalogue)
        accounts = Accounts(self._file.tree, catalogue, findings, self._now_us)
        self._accounts = accounts
        accounts.take(self._entries, descriptions, converter.skips)
        columns = descriptions | self._file.blank if options.format == "csv" else set()
        mapped = {one for heading in options.renames for one in self._file.meanings(heading)}
        unexplained = unexplained_columns(columns, mapped, catalogue, converter)
        check_for_statuses(entries, unexplained, findings)
        leaving = LeavingDates(entries, columns, converter.skips, findings)
        starts = StartDates(entries, columns, converter, self._now_us, findings)
        unknown = converter.unknown(descriptions - {META_TYPE, GROUPS_TYPE})
        define_unknown(entries, unknown, catalogue, links)
        builder = DesiredStateBuilder(
            catalogue, converter, links, scope.source, options.sync, findings
        )
        synced = scope.source if options.sync else None
        clearing = Clearing(catalogue, converter, self._skipped, self._placement.class_type, synced)
        self._skips_tokens = clearing.skips_tokens
        read = [one for one in columns if not converter.skips(one)]
        statuses, requests = status_columns(read), change_columns(read)

        def converted(some: list[Entry]) -> list[DesiredEntry]:
            desired = [
                builder.start(one, clearing.of(one) if options.replaces else ()) for one in some
            ]
            for one in desired:
                accounts.apply(one, options.replaces)
            # A sync clears the ends too, but only once its source has given one.
            leaving.apply(desired, clears=options.update and not options.sync)
            starts.apply(desired, options.replaces, clears=options.update and not options.sync)
            scope.note_attributes(desired)
            clearing.finish(desired)
            scope.mark(desired)
            for one in desired:
                settle_disabled(one, scope.source, statuses, requests, options, findings)
            return desired

        dated = starts.holders().union(leaving.ends)

        def state(entry: Entry) -> Hashable:
            is_special = entry in dated or has_blank_status(entry, statuses)
            if requests and not is_special:
                is_special = asks_no_change(entry, requests)
            return entry if is_special else accounts.state(entry)

        unchanged = UnchangedUsers(self._likenesses, self._recognised, scope.source)
        desired = converted(unchanged.set_aside(entries, state) if options.sync else entries)
        # These exist already, so they may come after their children.
        desired += converted(unchanged.settle(desired, clearing.drops_secret, self._lookups.client))
        self._unchanged = unchanged.users
        self._unique = UniqueValues(self._lookups, self._absentees.leavers(), options, findings)
        self._unique.check(desired, self._absentees.deleted, self._has_changes)
        links.by_login, links.login_of = self._unique.login_holder, self._unique.login_of
        desired += converted(unchanged.relinked(links))
        if options.replaces:
            findings.notes += renamed_returners(desired, self._now_us)
        settle_credentials(desired, self._lookups.client, clearing, scope.before, options, findings)
        for one in desired:
            builder.link(one)
        return desired

    def _compare(self, desired: list[DesiredEntry]) -> Plan:
        catalogue, options, findings = self._catalogue, self._options, self._findings
        lookups, links, scope, absentees = self._lookups, self._links, self._scope, self._absentees
        cells, unchanged = self._cells, self._unchanged
        check_out_of_sight(
            self._entries, cells, self._identity, scope.source, links, options, findings
        )
        memberships = [
            *group_edits(cells, desired, unchanged, links, scope.source, options, findings)
        ]
        comparison = Comparison(catalogue, lookups, options, findings)
        for one in desired:
            comparison.take(one)
        comparison.take_edits(memberships)
        if options.sync:
            edits, others = comparison.links, comparison.writes
            comparison.keep_links(without_gains(edits, others, links, findings))
        comparison.note_grants()
        comparison.finish()
        findings.stop_on_problems()
        catalogue.permit(comparison.needed)
        root, with_totp = self._entries[0], self._accounts.with_totp()
        settings: list[CreateOperation | PutOperation] = [
            *catalogue.operations(),
            *respelled_suffix(self._entries, lookups, findings),
        ]
        ldap_code = [*require_ldap_code(with_totp, scope.source, lookups, findings)]
        rights = RightsPlan(catalogue, lookups, links, findings, root)
        written: set[str] = set().union(*comparison.needed.values())
        rights.hide_first_filled(written)
        admin_only = AdminOnly(lookups.client, catalogue)
        refused_secrets = [*admin_only.secrets(desired)]
        findings.refusals += [*admin_only.attributes(written), *refused_secrets]
        if refused_secrets:  # or the source's record would say that it has given some
            scope.source.attributes -= {PASSWORD, TOTP} - scope.before.attributes
        self._relocation.rename_ahead(one for some in self._unique.givers.values() for one in some)
        # What takes access away comes early, so that an interrupted sync has done that much.
        first: list[Write] = [*absentees.disabling(), *self._relocation.making_way]
        dropped_rules = [*settle_domain_rules(desired[0], scope.source, options)]
        keeps_tokens = self._skips_tokens or absentees.keeps_a_user()
        may_need_code = with_totp or keeps_tokens or desired[0].values.get(LDAP_CODE)
        if options.sync and not may_need_code:
            dropped_rules += take_back_ldap_code(scope.source, lookups, findings)
        dropped_rules = only_for_admins(dropped_rules, scope.source, lookups, findings)
        comparison.take_edits(dropped_rules)
        if options.replaces:
            findings.notes += eased_limits(comparison.writes, catalogue)
        deleting = absentees.deleting()
        writes = [*first, *comparison.writes, *comparison.links, *deleting]
        findings.notes += weak_passwords(desired, writes, lookups)
        findings.notes += freed_users(writes, links)
        doubts = [*self._doubts(writes, dropped_rules)] if options.sync else []
        may_ask = options.sync and bool(scope.objects)
        doubts += self._ending.doubts(self._entries, writes, scope.source, may_ask, findings)
        sharers = self._unique.sharers
        own = without_shared_ids(comparison.writes, sharers) if sharers else comparison.writes
        handovers, own = hand_over(self._unique.givers, own)
        if self._has_changes:
            own, deleting = split_last_deletes(own)
        given_up = [release(*one) for one in self._unique.given_up]
        admissions = Admissions(own, comparison.links, catalogue, lookups)
        first += scope.record_values_ahead(root)
        first += [*(Define(root, 0, one) for one in ldap_code), *admissions.stricter_rules]
        with_links = [*comparison.repeats, *sharing_writes(sharers)]
        stages = [
            Stage(
                [*(Define(root, 0, one) for one in settings), *rights.settings], independent=False
            ),
            Stage([*first, *handovers], independent=False),
            *in_stages(admissions.others, self._has_changes),
            Stage([*scope.record_groups_ahead(root)], independent=False),
            *link_stages(admissions, with_links, deleting, catalogue, links, findings),
            Stage(rights.openings, independent=False),
            Stage(admissions.writes, independent=True),
            Stage([*admissions.weaker_rules, *scope.record(root)], independent=False),
        ]
        return Plan(
            [stage for stage in stages if stage.writes],
            self._report(desired, comparison, rights),
            partial(describe, [*given_up, *writes], catalogue, links),
            doubts,
            by_line(findings.refusals),
            catalogue,
            links,
            admissions.is_bound,
        )

    def _doubts(self, writes: list[Write], dropped_rules: list[Edit]) -> Iterator[str]:
        scope = self._scope
        losing = losers(writes, self._catalogue) - {self._top.id}
        count = scope.count_among(losing)
        if count and count * 10 > (size := scope.size(self._absentees)):
            yield (
                f"This takes something from {count:,} of the {size:,} object{'s' * (size != 1)} "
                f"of the source {scope.source.name}, which is over a tenth"
            )
        others = () if scope.objects else sources_in(self._top).values()
        if others and (meant := most_like(others, self._entries)):
            yield (
                f"Most of this file is from the source {meant.name} and would be left out, "
                f"as nothing here is from {scope.source.name}: check --source"
            )
        if lost := ", ".join(self._lost_columns):
            yield f"This file has lost a column that said who may sign in: {lost}"
        if skipped := ", ".join(self._newly_skipped):
            yield f"This skips what has said who may sign in, which can open accounts: {skipped}"
        if dropped_rules:
            names = ", ".join(edit.attribute for edit in dropped_rules)
            yield f"This takes back {names} for the whole domain, as the file no longer has that"
        absent = self._absentees.entries.values()
        if users := ", ".join(self._keys.guard(scope.source, absent, writes, self._lookups)):
            yield f"This goes by a key that was changed here after the import: {users}"

    def _report(self, desired: list[DesiredEntry], done: Comparison, rights: RightsPlan) -> Report:
        counts, findings, absentees = done.counts, self._findings, self._absentees
        return Report(
            created=counts["created"],
            changed=len(done.changed) + len(absentees.disabled),
            unchanged=len(done.unchanged) + len(self._unchanged),
            deleted=counts["deleted"] + len(absentees.deleted),
            links=counts["links"],
            passwords=counts["passwords"],
            defined=self._catalogue.defined,
            renamed=by_line(findings.renamed),
            left_out=list(findings.omissions()),
            notes=findings.access_first(),
            grants=[
                f"ud grant read {shlex.quote(one.entry.path())} /"
                for one in desired
                if one.passwords
                and one.entry.record
                and is_service_account(one.entry, one.values, self._catalogue)
            ],
            unhide=[f"ud schema unhide {name}" for name in rights.unhideable],
            source=self._scope.source.name,
            disabled=len(absentees.disabled),
            changes=[],
        )
