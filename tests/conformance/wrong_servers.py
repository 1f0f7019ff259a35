"""Servers with one mistake each, and the rule that must catch it.

Each is a function of pytest's ``monkeypatch`` and a correct server. It changes the engine, or
returns a server that wraps the correct one.
"""

import json
import re
import sys
from inspect import getclosurevars
from types import SimpleNamespace
from unicodedata import normalize

from attrs import evolve

from tests.accounts.company import ADMIN_TOKEN
from ud_client.conformance import probes, scenarios
from ud_proto import naming
from ud_proto.api.http import Request
from ud_proto.directory import (
    attribute_rights,
    attributes,
    deletion,
    ensuring,
    idempotency,
    placement,
    schema_usage,
    values,
)
from ud_proto.directory.transaction import Transaction
from ud_proto.errors import NameInUse, SyntaxViolation
from ud_proto.naming import names
from ud_proto.store.attribute_settings import AttributeSettings
from ud_proto.store.tree import Tree
from ud_proto.syntax import endpoints, public_keys, scalars

WRONG = {}
# For a mistake that only a late scenario or a probe shows, which one, to spare running the rest.
SHOWN_BY = {}


def caught_by(*rules, within=None):
    def register(mistake):
        WRONG[mistake.__name__] = mistake, rules
        if within:
            SHOWN_BY[mistake.__name__] = within
        return mistake

    return register


def of_syntax(name):
    """Taken from the kit's own list, so that one that is dropped from it is missed."""
    [found] = (s for s in scenarios.SCENARIOS if getclosurevars(s).nonlocals.get("name") == name)
    return found


def swap(patch, right, wrong):
    """Replace a function in every module of the engine that has imported it."""
    for name, module in list(sys.modules.items()):
        if name.startswith("ud_proto."):
            for key in [key for key, value in vars(module).items() if value is right]:
                patch.setattr(module, key, wrong)


def rewriting(serve, change):
    """``change`` sees every JSON object in every answer, and edits it in place."""

    def hook(found):
        change(found)
        return found

    def wrong(request):
        response = serve(request)
        if response.body:
            response.body = json.dumps(json.loads(response.body, object_hook=hook)).encode()
        return response

    return wrong


@caught_by("attribute.duplicate", "name.unique")
def lower_for_the_fold(patch, serve):
    swap(patch, naming.fold, lambda text: normalize("NFD", text).lower())


@caught_by("name.unique")
def fold_without_normalising(patch, serve):
    swap(patch, naming.fold, str.casefold)


@caught_by("name.unique", "path.caseless")
def fold_by_compatibility(patch, serve):
    swap(patch, naming.fold, lambda text: normalize("NFKD", normalize("NFKD", text).casefold()))


@caught_by("stamp.unchanged")
def restamps_an_unchanged_value(patch, serve):
    put = attributes.put_values

    def wrong(tx, entry, name, given):
        held = entry.values(tx.store.schema.attribute_named(name).id)
        if sorted(held) == sorted(value.value for value in given):
            put(tx, entry, name, [])
        put(tx, entry, name, given)

    swap(patch, put, wrong)


@caught_by("stamp.version")
def never_raises_a_version(patch, serve):
    return rewriting(serve, lambda found: "version" in found and found.update(version=1))


@caught_by("attribute.absence")
def leaves_no_absence(patch, serve):
    return rewriting(serve, lambda found: found.pop("absent", None))


@caught_by("attribute.order")
def sorts_values_by_spelling(patch, serve):
    return rewriting(serve, lambda found: found.get("values", []).sort(key=lambda v: v["value"]))


@caught_by("meta.kept")
def drops_metadata(patch, serve):
    return rewriting(serve, lambda found: found.pop("meta", None))


@caught_by("reference.back", within=scenarios.references)
def keeps_no_back_references(patch, serve):
    return rewriting(serve, lambda found: found.get("referencedBy", []).clear())


@caught_by("reference.target")
def allows_a_dangling_reference(patch, serve):
    patch.setattr(values, "_checked_target", lambda _, __, guid, ___: SimpleNamespace(id=guid))


