"""What a delegate may write. The shared operations ask here, unless an admin of the root writes.

No refusal names an object that the caller cannot read.
"""

from collections.abc import Collection, Iterable, Iterator

from ud_proto.access.affected import at_stake
from ud_proto.access.attribute_rights import check_not_hidden, may_serve_itself
from ud_proto.access.effective_grants import effective_grants, lasts_until
from ud_proto.access.principals import is_organisation
from ud_proto.access.refusals import climbing, outranked
from ud_proto.access.rights import Rights
from ud_proto.access.work_meter import charge
from ud_proto.errors import Forbidden, NoSuchObject
from ud_proto.merge import Atom
from ud_proto.schema.levels import ROLE_NAMES, Level
from ud_proto.schema.model import AttributeDef, ClassDef
from ud_proto.schema.policies import GRANT_LEVELS
from ud_proto.store.entry import Entry


def refuse_delegate(what: str) -> Forbidden:
    return Forbidden(f"{what} needs an admin of the root")


def require(rights: Rights, level: Level, entry: Entry) -> None:
    if not rights.holds(level, entry):
        if not rights.can_read(entry):
            raise NoSuchObject(f"no object has the GUID {entry.id}")
        if rights.granted_on(entry) >= level:
            raise Forbidden(f"a key with the {rights.caller.scope} scope cannot do this")
        path = rights.store.tree.path(entry)
        raise Forbidden(f"this needs the {ROLE_NAMES[level]} right on {path}")
    store = rights.store
    if entry.class_id == store.ids["computer"]:
        raise refuse_delegate("changing a machine")
    if store.tree.is_within(entry, store.ids["/Configuration"]):
        raise refuse_delegate("changing the schema or /Configuration")


def check_create(rights: Rights, parent: Entry, class_: ClassDef, chooses_guid: bool) -> None:
    require(rights, Level.WRITE, parent)
    if class_.name == "computer":
        raise refuse_delegate("creating a machine")
    if chooses_guid:
        raise refuse_delegate("choosing a GUID")


def check_attribute(rights: Rights, entry: Entry, definition: AttributeDef) -> None:
    """Before any value is looked at, so that a refusal tells nothing of those held."""
    if entry.id == rights.principal and may_serve_itself(rights, entry, definition):
        return
    if not definition.policy.grants:
        require(rights, Level.WRITE, entry)
    check_new_attribute(rights, entry, definition)
    if definition.policy.identity:
        check_no_climbing(rights, [entry])
    elif definition.policy.changes_dn:  # as a rename does
        check_affected(rights, at_stake(rights, entry))
    elif definition.policy.grants and entry.class_id == rights.store.ids["user"]:
        raise refuse_delegate("a grant on a user")


def check_new_attribute(rights: Rights, holder: Entry, definition: AttributeDef) -> None:
    """What it takes beyond being a writer. For a new object, ``holder`` is the parent."""
    if definition.policy.grants:
        require(rights, Level.ADMIN, holder)
    if definition.policy.root_admin_only:
        raise refuse_delegate(f"setting {definition.name}")
    check_not_hidden(rights, definition)


def is_guarded(definition: AttributeDef) -> bool:
    """Whether ``check_new_attribute`` can refuse it to a caller from whom it is not hidden."""
    return bool(definition.policy.grants or definition.policy.root_admin_only)


def check_grants_given(
    rights: Rights, container: Entry, definition: AttributeDef, atoms: Iterable[Atom]
) -> None:
    """Otherwise an admin for eight hours could make itself one for good."""
    if level := definition.policy.grants:
        for atom in atoms:
            if atom.value and not rights.holds(level, container, lasts_until(rights.store, atom)):
                raise climbing(rights, "a grant cannot outlast your own: give it an earlier expiry")


