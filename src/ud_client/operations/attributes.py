"""Reading and writing values."""

from ud_client.calls import MINIMAL, fetch
from ud_client.client_base import ClientBase, operation
from ud_client.operations.objects import ObjectOperations, precondition
from ud_client.references import PathResolver, syntaxes
from ud_client.results import Attributes, Vocabulary
from ud_client.steps import Steps
from ud_client.targets import Target, object_target
from ud_client.values import Values, to_inputs
from ud_proto.api.payloads import AttributeNames, EditRequest, MinimalReply, PutRequest


class AttributeOperations(ClientBase):
    @operation
    def attributes(self, target: Target) -> Steps[Attributes]:
        """The object's values as ``str``, ``int``, ``bool`` and ``datetime``, by attribute."""
        found = yield from ObjectOperations.get.steps(self, target)
        if found.vocabulary is None:  # from a node of an earlier release
            held = [attribute.name for attribute in found.attributes]
            known = yield from syntaxes(self, held)
            by_name = {name: known.get(name.lower(), "string") for name in held}
            names = AttributeNames("", {name.lower(): [name] for name in held}, by_name, held)
            found.vocabulary = Vocabulary(names, held)
        return found.native

    @operation
    def set(
        self, target: Target, attribute: str, values: Values, *, if_match: str | None = None
    ) -> Steps[MinimalReply]:
        """Replace all of an attribute's values. An empty list clears it."""
        request = PutRequest((yield from PathResolver(self).values(attribute, to_inputs(values))))
        return (yield from _write("PUT", target, attribute, request, if_match))

    @operation
    def add(
        self, target: Target, attribute: str, values: Values, *, if_match: str | None = None
    ) -> Steps[MinimalReply]:
        """Add values and leave the others, whatever their number, untouched."""
        added = yield from PathResolver(self).values(attribute, to_inputs(values))
        return (yield from _write("PATCH", target, attribute, EditRequest(add=added), if_match))

    @operation
    def remove(
        self, target: Target, attribute: str, values: Values, *, if_match: str | None = None
    ) -> Steps[MinimalReply]:
        """Remove values and leave the others untouched."""
        texts = [value.value for value in to_inputs(values)]
        request = EditRequest(remove=(yield from PathResolver(self).texts(attribute, texts)))
        return (yield from _write("PATCH", target, attribute, request, if_match))


def _write(
    method: str, target: Target, attribute: str, request: object, if_match: str | None
) -> Steps[MinimalReply]:
    url = yield from object_target(target, "attributes", attribute)
    headers = MINIMAL | precondition(if_match)
    return (yield from fetch(MinimalReply, method, url, request, headers=headers))
