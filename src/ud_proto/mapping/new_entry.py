"""From the attributes of an LDAP add, to the class and the attributes of a create."""

from collections import Counter
from collections.abc import Iterable, Sequence
from operator import itemgetter
from typing import Final

from msgspec import Struct

from ud_proto.directory.values import Value
from ud_proto.mapping.account_changes import account_values
from ud_proto.mapping.account_states import strictest
from ud_proto.mapping.catalog import Catalog, catalog_of
from ud_proto.mapping.field_values import check_distinct, is_text, stored_forms
from ud_proto.mapping.identity_fields import ClassField, NamingField
from ud_proto.mapping.local_members import divide_logins
from ud_proto.mapping.lookup import check_type_kept
from ud_proto.mapping.modifications import (
    cannot_hold_rdn,
    class_names,
    target_field,
    undefined,
    writable_fields,
)
from ud_proto.mapping.results import LdapError, Result
from ud_proto.mapping.shape import SHAPE_ATTRIBUTES, exact_rdn_to_store, rdn_type_to_store
from ud_proto.mapping.stand_ins import AccountStateField
from ud_proto.mapping.standard_classes import (
    class_for,
    classes_to_store,
    marks,
)
from ud_proto.mapping.values import to_bytes
from ud_proto.naming import Rdn
from ud_proto.naming.ldap_dns import shown_rdn_type
from ud_proto.schema.model import ClassDef, Schema
from ud_proto.schema.standard import COMMON_NAME, EXACT_RDN, LOCAL_MEMBER, OBJECT_CLASS, RDN_TYPE
from ud_proto.search.exact_rdns import is_plain
from ud_proto.search.fields import Field, StoredField
from ud_proto.search.membership_fields import MemberUidField
from ud_proto.search.read_view import ReadView

_MAX_REMEMBERED_LISTS: Final = 64
_MAX_REMEMBERED_CHARS: Final = 4096
_MAX_CLASS_LISTS_OF_A_PLAN: Final = 8
_NAME: Final = itemgetter(0)
# What an add may write besides the attributes that it names.
_IMPLIED: Final = frozenset((*SHAPE_ATTRIBUTES, LOCAL_MEMBER))


_Attributes = Sequence[tuple[str, Sequence[bytes]]]
_Given = dict[str, str | list[Value]]


class _Plan(Struct):
    """What the type of an add's RDN and the names of its attributes settle.

    A client lists the same few in all its adds, so the catalog keeps these.
    """

    texts: list[str | None]  # the wire name of each that holds text which nothing else bears on
    # Set where the others are only its classes and perhaps the naming attribute of its RDN.
    classes_at: int | None = None
    name_at: int | None = None
    name_stored_in: str | None = None  # where that attribute is an ordinary one, as ``uid`` is
    # For such adds, what ``_map_others`` gave, by the classes and whether there is a password.
    mapped: dict[tuple[object, ...], tuple[ClassDef, _Given]] = {}


def new_entry(
    view: ReadView, rdn: Rdn, native_name: str, attributes: _Attributes, has_password: bool = False
) -> tuple[ClassDef, _Given]:
    catalog = catalog_of(view.store.schema)
    plan = _plan_of(catalog, rdn, attributes)
    texts: _Given = {}
    others, key = [], None
    for attribute, wire_name in zip(attributes, plan.texts, strict=True):
        if wire_name and len(attribute[1]) == 1:
            texts[wire_name] = attribute[1][0].decode("utf-8", "surrogateescape")
        else:
            others.append(attribute)
    if texts.get(COMMON_NAME) == native_name:  # it may show without being stored
        del texts[COMMON_NAME]
        others.append(("cn", [to_bytes(native_name)]))
    if (
        plan.classes_at is not None
        and len(others) == plan.texts.count(None)
        and (plan.name_at is None or attributes[plan.name_at][1] == [to_bytes(native_name)])
        and rdn.value == native_name
        and is_plain(rdn)
    ):
        key = has_password, *attributes[plan.classes_at][1]  # all else is implied by its name
    if key is None or (mapped := plan.mapped.get(key)) is None:
        mapped = _map_others(view, rdn, native_name, others, texts, has_password)
        if key and len(plan.mapped) < _MAX_CLASS_LISTS_OF_A_PLAN:
            plan.mapped[key] = mapped
    texts |= mapped[1]
    if key and plan.name_stored_in:
        texts[plan.name_stored_in] = native_name
    return mapped[0], texts