def check_credentials(rights: Rights, entry: Entry, level: Level) -> None:
    """``level`` is what it takes to set them on another user. A group's take an admin."""
    if rights.is_root_admin:
        return
    caller = rights.caller
    if entry.id != caller.principal:
        # A password too: whoever signed in as an organisation could make its keys.
        is_group = entry.class_id == rights.store.ids["group"]
        require(rights, Level.ADMIN if is_group else level, entry)
        check_no_climbing(rights, [entry])
    elif caller.scope != "admin" or caller.records_only:
        raise Forbidden("changing your own credentials needs a login, or a key of admin scope")


def check_detach(rights: Rights, top: Entry) -> None:
    """For a delete, a restore or a move. The name is the parent's, so that takes a writer too."""
    require(rights, Level.WRITE, top)
    store = rights.store
    parent_id = store.state.domain_id if top.id in store.tree.displaced else top.parent
    parent = store.entries.get(parent_id or store.state.domain_id)
    if parent is None or not rights.holds(Level.WRITE, parent):
        raise Forbidden("this needs the writer right on the object's parent too")


def check_destination(rights: Rights, entry: Entry, parent: Entry) -> None:
    """A move hands the object to the new ancestors' grantees, so it is judged as a grant is."""
    require(rights, Level.WRITE, parent)
    for grant in rights.grants_over(parent):
        # The principal's own grants are compared, since they apply whichever key it uses next.
        if not any(
            held.level >= grant.level and held.until_us >= grant.until_us
            for held in rights.grants_over(entry)
        ):
            raise climbing(
                rights, "the move would give you more rights on the object than you have now"
            )
    store = rights.store
    # Nothing can be granted on a lone user, so there an admin is no more than a writer.
    is_lone_user = entry.class_id == store.ids["user"] and not store.tree.has_children(entry)
    highest = Level.WRITE if is_lone_user else Level.ADMIN
    for guid in {*rights.inheritance(parent)} - {*rights.inheritance(entry)}:
        for level, until_us in _grants_on(rights, store.entries[guid]):
            if not rights.holds(min(level, highest), entry, until_us):
                raise climbing(
                    rights, "the move would give others more rights on the object than you have"
                )


def check_affected(rights: Rights, entries: Collection[Entry]) -> None:
    """The live objects that a move, a delete or a restore takes, and the grants upon them."""
    ids = rights.store.ids
    computer, machine_key = ids["computer"], ids["machineKey"]
    needle = machine_key.encode()
    for entry in entries:
        if entry.class_id == computer or (entry.may_mention(needle) and entry.values(machine_key)):
            raise refuse_delegate("changing a machine")
        for level, until_us in _grants_on(rights, entry) if entry.has_loose else ():
            if not rights.holds(level, entry, until_us):
                raise climbing(
                    rights,
                    f"others have the {ROLE_NAMES[level]} right on {rights.store.tree.path(entry)},"
                    " and you do not have it for as long, so you cannot move, delete or restore it",
                )
    check_no_climbing(rights, entries)


def check_no_climbing(rights: Rights, principals: Iterable[Entry]) -> None:
    """Refuse unless the caller holds all that these do, for at least as long."""
    store = rights.store
    held = effective_grants(store, (entry.id for entry in principals), rights.at_us)
    charge(store, len(held.memberships) + len(held.grants))
    lacking = [g for g in held.grants if not rights.holds(g.level, g.container, g.until_us)]
    if lacking or any(rights.openings.get(guid, 0) < end for guid, end in held.openings.items()):
        raise outranked(rights, held, lacking)
    for guid, until_us in held.memberships.items():
        group = store.entries[guid]
        if (
            is_organisation(store, group)
            and rights.memberships.get(guid, 0) < until_us
            and not rights.holds(Level.ADMIN, group, until_us)
        ):
            raise climbing(
                rights, "this change affects an organisation that you are not in, or its member"
            )


def _grants_on(rights: Rights, container: Entry) -> Iterator[tuple[Level, int]]:
    """Each grant in force on it, to anyone, with its end."""
    store = rights.store
    for name, level in GRANT_LEVELS.items():
        for atom in container.references(store.ids[name]).values():
            if atom.value is not None and (until_us := lasts_until(store, atom)) > rights.at_us:
                yield level, until_us
