"""From the attributes of an LDAP add, to the class and the attributes of a create."""

from collections import Counter
from collections.abc import Sequence
from operator import itemgetter
from typing import Final

from ud_proto.directory.values import Value
from ud_proto.mapping.account_changes import account_values
from ud_proto.mapping.account_states import strictest
from ud_proto.mapping.catalog import Catalog, catalog_of
from ud_proto.mapping.field_values import check_distinct, stored_forms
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
from ud_proto.mapping.values import read_text, to_bytes
from ud_proto.naming import Rdn
from ud_proto.naming.ldap_dns import shown_rdn_type
from ud_proto.schema.model import ClassDef, Schema
from ud_proto.schema.standard import EXACT_RDN, LOCAL_MEMBER, OBJECT_CLASS, RDN_TYPE
from ud_proto.search.fields import Field, StoredField
from ud_proto.search.membership_fields import MemberUidField
from ud_proto.search.read_view import ReadView

_MAX_REMEMBERED_LISTS: Final = 64
_MAX_REMEMBERED_CHARS: Final = 4096
_NAME: Final = itemgetter(0)
# What an add may write besides the attributes that it names.
_IMPLIED: Final = frozenset((*SHAPE_ATTRIBUTES, LOCAL_MEMBER))


def new_entry(
    view: ReadView,
    rdn: Rdn,
    native_name: str,
    attributes: Sequence[tuple[str, Sequence[bytes]]],
    has_password: bool = False,
) -> tuple[ClassDef, dict[str, str | list[Value]]]:
    schema = view.store.schema
    catalog = catalog_of(schema)
    meant: list[tuple[tuple[Field, ...], Sequence[bytes]]] = []
    listed: list[bytes] = []
    stored: dict[str, list[str]] = {}
    given: dict[str, str | list[Value]] = {}
    as_given = _texts_of(catalog, rdn, attributes)
    for (name, values), wire_name in zip(attributes, as_given, strict=True):
        if wire_name and len(values) == 1:
            given[wire_name] = read_text(values[0])
            continue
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
        class_.name, classes, marks(class_.name, {*given, *stored})
    )
    for name, texts in shape.items():
        if texts and view.ids[name] in class_.surface:
            stored[name] = texts
        elif texts and name == EXACT_RDN:
            raise cannot_hold_rdn(class_.name)
    check_type_kept(rdn.type, shown_rdn_type(stored.get(RDN_TYPE, ()), class_.dn_prefix))
    for name, texts in stored.items():
        if texts:
            given[name] = texts[0] if len(texts) == 1 else [*map(Value, texts)]
    return class_, given


def _texts_of(
    catalog: Catalog, rdn: Rdn, attributes: Sequence[tuple[str, Sequence[bytes]]]
) -> Sequence[str | None]:
    """For each attribute its wire name, if it holds text that nothing else in the add bears on.

    A client lists the same few attributes in all its adds.
    """
    if rdn.others:
        return [None] * len(attributes)
    known, key = catalog.texts_of_adds, (rdn.type, *map(_NAME, attributes))
    if (found := known.get(key)) is None:
        meanings = [writable_fields(catalog, name) for name in key[1:]]
        written = Counter(
            f.definition for fs in (*meanings, catalog.meanings(rdn.type)) for f in fs
        )
        found = [
            first.name
            if not others
            and type(first) is StoredField
            and (first.syntax, first.rule.family) == ("string", "text")
            and written[first.definition] == 1
            and first.name not in _IMPLIED
            else None
            for first, *others in meanings
        ]
        if len(known) >= _MAX_REMEMBERED_LISTS:
            known.clear()
        if sum(map(len, key)) <= _MAX_REMEMBERED_CHARS:  # options can make a name of any length
            known[key] = found
    return found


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
