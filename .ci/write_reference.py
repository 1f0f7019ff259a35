"""Writes the manual's pages that are made from the code. ``make reference`` runs it."""

import inspect
import sys
from collections.abc import Iterator
from pathlib import Path

from ud_client import Batch, Client
from ud_client.records.client import RecordsClient
from ud_proto.schema.base import BASE
from ud_proto.schema.builtin import Attribute, Class, Extension, Facet
from ud_proto.schema.standard import STANDARD, STANDARD_FACET

DOCS = Path(__file__).parents[1] / "docs"
NOTICE = "`make reference` writes this page from the code."


def rows_of(kind: type) -> list:
    return [row for row in (*BASE, *STANDARD) if isinstance(row, kind)]


def quoted(names) -> str:
    return ", ".join(f"`{name}`" for name in names)


def facets_of(class_: Class) -> list[str]:
    grafted = [row.facets for row in rows_of(Extension) if row.target_class == class_.name]
    return [name for facets in (class_.facets, *grafted) for name in facets]


def notes_on(attribute: Attribute) -> str:
    policy = attribute.policy
    notes = {
        "unique": policy.unique,
        "secret": policy.secret,
        "hidden": policy.hidden,
        "self-service": policy.self_service,
        "root admins": policy.root_admin_only,
    }
    return ", ".join(note for note, applies in notes.items() if applies)


def built_ins() -> Iterator[str]:
    facets = {row.name: (*row.required, *row.optional) for row in rows_of(Facet)}
    attributes = {row.name: row for row in rows_of(Attribute)}
    yield f"""# Built-in classes and attributes

A *class* says what kind of thing an object is. It lists *facets*, which are named sets of
attributes, and an object can hold the attributes of its class's facets.
[directory.md](directory.md#schema) says how to add your own. A `--bare` domain lacks the names that
begin with `Std-`. {NOTICE}

## Classes

| Class | In a DN | You can create one | Facets |
|---|---|---|---|"""
    for row in rows_of(Class):
        cells = row.dn_prefix or "", "yes" if row.instantiable else "no", quoted(facets_of(row))
        yield f"| `{row.name}` | {' | '.join(cells)} |"
    yield """
## Attributes

An alias works in filters, in LDAP and with `ud`. [directory.md](directory.md#values) explains
the syntaxes.

| Note | Meaning |
|---|---|
| unique | Two objects cannot be given the same value. |
| secret | It can be set, but not read. |
| hidden, self-service | It starts out [hidden, or editable by its own user](attribute-rights.md). |
| root admins | Only an admin of the root can write it. |"""
    from_ldap = [attributes.pop(name) for name in facets[STANDARD_FACET]]
    for heading, rows in ("The directory's own", attributes.values()), ("From LDAP", from_ldap):
        yield f"\n### {heading}\n"
        yield "| Attribute | Aliases | Syntax | Values | Facets | Notes |"
        yield "|---|---|---|---|---|---|"
        for row in sorted(rows, key=lambda row: row.name.lower()):
            cells = (
                quoted(row.aliases),
                row.syntax + (", ignoring case" if row.caseless else ""),
                "many" if row.multi else "one",
                quoted(name for name, members in facets.items() if row.name in members),
                notes_on(row),
            )
            yield f"| `{row.name}` | {' | '.join(cells)} |"


def call_of(function) -> str:
    """The parameters and their defaults. Types are left to the reader's editor."""
    _, *parameters = inspect.signature(function).parameters.values()
    bare = [parameter.replace(annotation=parameter.empty) for parameter in parameters]
    return str(inspect.Signature(bare))


def described(documented) -> str:
    return (inspect.getdoc(documented) or "").replace("``", "`")


def methods(owner: type, defined_in: type) -> Iterator[str]:
    for name in vars(defined_in):
        method = getattr(owner, name)
        if not name.startswith("_") and inspect.isfunction(method):
            text = " ".join(described(method).split()).replace("|", "\\|")
            yield f"| `{name}{call_of(method)}` | {text} |"


def section(title: str, introduction: str, rows: list[str]) -> Iterator[str]:
    if rows:
        yield f"\n## {title}\n\n{introduction}\n\n| Method | Description |\n|---|---|"
        yield from rows


def client_reference() -> Iterator[str]:
    yield f"""# Client reference

Every method of the Python client. Start with [client.md](client.md). `AsyncClient` has the same
operations, to be awaited. A `target` is a path, a GUID or an object that the client returned.
{NOTICE}"""
    introduction = f"`Client{call_of(Client.__init__)}`\n\n{described(Client)}"
    yield from section("Client", introduction, list(methods(Client, Client)))
    groups = [(Client, group) for group in Client.__mro__[1:-1]]
    groups += [(RecordsClient, g) for g in RecordsClient.__mro__[1:] if g not in Client.__mro__]
    for owner, group in groups:
        title = group.__module__.rpartition(".")[2].removesuffix("_operations").replace("_", " ")
        title = title.capitalize() if owner is Client else f"RecordsClient: {title}"
        subject = described(sys.modules[group.__module__]).partition("\n\n")[0]
        yield from section(title, subject, list(methods(owner, group)))
    yield from section("The writes of a batch", described(Batch), list(methods(Batch, Batch)))


def pages() -> dict[Path, str]:
    made = {"built-ins.md": built_ins(), "client-reference.md": client_reference()}
    return {DOCS / name: "\n".join(lines) + "\n" for name, lines in made.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
