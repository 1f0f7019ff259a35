"""Reading the schema, and changing it one attribute at a time."""

from collections.abc import Iterable
from datetime import datetime

from ud_client.calls import api_target, fetch
from ud_client.client_base import ClientBase, operation
from ud_client.definitions import (
    LDAP_CLASS_SUFFIX,
    SCHEMA_PATH,
    facet_name,
    graft,
    new_definition,
    new_namespace,
    split_wire_name,
)
from ud_client.operations.batch import send_batch
from ud_client.steps import Steps
from ud_client.targets import Target, resolve
from ud_client.values import with_meta
from ud_proto.api.payloads import (
    AttributeSummary,
    BatchOperation,
    DeleteOperation,
    PutOperation,
    SchemaSummary,
    ValueInput,
)
from ud_proto.api.payloads.schema import AttributeRightsRequest
from ud_proto.errors import NameInUse, NoSuchObject, UnknownAttribute
from ud_proto.schema.standard import BINARY, HIDDEN


class SchemaOperations(ClientBase):
    @operation
    def schema(self) -> Steps[SchemaSummary]:
        """The compiled schema."""
        return fetch(SchemaSummary, "GET", "/api/schema")

    @operation
    def define_attribute(
        self,
        name: str,
        classes: str | Iterable[str],
        *,
        syntax: str = "string",
        multi_valued: bool = False,
        matching: str | None = None,
        aliases: Iterable[str] = (),
        hidden: bool = False,
    ) -> Steps[str]:
        """Define ``Namespace-name`` and put it on ``classes``, all or nothing. Returns its GUID.

        The syntax ``"binary"`` holds bytes: raw over LDAP, and base64 everywhere else.
        Strings and endpoints match caselessly unless ``matching`` is ``"exact"``. Repeating the
        call changes nothing, and naming further classes extends them. Raises ``NameInUse`` if the
        attribute exists in another form. With ``hidden`` it is hidden from its first moment.
        """
        namespace, _ = split_wire_name(name)
        aliases = [aliases] if isinstance(aliases, str) else aliases
        if is_binary := syntax == "binary":
            syntax, matching = "string", "exact"
        matching = matching or ("caseless" if syntax in ("string", "endpoint") else "exact")
        aliases = [aliases] if isinstance(aliases, str) else list(aliases)
        schema = yield from SchemaOperations.schema.steps(self)
        operations: list[BatchOperation] = []
        if existing := _find_attribute(schema, name):
            form = (existing.syntax, existing.single_valued, existing.matching)
            if form != (syntax, not multi_valued, matching) or set(aliases) - set(existing.aliases):
                raise NameInUse(f"{existing.name} exists in another form, and cannot be changed")
            name, attribute_id = existing.name, existing.id
            if hidden and not existing.hidden:
                operations.append(PutOperation(attribute_id, HIDDEN, [ValueInput("true")]))
        else:
            try:
                yield from resolve(f"{SCHEMA_PATH}/{namespace}")
            except NoSuchObject:
                operations.append(new_namespace(namespace))
            definition = new_definition(
                name,
                "attributeDefinition",
                syntax=syntax,
                singleValued=not multi_valued,
                matching=matching,
                aliases=aliases,
                **({BINARY: True} if is_binary else {}),
                **({HIDDEN: True} if hidden else {}),
            )
            operations.append(definition)
            attribute_id = str(definition.id)
        classes = [classes] if isinstance(classes, str) else classes
        operations += graft(schema, name, attribute_id, classes)
        if operations:
            yield from send_batch(operations)
        return attribute_id

    @operation
    def undefine_attribute(self, name: str) -> Steps[None]:
        """Undo ``define_attribute``. Refused while any object holds a value.

        It also takes the facet of an imported LDAP class, which must go before its attributes.
        """
        schema = yield from SchemaOperations.schema.steps(self)
        attribute = _find_attribute(schema, name)
        is_class = name.endswith(LDAP_CLASS_SUFFIX) and any(f.name == name for f in schema.facets)
        if attribute is None and not is_class:
            raise UnknownAttribute(f"there is no attribute named {name!r}")
        facet = facet_name(attribute.name) if attribute else name
        doomed = [found.id for found in schema.extensions if found.facets == [facet]]
        doomed += [found.id for found in schema.facets if found.name == facet]
        doomed += [attribute.id] if attribute else []
        yield from send_batch([DeleteOperation(guid) for guid in doomed])

    @operation
    def hide_attribute(self, name: str) -> Steps[AttributeSummary]:
        """From all but admins of the root, and those that it is opened to."""
        return _set_rights(name, AttributeRightsRequest(hidden=True))

    @operation
    def unhide_attribute(self, name: str) -> Steps[AttributeSummary]:
        """Show it to every reader again, and forget whom it was opened to."""
        return _set_rights(name, AttributeRightsRequest(hidden=False))

    @operation
    def open_attribute(
        self, name: str, principal: Target, *, expiry: datetime | None = None
    ) -> Steps[AttributeSummary]:
        """Let a user or a group see a hidden attribute, on the objects that it can read."""
        opened = with_meta(
            (yield from resolve(principal)), **({"expiry": expiry} if expiry else {})
        )
        return (yield from _set_rights(name, AttributeRightsRequest(open_to=[opened])))

    @operation
    def close_attribute(self, name: str, principal: Target) -> Steps[AttributeSummary]:
        """Take back that one opening. A group of theirs may still have another."""
        guid = yield from resolve(principal)
        return (yield from _set_rights(name, AttributeRightsRequest(close_to=[guid])))

    @operation
    def set_self_service(self, name: str, allowed: bool = True) -> Steps[AttributeSummary]:
        """Whether each user can see and change this attribute on its own entry."""
        return _set_rights(name, AttributeRightsRequest(self_service=allowed))


def _set_rights(name: str, request: AttributeRightsRequest) -> Steps[AttributeSummary]:
    return fetch(AttributeSummary, "PATCH", api_target("schema", "attributes", name), request)


def _find_attribute(schema: SchemaSummary, name: str) -> AttributeSummary | None:
    return next((found for found in schema.attributes if found.name.lower() == name.lower()), None)
