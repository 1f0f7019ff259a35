"""Checking a value where it enters. Replicated and replayed atoms never come this way."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Protocol

from msgspec import Struct

from ud_proto.access.principals import login_of
from ud_proto.access.rights import Rights
from ud_proto.errors import (
    AttributeNotPermitted,
    DuplicateValue,
    IllegalMetaKey,
    SingleValued,
    SyntaxViolation,
    TooLarge,
    UnknownFacet,
)
from ud_proto.merge import MAX_META_BYTES, Atom, Meta, meta_bytes
from ud_proto.naming import fold
from ud_proto.schema.builtin import UNKNOWN_BUILT_IN
from ud_proto.schema.model import AttributeDef
from ud_proto.store.entry import Entry
from ud_proto.store.store import Store
from ud_proto.syntax.password_hashes import check_hash, looks_hashed
from ud_proto.syntax.scalars import check_string

MetaByName = Mapping[str, Sequence[str]]


class GivenValue(Protocol):
    @property
    def value(self) -> str: ...
    @property
    def meta(self) -> MetaByName | None: ...


class Value(Struct, frozen=True, gc=False):
    value: str
    meta: MetaByName | None = None


Checked = dict[str | None, tuple[str, Meta | None]]
"""Stored forms, with their metadata, by set key."""


def listed(given: str | Sequence[GivenValue]) -> Sequence[GivenValue]:
    """A bare text is one value without metadata."""
    return [Value(given)] if isinstance(given, str) else given


def writable_attribute(store: Store, name: str) -> AttributeDef:
    definition = store.schema.attribute_named(name)
    if definition.policy is UNKNOWN_BUILT_IN:
        raise AttributeNotPermitted(f"{definition.name} is of a later release: upgrade this node")
    if definition.policy.secret and not (
        definition.policy.takes_hash or definition.policy.takes_secret
    ):
        raise AttributeNotPermitted(f"{definition.name} is a secret, set through its own endpoint")
    return definition


def takes_any_text(definition: AttributeDef) -> bool:
    """Whether ``check_values`` stores any one text as it is given, up to the size limit."""
    policy = definition.policy
    return definition.canonical is check_string and not (policy.takes_hash or policy.check)


def canonical(definition: AttributeDef, text: str) -> str:
    if definition.policy.takes_hash and not looks_hashed(text):
        raise AttributeNotPermitted(
            f"{definition.name} takes only a hash: a password is set through its own endpoint"
        )
    try:
        if definition.policy.takes_hash:
            check_hash(text)  # as an import brings it
        return definition.canonical(text)
    except SyntaxViolation as error:
        raise SyntaxViolation(f"{definition.name}: {error}") from None


def check_values(
    store: Store,
    definition: AttributeDef,
    values: Iterable[GivenValue],
    held: Callable[[str | None], Atom | None] | None = None,
    limits: Rights | None = None,
) -> Checked:
    """``held`` gives the atom now in a slot: a reference that is already there may dangle."""
    checked: Checked = {}
    for given in values:
        value = canonical(definition, given.value)
        key = definition.set_key(value)
        if key in checked:
            if key is None:
                raise SingleValued(f"{definition.name} takes one value")
            raise DuplicateValue(f"{definition.name} was given {value[:100]!r} twice")
        if check := definition.policy.check:
            previous = held(key) if held else None
            if not (previous and previous.value == value):
                check(value)
        meta = None
        if definition.is_reference or given.meta:
            previous = held(key) if held else None
            if definition.is_reference and not (previous and previous.value == value):
                # The target's own copy of its GUID, so that a link holds no second one.
                value = _checked_target(store, definition, value, limits).id
                key = key and value
            if given.meta:
                meta = _check_meta(
                    store, definition, given.meta, previous.meta if previous else None, limits
                )
        checked[key] = value, meta
    return checked


def _checked_target(
    store: Store, definition: AttributeDef, guid: str, limits: Rights | None
) -> Entry:
    target = store.alive(guid)
    # Everyone can read the schema's summary, and so can name a facet to attach.
    if target is None or not (not limits or limits.can_name(target) or guid in store.schema.facets):
        raise SyntaxViolation(f"{definition.name}: no live object has the GUID {guid}")
    policy = definition.policy
    if (policy.grants or policy.is_setting) and not _is_principal(store, target):
        raise SyntaxViolation(f"{definition.name}: {guid} is neither a user nor a group")
    if definition.id == store.ids["attachedFacets"] and guid not in store.schema.facets:
        raise UnknownFacet(f"{guid} is not a facet definition")
    return target


def _is_principal(store: Store, entry: Entry) -> bool:
    ids = store.ids
    return entry.class_id in (ids["user"], ids["group"]) or bool(login_of(store, entry))


def _check_meta(
    store: Store,
    definition: AttributeDef,
    given: MetaByName,
    previous: Meta | None,
    limits: Rights | None,
) -> Meta | None:
    meta: Meta = {}
    for name, texts in given.items():
        key = store.schema.attributes_by_name.get(fold(name))
        if key is None or key.id not in definition.legal_meta:
            raise IllegalMetaKey(f"{definition.name} does not allow the meta key {name[:100]!r}")
        if key.id in meta:
            raise DuplicateValue(f"the meta key {key.name} was given twice")
        kept = (previous or {}).get(key.id)
        if list(texts) == kept:
            meta[key.id] = kept
        elif checked := check_values(store, key, map(Value, texts), limits=limits):
            meta[key.id] = [checked[slot][0] for slot in sorted(checked, key=lambda k: k or "")]
    if (size := meta_bytes(meta)) > MAX_META_BYTES and meta != previous:
        raise TooLarge(f"a value's metadata is at most {MAX_META_BYTES} bytes (8 MiB), not {size}")
    return dict(sorted(meta.items())) or None