@caught_by("syntax.endpoint", within=of_syntax("endpoint"))
def allows_a_leading_zero_in_a_port(patch, serve):
    patch.setattr(endpoints, "_PORT", re.compile("0*[1-9][0-9]*"))


@caught_by("syntax.publicKey", within=of_syntax("publicKey"))
def allows_capitals_in_a_key(patch, serve):
    patch.setattr(public_keys, "_PUBLIC_KEY", re.compile("(x25519):([0-9a-fA-F]{64})"))


@caught_by("syntax.integer", within=of_syntax("integer"))
def reads_integers_as_python_does(patch, serve):
    def wrong(text):
        try:
            return int(text)
        except ValueError:
            raise SyntaxViolation("not an integer") from None

    swap(patch, scalars.parse_integer, wrong)


@caught_by("name.validity")
def counts_a_name_in_characters(patch, serve):
    check = names.check_name
    swap(patch, check, lambda name: check(name.replace("é", "e")))


@caught_by("name.case-only")
def refuses_a_change_of_case(patch, serve):
    def wrong(store, parent_id, name, mover=None):
        if store.tree.child(parent_id, name):
            raise NameInUse("taken")

    swap(patch, placement.check_name_free, wrong)


@caught_by("object.dn")
def leaves_a_leading_hash_unescaped(patch, serve):
    escape = naming.escape_dn_value
    swap(patch, escape, lambda name: escape(name).replace("\\#", "#"))


@caught_by("restore.name", within=scenarios.deletion)
def restores_over_a_live_name(patch, serve):
    def wrong(request):
        if not request.target.endswith("/restore"):
            return serve(request)
        with patch.context() as during:
            during.setattr(Tree, "child", lambda *_: None)
            return serve(request)

    return wrong


@caught_by("shred.subtree")
def shreds_by_deleting(patch, serve):
    shredding = deletion.shredding

    def wrong(tx, top, curtain):
        return (deletion.deleting if tx.store.alive(top.id) else shredding)(tx, top, curtain)

    swap(patch, shredding, wrong)


@caught_by("schema.in-use", within=scenarios.attachment)
def deletes_a_definition_in_use(patch, serve):
    swap(patch, schema_usage.check_unused, lambda *_: None)


@caught_by("facet.has-values", within=scenarios.attachment)
def detaches_a_facet_with_values(patch, serve):
    patch.setattr(attributes, "stranded", lambda *_: [])


@caught_by("error.shape")
def answers_400_for_422(patch, serve):
    def wrong(request):
        response = serve(request)
        return evolve(response, status=400) if response.status == 422 else response

    return wrong


@caught_by("request.condition", within=probes.conditions)
def ignores_if_match(patch, serve):
    return lambda request: serve(evolve(request, headers={**request.headers, "if-match": "*"}))


@caught_by("batch.atomic")
def keeps_the_start_of_a_refused_batch(patch, serve):
    def wrong(request):
        response = serve(request)
        if request.target == "/api/batch" and response.status == 409:
            start = json.dumps({"operations": json.loads(request.body)["operations"][1:2]})
            serve(Request("POST", "/api/batch", request.headers, start.encode()))
        return response

    return wrong


def editing_requests(serve, change):
    """``change`` gives the text of the body to send in place of each request's own."""
    return lambda request: serve(evolve(request, body=change(request.body.decode()).encode()))


def as_admin_for(serve, pattern):
    """Takes any caller for the admin, where the method and the target match."""

    def wrong(request):
        if re.search(pattern, f"{request.method} {request.target}"):
            request.headers = {**request.headers, "authorization": f"Bearer {ADMIN_TOKEN}"}
        return serve(request)

    return wrong


@caught_by("batch.index", within=scenarios.batches)
def counts_operations_from_one(patch, serve):
    key = "operationIndex"
    return rewriting(serve, lambda found: key in found and found.update({key: found[key] + 1}))


@caught_by("batch.handles", within=scenarios.handles)
def takes_no_handle_as_a_reference(patch, serve):
    member = '"member":[{"value":"'
    return editing_requests(serve, lambda body: body.replace(member + "$", member + " $"))


