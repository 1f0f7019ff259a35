"""Finding and reading objects, with the node's own authority or with a user's rights."""

from collections.abc import Iterable
from typing import Literal

from ud_proto.access.rights import Rights
from ud_proto.clock import Now
from ud_proto.directory.lookup import check_joined
from ud_proto.directory.node import Node
from ud_proto.embedding.arguments import Target, expect, expect_time, look_up
from ud_proto.embedding.signing_in import rights_of
from ud_proto.errors import AttributeNotPermitted, NoSuchObject, UnknownAttribute
from ud_proto.mapping.catalog import Catalog, catalog_of
from ud_proto.naming import fold
from ud_proto.plain_values import Scalar, to_text
from ud_proto.search import Filter, build_filter, parse_filter
from ud_proto.search.filters import And, Equal, Extensible, Not, Or
from ud_proto.search.groups import in_force
from ud_proto.search.query import Query, Scope, matches
from ud_proto.search.read_view import ReadView, Subject
from ud_proto.store.entry import Entry, Stage


def find(
    node: Node, guid_or_path: Target, *, now: Now | None = None, as_user: Target | None = None
) -> Entry:
    """A GUID also finds a tombstone. Raises ``NoSuchObject``, ``BadObjectId`` or ``NoRoot``."""
    rights = _rights(node, now, as_user)
    return look_up(node.store, guid_or_path, rights, "guid_or_path")


def path_of(node: Node, guid_or_path: Target) -> str:
    """Where the object shows, after any repair."""
    entry = find(node, guid_or_path)
    return node.store.tree.path(entry)


def values_of(
    node: Node,
    guid_or_path: Target,
    attribute: str,
    *,
    now: Now | None = None,
    as_user: Target | None = None,
) -> list[str]:
    """The stored values, sorted. With ``now``, not those that have expired or name the deleted.

    Raises as ``find`` does, or ``UnknownAttribute``.
    """
    rights = _rights(node, now, as_user)
    store = node.store
    entry = look_up(store, guid_or_path, rights, "guid_or_path")
    definition = store.schema.attribute_named(expect("attribute", attribute, str))
    if rights and definition.policy.secret:
        raise AttributeNotPermitted(f"{definition.name} is a secret, which nobody can read")
    if rights and not rights.can_see(definition.id, entry):
        return []
    if now is None:
        return sorted(entry.values(definition.id))
    return sorted(
        atom.value
        for atom in entry.slots(definition.id).values()
        if atom.value is not None
        and in_force(store, atom, now.wall_us)
        and (not atom.is_reference or store.alive(atom.value))
    )


def children(
    node: Node, parent: Target = "/", *, now: Now | None = None, as_user: Target | None = None
) -> list[Entry]:
    """The live children, in caseless name order."""
    rights = _rights(node, now, as_user)
    named = node.store.tree.children_by_name(look_up(node.store, parent, rights, "parent").id)
    return [named[name] for name in sorted(named) if not rights or rights.can_read(named[name])]


def find_all(
    node: Node,
    filter: str,
    *values: Scalar,
    base: Target = "/",
    scope: Literal["base", "one", "sub", "children"] = "sub",
    now: Now | None = None,
    as_user: Target | None = None,
) -> list[Entry]:
    """Every match of an RFC 4515 filter, in path order.

    Put untrusted text in ``values``, which fill the filter's ``{}`` fields and match only
    themselves. A filter on something that can expire, such as membership, needs ``now``.
    Raises ``UnknownAttribute`` for a name that the schema lacks, which would match nothing.
    """
    if any(isinstance(value, Now) for value in values):
        raise TypeError("give the time by its name: find_all(node, filter, now=...)")
    if expect("scope", scope, str).upper() not in Scope.__members__:
        raise ValueError(f"scope should be base, one, sub or children, not {scope!r}")
    text = expect("filter", filter, str)
    parsed = parse_filter(build_filter(text, *map(to_text, values)) if values else text)
    rights = _rights(node, now, as_user)
    view = _view(node, rights, now)
    _check_names(catalog_of(node.store.schema), parsed)
    # Everyone can search from the root, and finds what they can read.
    top = _live(node, base, None if base in ("/", node.domain_id) else rights, "base")
    return _matches(view, Query(parsed, top, Scope[scope.upper()]))


def groups_of(node: Node, entry: Target, now: Now, *, as_user: Target | None = None) -> list[Entry]:
    """Every group that holds the object now, directly or through other groups."""
    return _through_nesting(node, entry, "member", expect_time(now), as_user)


def members_of(
    node: Node, group: Target, now: Now, *, as_user: Target | None = None
) -> list[Entry]:
    """Everything in the group now, directly or through other groups, those groups included."""
    return _through_nesting(node, group, "memberOf", expect_time(now), as_user)


def _check_names(catalog: Catalog, filter_: Filter) -> None:
    if isinstance(filter_, And | Or):
        for term in filter_.terms:
            _check_names(catalog, term)
    elif isinstance(filter_, Not):
        _check_names(catalog, filter_.term)
    elif filter_.attribute and not catalog.field(filter_.attribute):
        name = filter_.attribute.partition(";")[0]
        if name.lower() in catalog.secrets:
            raise AttributeNotPermitted(f"{name} is a secret, which no filter can test")
        if not catalog.field(name):
            raise UnknownAttribute(f"no attribute is named {name[:100]!r}")


def _through_nesting(
    node: Node, target: Target, attribute: str, now: Now, as_user: Target | None
) -> list[Entry]:
    rights = _rights(node, now, as_user)
    view, guid = _view(node, rights, now), _live(node, target, rights, "the object").id
    others = Not(Equal("entryUUID", guid))  # in a loop, a group holds itself
    nested: Filter = And((Extensible(attribute, "inChainMatch", guid), others))
    return _matches(view, Query(nested, _live(node, "/", None, "base")))


class _Timeless(ReadView):
    """The view of a caller who gave no time. No guess at it could be safe."""

    __slots__ = ()

    @property
    def now_us(self) -> int:
        raise TypeError("this filter asks about something that can expire, so it needs now=")

    @now_us.setter
    def now_us(self, _: int) -> None:
        pass


def _view(node: Node, rights: Rights | None, now: Now | None) -> ReadView:
    check_joined(node.store)  # or a removed member would still be one
    if now is None:
        return _Timeless(node.store, None, 0)
    return ReadView(node.store, rights if rights and not rights.sees_all else None, now.wall_us)


def _matches(view: ReadView, query: Query) -> list[Entry]:
    found: Iterable[object] = matches(view, catalog_of(view.store.schema), query)
    entries = [subject.entry for subject in found if isinstance(subject, Subject)]
    return sorted(entries, key=lambda entry: fold(view.store.tree.path(entry)))


def _live(node: Node, target: Target, rights: Rights | None, name: str) -> Entry:
    if (entry := look_up(node.store, target, rights, name)).stage is not Stage.ALIVE:
        raise NoSuchObject(f"{entry.id} is {entry.stage}")
    return entry


def _rights(node: Node, now: Now | None, as_user: Target | None) -> Rights | None:
    expect("node", node, Node).check_thread()
    if now is not None:
        expect_time(now)
    if as_user is None:
        return None
    if now is None:
        raise TypeError("as_user needs now=, since accounts and grants expire")
    return rights_of(node, as_user, now)
