"""From the attributes of an LDAP add, to the class and the attributes of a create."""

from collections.abc import Iterable, Sequence

from ud_proto.directory.values import Value
from ud_proto.mapping.catalog import catalog_of
from ud_proto.mapping.identity_fields import ClassField, NamingField
from ud_proto.mapping.modifications import (
    class_names,
    naming_to_store,
    stored_forms,
    undefined,
    writable_field,
)
from ud_proto.mapping.results import LdapError, Result
from ud_proto.mapping.standard_classes import classes_to_store, ldap_name, native_class
from ud_proto.naming import Rdn, is_keystring
from ud_proto.schema.model import ClassDef, Schema
from ud_proto.schema.standard import OBJECT_CLASS, RDN_TYPE
from ud_proto.search.fields import Field, StoredField
from ud_proto.search.read_view import ReadView


def new_entry(
    view: ReadView, rdn: Rdn, attributes: Iterable[tuple[str, Sequence[bytes]]]
) -> tuple[ClassDef, dict[str, list[Value]]]:
    schema = view.store.schema
    catalog = catalog_of(schema)
    given: dict[Field, list[str]] = {}
    listed: list[bytes] = []
    for name, values in attributes:
        field = writable_field(catalog, name)
        if isinstance(field, ClassField):
            listed += values
        else:
            given.setdefault(field, []).extend(stored_forms(view, field, values))
    classes = class_names(listed)
    class_ = _class_of(schema, classes)
    # The RDN's value belongs to the entry, listed or not (RFC 4511 §4.7).
    if isinstance(naming := catalog.field(rdn.type), StoredField):
        held = given.setdefault(naming, [])
        if naming.rule.key(rdn.value) not in map(naming.rule.key, held):
            held.append(rdn.value)
    stored: dict[str, list[str]] = {}
    for field, texts in given.items():
        if isinstance(field, NamingField):
            texts = naming_to_store(field, rdn.type, rdn.value, texts)
        if not texts:
            continue
        if field.definition is None:
            raise undefined(field.name)
        # member, uniqueMember and memberUid may all name one user.
        earlier = stored.get(field.definition.name)
        stored[field.definition.name] = list(dict.fromkeys(earlier + texts)) if earlier else texts
    if view.ids[OBJECT_CLASS] in class_.surface:
        if extra := classes_to_store(class_.name, classes):
            stored[OBJECT_CLASS] = extra
        if rdn_type := rdn_type_to_store(class_, rdn):
            stored[RDN_TYPE] = [rdn_type]
    return class_, {name: [Value(text) for text in texts] for name, texts in stored.items()}


def rdn_type_to_store(class_: ClassDef, rdn: Rdn) -> str | None:
    """None where the class's own prefix is to show."""
    typed = is_keystring(rdn.type) and rdn.type not in ("x", "X", class_.dn_prefix)
    return rdn.type if typed else None


def _class_of(schema: Schema, classes: Sequence[str]) -> ClassDef:
    """A class from a namespace comes first, as the most particular."""
    if hyphenated := {name.lower() for name in classes if "-" in name}:
        for definition in schema.classes.values():
            if ldap_name(definition.name).lower() in hyphenated:
                return definition
    if (native := native_class(classes)) is None:
        raise LdapError(
            Result.OBJECT_CLASS_VIOLATION,
            "objectClass should name a kind of user, group, organizationalUnit or device, "
            "or a class in this directory's schema",
        )
    return schema.classes_by_name[native.lower()]
