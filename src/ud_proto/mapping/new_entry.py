"""From the attributes of an LDAP add, to the class and the attributes of a create."""

from collections.abc import Iterable, Sequence

from ud_proto.directory.values import Value
from ud_proto.mapping.catalog import catalog_of
from ud_proto.mapping.field_values import stored_forms
from ud_proto.mapping.identity_fields import ClassField, NamingField
from ud_proto.mapping.modifications import (
    class_names,
    target_field,
    undefined,
    writable_fields,
)
from ud_proto.mapping.results import LdapError, Result
from ud_proto.mapping.shape import SHAPE_BY_LDAP_NAME, rdn_type_to_store
from ud_proto.mapping.standard_classes import (
    class_for,
    classes_to_store,
    marks,
)
from ud_proto.naming import Rdn
from ud_proto.schema.model import ClassDef, Schema
from ud_proto.search.fields import Field, StoredField
from ud_proto.search.read_view import ReadView


def new_entry(
    view: ReadView, rdn: Rdn, attributes: Iterable[tuple[str, Sequence[bytes]]]
) -> tuple[ClassDef, dict[str, list[Value]]]:
    schema = view.store.schema
    catalog = catalog_of(schema)
    meant: list[tuple[Sequence[Field], Sequence[bytes]]] = []
    listed: list[bytes] = []
    for name, values in attributes:
        fields = writable_fields(catalog, name)
        if type(fields[0]) is ClassField:
            listed += values
        else:
            meant.append((fields, values))
    classes = class_names(listed)
    class_ = _class_of(schema, classes)
    given: dict[Field, list[str]] = {}
    for fields, values in meant:
        field = target_field(fields, class_.surface)
        texts = stored_forms(view, field, values)
        if type(fields[0]) is NamingField:
            texts = fields[0].to_store(class_.name, rdn, texts)
        given.setdefault(field, []).extend(texts)
    # The RDN's value belongs to the entry, listed or not (RFC 4511 §4.7).
    fields = catalog.meanings(rdn.type)
    if fields and isinstance(fields[0], StoredField):
        naming = target_field(fields, class_.surface)
        held = given.setdefault(naming, [])
        if naming.rule.key(rdn.value) not in map(naming.rule.key, held):
            held.append(rdn.value)
    stored: dict[str, list[str]] = {}
    for field, texts in given.items():
        if not texts:
            continue
        if field.definition is None:
            raise undefined(field.name)
        # member, uniqueMember and memberUid may all name one user.
        earlier = stored.get(field.definition.name)
        stored[field.definition.name] = list(dict.fromkeys(earlier + texts)) if earlier else texts
    shape = rdn_type_to_store(rdn.type, class_.dn_prefix)
    shape[SHAPE_BY_LDAP_NAME["objectClass"]] = classes_to_store(
        class_.name, classes, marks(class_.name, stored)
    )
    for name, texts in shape.items():
        if texts and view.ids[name] in class_.surface:
            stored[name] = texts
    return class_, {name: [Value(text) for text in texts] for name, texts in stored.items()}


def _class_of(schema: Schema, classes: Sequence[str]) -> ClassDef:
    if (name := class_for(classes, (one.name for one in schema.classes.values()))) is None:
        raise LdapError(
            Result.OBJECT_CLASS_VIOLATION,
            "objectClass should name a kind of user, group, organizationalUnit or device, "
            "or a class in this directory's schema",
        )
    return schema.class_named(name)