@caught_by("batch.condition", within=probes.batch_conditions)
def ignores_if_match_in_a_batch(patch, serve):
    return editing_requests(serve, lambda body: re.sub(r'"ifMatch":".*?[^\\]",', "", body))


@caught_by("ensure.outcome", within=scenarios.ensuring)
def ensures_by_putting(patch, serve):
    patch.setattr(ensuring, "_ensure_values", attributes.put_values)


@caught_by("idempotency.repeat", within=probes.idempotency)
def ignores_the_idempotency_key(patch, serve):
    once = idempotency.create_once
    swap(patch, once, lambda tx, key, *rest: once(tx, None, *rest))


@caught_by("idempotency.key", within=probes.idempotency)
def lets_no_key_expire(patch, serve):
    patch.setattr(idempotency, "KEY_LIFETIME_US", 10**18)


@caught_by("revocation.raised", within=scenarios.revocations)
def marks_no_revocation(patch, serve):
    return rewriting(serve, lambda found: found.pop("revocation", None))


@caught_by("revocation.raised", within=scenarios.revocations)
def skips_a_second_disable(patch, serve):
    patch.setattr(attributes, "repeat_value", lambda *_, **__: None)


@caught_by("revocation.raised", within=scenarios.revocations)
def skips_a_second_delete(patch, serve):
    patch.setattr(deletion, "_delete_again", lambda *_: None)


@caught_by("revocation.copied", within=scenarios.revocations)
def starts_again_after_a_revocation(patch, serve):
    right = Transaction.value_atom

    def wrong(*arguments, **options):
        atom = right(*arguments, **options)
        atom.revocation *= atom.restricts
        return atom

    patch.setattr(Transaction, "value_atom", wrong)


@caught_by("history.audit", within=scenarios.history)
def audits_no_old_value(patch, serve):
    return rewriting(serve, lambda found: "old" in found and found.update(old=None))


@caught_by("history.past", within=scenarios.history)
def shows_the_present_for_the_past(patch, serve):
    return lambda request: serve(evolve(request, target=request.target.partition("?at=")[0]))


@caught_by("history.erased", within=scenarios.history)
def keeps_the_history_of_a_shredded_object(patch, serve):
    return rewriting(serve, lambda found: found.get("withheld") and found.update(new="Marsh"))


@caught_by("history.undo", within=probes.undo)
def only_plans_an_undo(patch, serve):
    return editing_requests(serve, lambda b: b.replace('{"changes"', '{"dryRun":true,"changes"'))


@caught_by("hidden.values", within=scenarios.hiding)
def shows_a_hidden_value(patch, serve):
    return as_admin_for(serve, "GET /api/objects/")


@caught_by("hidden.search", within=scenarios.hiding)
def filters_on_a_hidden_value(patch, serve):
    return as_admin_for(serve, "GET /api/search")


@caught_by("hidden.history", within=scenarios.hiding)
def audits_a_hidden_value_for_all(patch, serve):
    return as_admin_for(serve, "GET /api/audit")


@caught_by("hidden.write", within=scenarios.hiding)
def lets_any_writer_clear_a_hidden_value(patch, serve):
    return as_admin_for(serve, "PUT ")


@caught_by("hidden.changes", within=scenarios.hiding)
def gives_everyone_one_etag(patch, serve):
    admin = as_admin_for(serve, "")

    def wrong(request):
        response = serve(request)
        if request.method == "GET":
            response.headers = admin(request).headers
        return response

    return wrong


@caught_by("hidden.opened", within=scenarios.hiding)
def ignores_openings(patch, serve):
    patch.setattr(AttributeSettings, "with_carriers", lambda self, closed: frozenset(self.hidden))


@caught_by("attribute.values", within=scenarios.hiding)
def keeps_the_openings_of_an_unhidden_attribute(patch, serve):
    put = attributes.put_values
    patch.setattr(
        attribute_rights, "put_values", lambda *given: given[2] == "Std-openedTo" or put(*given)
    )
