"""Every name of every attribute, by which a client tells an alias from a mistake."""

from hashlib import sha256
from typing import Final
from weakref import WeakKeyDictionary

from ud_proto.api.call import JSON_TYPE, Call
from ud_proto.api.converters import encode
from ud_proto.api.payloads import AttributeNames
from ud_proto.schema.model import Schema

_VERSION_HEADER: Final = "ud-names"
_TABLES: WeakKeyDictionary[Schema, AttributeNames] = WeakKeyDictionary()


def attribute_names(schema: Schema) -> AttributeNames:
    if (table := _TABLES.get(schema)) is None:
        table = _TABLES[schema] = _table(schema)
    return table


def result_headers(call: Call) -> tuple[tuple[str, str], ...]:
    """A client that asks is told the table's version, and so fetches it only when that changes."""
    if _VERSION_HEADER not in call.request.headers:
        return (JSON_TYPE,)
    return JSON_TYPE, (_VERSION_HEADER, attribute_names(call.store.schema).version)


def _table(schema: Schema) -> AttributeNames:
    from ud_proto.mapping.catalog import catalog_of

    catalog = catalog_of(schema)
    stored = {definition.name: definition.syntax for definition in schema.attributes.values()}
    meanings = {name.lower(): [name] for name in stored}
    meanings |= {name: [secret.name] for name, secret in catalog.secrets.items()}
    syntaxes = dict(stored)
    for name in catalog.names():
        fields = catalog.meanings(name)
        found = [*meanings.get(name, ()), *(field.name for field in fields)]
        found += [field.definition.name for field in fields if field.definition]
        meanings[name] = [*dict.fromkeys(found)]
        for field in fields:
            syntaxes.setdefault(field.name, field.syntax)
    table = AttributeNames(
        "", dict(sorted(meanings.items())), dict(sorted(syntaxes.items())), sorted(stored)
    )
    table.version = sha256(encode(table)).hexdigest()[:16]
    return table
