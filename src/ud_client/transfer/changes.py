"""A plan in words: what it does to each object, and from which of them it takes something."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence

from ud_client.transfer.catalogue import Catalogue
from ud_client.transfer.links import Link, Links, link_to
from ud_client.transfer.report import Change, Finding
from ud_client.transfer.snapshot import join_path, parent_path
from ud_client.transfer.writes import (
    Create,
    Delete,
    Edit,
    Move,
    Relocate,
    SetPassword,
    SetSecret,
    Write,
)
from ud_proto.schema.builtin import RevokedBy
from ud_proto.schema.sign_in import ACCOUNT_STARTS
from ud_proto.schema.standard import ACCOUNT_EXPIRES, PASSWORD
from ud_proto.syntax import parse_timestamp

_LIMITS = {ACCOUNT_EXPIRES: "end", ACCOUNT_STARTS: "start"}


def describe(writes: Sequence[Write], catalogue: Catalogue, links: Links) -> Iterator[Change]:
    """A temporary rename counts only if these writes leave the object under that name."""
    definitions = catalogue.definitions
    last_placed = {one.entry: one for one in writes if isinstance(one, Relocate | Delete)}

    def texts(write: Create | Edit, name: str, values: Iterable[Link], added: bool) -> list[str]:
        shown = []
        for value in values:
            text = links.path_of(value) if definitions[name].is_reference else str(value)
            meta = write.meta.get((name, value), {}) if added else {}
            shown.append(text + "".join(f" ({key} {', '.join(meta[key])})" for key in meta))
        return shown

    for write in writes:
        path = links.path_of(write.entry)
        match write:
            case Create():
                policies = {name: definitions[name].policy for name in write.values}
                values = {
                    name: texts(write, name, write.values[name], True)
                    for name, policy in policies.items()
                    if write.values[name] and not (policy.secret or policy.bookkeeping)
                }
                yield Change(path, "create", class_=write.entry.class_, values=values)
                secrets = [name for name, policy in policies.items() if policy.secret]
                for name in [PASSWORD, *secrets] if write.passwords else secrets:
                    yield Change(path, "set-secret", name)
            case Edit(attribute=name) if not definitions[name].policy.bookkeeping:
                add = texts(write, name, write.add, True)
                yield Change(path, "edit", name, add, texts(write, name, write.remove, False))
            case SetPassword(replaces=True):
                yield Change(path, "set-secret" if write.passwords else "remove-secret", PASSWORD)
            case SetSecret(replaces=True):
                yield Change(
                    path, "set-secret" if write.values else "remove-secret", write.attribute
                )
            case Relocate() if last_placed[write.entry] is not write:
                pass
            case Move() | Relocate():
                under = write.parent.path() if write.parent else parent_path(path)
                yield Change(path, "move", to=join_path(under, write.name))
            case Delete():
                yield Change(path, "delete")


def losers(writes: Iterable[Write], catalogue: Catalogue) -> set[Link]:
    """The objects that lose a value, a membership, a secret, their access or their life.

    A value that gives way to another is no loss, unless that ends some access.
    """
    found: set[Link] = set()
    for write in writes:
        match write:
            case Edit(attribute="member"):
                found.update(write.remove)
            case Edit() if takes_away(write, catalogue):
                found.add(link_to(write.entry))
            case Delete() | SetPassword(passwords=[]) | SetSecret(values=[]):
                found.add(link_to(write.entry))
    return found


def eased_limits(writes: Iterable[Write], catalogue: Catalogue) -> Iterator[Finding]:
    """Whose account gets longer to live. The old limit may have been set here, and on purpose."""
    now_us = time.time_ns() // 1000
    for edit in writes:
        if not (isinstance(edit, Edit) and edit.attribute in _LIMITS and edit.remove):
            continue
        word = _LIMITS[edit.attribute]
        has_started = word == "start" and parse_timestamp(str(edit.remove[0])) <= now_us
        if not (has_started or takes_away(edit, catalogue)):
            without = "lets it start now" if word == "start" else "gives it no end"
            now = f"has it {word} at {edit.add[0]}" if edit.add else without
            yield edit.entry.finding(f"was to {word} at {edit.remove[0]}, and the file {now}")


def awaiting_policies(
    not_made: Iterable[Write], is_bound: Callable[[Link], bool], links: Links
) -> Iterator[Finding]:
    """Who exists and has yet to join a group that is under a sign-in policy. They may have left
    another, and so sign in more easily than either the directory or the file had it."""
    awaited: dict[Link, list[str]] = {}
    for write in not_made:
        if (
            isinstance(write, Edit)
            and write.attribute == "member"
            and is_bound(link_to(write.entry))
        ):
            for member in write.add:
                if isinstance(member, str) and links.snapshot.get(member):
                    awaited.setdefault(member, []).append(links.path_of(write.entry))
    for member, groups in awaited.items():
        reason = (
            f"has yet to join {', '.join(groups)}, whose sign-in policy does not bind it meanwhile"
        )
        yield Finding(0, links.path_of(member), reason)


def takes_away(edit: Edit, catalogue: Catalogue) -> bool:
    policy = catalogue.definitions[edit.attribute].policy
    match policy.revoked_by:
        case RevokedBy.TRUE:
            return "true" in edit.add
        case RevokedBy.REMOVAL:
            return bool(edit.remove)
        case RevokedBy.EARLIER_TIME | RevokedBy.LATER_TIME:
            new, old = ([parse_timestamp(str(one)) for one in it] for it in (edit.add, edit.remove))
            is_end = policy.revoked_by is RevokedBy.EARLIER_TIME
            return bool(new) and (not old or (new < old) == is_end)
    return not policy.bookkeeping and len(edit.remove) > len(edit.add)
