"""Servers with one mistake each, and the rule that must catch it.

Each is a function of pytest's ``monkeypatch`` and a correct server. It changes the engine, or
returns a server that wraps the correct one.
"""

import json
import re
import sys
from unicodedata import normalize

from attrs import evolve

from ud_proto import naming
from ud_proto.api.http import Request
from ud_proto.directory import attributes, deletion, placement, schema_usage, values
from ud_proto.errors import NameInUse, SyntaxViolation
from ud_proto.naming import names
from ud_proto.syntax import endpoints, public_keys, scalars

WRONG = {}


def caught_by(*rules):
    def register(mistake):
        WRONG[mistake.__name__] = mistake, rules
        return mistake

    return register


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


@caught_by("reference.back")
def keeps_no_back_references(patch, serve):
    return rewriting(serve, lambda found: found.get("referencedBy", []).clear())


@caught_by("reference.target")
def allows_a_dangling_reference(patch, serve):
    patch.setattr(values, "_check_target", lambda *_: None)


@caught_by("syntax.endpoint")
def allows_a_leading_zero_in_a_port(patch, serve):
    patch.setattr(endpoints, "_PORT", re.compile("0*[1-9][0-9]*"))


@caught_by("syntax.publicKey")
def allows_capitals_in_a_key(patch, serve):
    patch.setattr(public_keys, "_PUBLIC_KEY", re.compile("(x25519):([0-9a-fA-F]{64})"))


@caught_by("syntax.integer")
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


@caught_by("restore.name")
def restores_over_a_live_name(patch, serve):
    patch.setattr(deletion, "check_name_free", lambda *_: None)


@caught_by("shred.subtree")
def shreds_by_deleting(patch, serve):
    shred = deletion.shred
    swap(patch, shred, lambda tx, e: (deletion.delete if tx.store.alive(e.id) else shred)(tx, e))


@caught_by("schema.in-use")
def deletes_a_definition_in_use(patch, serve):
    swap(patch, schema_usage.check_unused, lambda *_: None)


@caught_by("facet.has-values")
def detaches_a_facet_with_values(patch, serve):
    patch.setattr(attributes, "stranded", lambda *_: [])


@caught_by("error.shape")
def answers_400_for_422(patch, serve):
    def wrong(request):
        response = serve(request)
        return evolve(response, status=400) if response.status == 422 else response

    return wrong


@caught_by("request.condition")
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
