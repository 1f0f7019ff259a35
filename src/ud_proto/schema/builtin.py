"""The shapes in which the base and standard definitions are written down."""

from attrs import frozen


@frozen
class Attribute:
    name: str
    syntax: str = "string"
    multi: bool = False
    caseless: bool = False
    aliases: tuple[str, ...] = ()
    legal_meta: tuple[str, ...] = ()


@frozen
class Facet:
    name: str
    optional: tuple[str, ...] = ()
    required: tuple[str, ...] = ()


@frozen
class Class:
    name: str
    dn_prefix: str | None
    facets: tuple[str, ...]
    instantiable: bool = True


@frozen
class Extension:
    name: str
    target_class: str
    facets: tuple[str, ...]


Definition = Attribute | Facet | Class | Extension