def _map_others(
    view: ReadView,
    rdn: Rdn,
    native_name: str,
    attributes: _Attributes,
    text_names: Iterable[str],
    has_password: bool,
) -> tuple[ClassDef, _Given]:
    schema = view.store.schema
    catalog = catalog_of(schema)
    meant: list[tuple[tuple[Field, ...], Sequence[bytes]]] = []
    listed: list[bytes] = []
    stored: dict[str, list[str]] = {}
    for name, values in attributes:
        fields = writable_fields(catalog, name)
        if type(first := fields[0]) is StoredField:
            meant.append((fields, values))
        elif type(first) is ClassField:
            listed += values
        elif type(first) is AccountStateField:
            attribute, texts = first.state.attribute, account_values(view, first, values)
            stored[attribute] = strictest([*stored.get(attribute, ()), *texts])
        elif type(first) is MemberUidField:
            users, local = divide_logins(view, values)
            meant.append((fields, users))
            stored.setdefault(LOCAL_MEMBER, []).extend(local)
        else:
            meant.append((fields, values))
    class_, classes = _classes_of(schema, catalog, listed, has_password)
    by_meaning: dict[tuple[Field, ...], tuple[Field, list[str]]] = {}  # with the field to write
    for fields, values in meant:
        field = target_field(fields, class_.surface)
        if fields in by_meaning:
            by_meaning[fields][1].extend(stored_forms(view, field, values))
        else:
            by_meaning[fields] = field, stored_forms(view, field, values)
    # The RDN's values belong to the entry, listed or not (RFC 4511 §4.7).
    for type_, value in (rdn[:2], *rdn.others):
        fields = tuple(catalog.meanings(type_))
        is_name = value == native_name and type_ == rdn.type
        if fields and isinstance(fields[0], StoredField if is_name else (StoredField, NamingField)):
            naming, held = by_meaning.setdefault(fields, (target_field(fields, class_.surface), []))
            (text,) = stored_forms(view, naming, [to_bytes(value)])
            if text not in held and naming.rule.key(text) not in map(naming.rule.key, held):
                held.append(text)
    for fields, (field, texts) in by_meaning.items():
        if len(texts) > 1:
            check_distinct(field, texts)
        if type(fields[0]) is NamingField:
            texts = fields[0].to_store(class_.name, rdn, native_name, texts)
        if not texts:
            continue
        if field.definition is None:
            raise undefined(field.name)
        # member, uniqueMember and memberUid may all name one user.
        earlier = stored.get(field.definition.name)
        stored[field.definition.name] = list(dict.fromkeys(earlier + texts)) if earlier else texts
    shape = rdn_type_to_store(rdn.type, class_.dn_prefix)
    shape[EXACT_RDN] = exact_rdn_to_store(rdn, native_name)
    shape[OBJECT_CLASS] = classes_to_store(
        class_.name, classes, marks(class_.name, {*text_names, *stored})
    )
    for name, texts in shape.items():
        if texts and view.ids[name] in class_.surface:
            stored[name] = texts
        elif texts and name == EXACT_RDN:
            raise cannot_hold_rdn(class_.name)
    check_type_kept(rdn.type, shown_rdn_type(stored.get(RDN_TYPE, ()), class_.dn_prefix))
    given: _Given = {}
    for name, texts in stored.items():
        if texts:
            given[name] = texts[0] if len(texts) == 1 else [*map(Value, texts)]
    return class_, given


def _plan_of(catalog: Catalog, rdn: Rdn, attributes: _Attributes) -> _Plan:
    if rdn.others:
        return _Plan([None] * len(attributes))
    known, key = catalog.plans_of_adds, (rdn.type, *map(_NAME, attributes))
    plan: _Plan | None = known.get(key)
    if plan is None:
        plan = _plan(catalog, rdn.type, key[1:])
        if len(known) >= _MAX_REMEMBERED_LISTS:
            known.clear()
        if sum(map(len, key)) <= _MAX_REMEMBERED_CHARS:  # options can make a name of any length
            known[key] = plan
    return plan


def _plan(catalog: Catalog, rdn_type: str, names: Sequence[str]) -> _Plan:
    meanings = [writable_fields(catalog, name) for name in names]
    naming = tuple(catalog.meanings(rdn_type))
    written = Counter(field.definition for fields in (*meanings, naming) for field in fields)
    texts = [
        _holder_of_text(first) if not others and written[first.definition] == 1 else None
        for first, *others in meanings
    ]
    name_at = meanings.index(naming) if naming in meanings else None
    match naming, [at for at, text in enumerate(texts) if text is None and at != name_at]:
        case [field], [at] if type(meanings[at][0]) is ClassField:
            if type(field) is NamingField and field.name == rdn_type.lower():
                return _Plan(texts, at, name_at)
            if is_text(field) and field.name not in _IMPLIED:
                return _Plan(texts, at, name_at, field.name)
    return _Plan(texts)


def _holder_of_text(field: Field) -> str | None:
    """The wire name of the attribute that takes the field's value as it is given."""
    if type(field) is NamingField and field.definition and field.definition.name == COMMON_NAME:
        return COMMON_NAME
    return field.name if is_text(field) and field.name not in _IMPLIED else None


def _classes_of(
    schema: Schema, catalog: Catalog, listed: Sequence[bytes], has_password: bool
) -> tuple[ClassDef, Sequence[str]]:
    """Our class, and the LDAP ones. A client lists the same few in all its adds."""
    known, key = catalog.classes_of_adds, (has_password, *listed)
    if (found := known.get(key)) is None:
        classes = class_names(schema, listed)
        if len(known) >= _MAX_REMEMBERED_LISTS:
            known.clear()
        found = known[key] = _class_of(schema, classes, has_password), classes
    return found


def _class_of(schema: Schema, classes: Sequence[str], has_password: bool) -> ClassDef:
    wire_names = (one.name for one in schema.classes.values())
    if (name := class_for(classes, wire_names, schema.ldap_classes, has_password)) is None:
        raise LdapError(
            Result.OBJECT_CLASS_VIOLATION,
            "objectClass should name a structural class that this directory knows: "
            "`ud schema import` adds a site's own",
        )
    return schema.class_named(name)
