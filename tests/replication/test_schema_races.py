"""One node takes a definition away while another starts to use it."""

import pytest

from tests.conformance.in_process import client_of
from tests.core.harness import DAY, SCHEMA, refusal
from ud_client.cli import main
from ud_client.cli.context import Context

T = f"{SCHEMA}/T"


def conflicts(*nodes):
    first, *others = (
        [(found["kind"], found["path"]) for found in node.call("GET", "conflicts")]
        for node in nodes
    )
    assert all(other == first for other in others)
    return first


@pytest.fixture
def nodes(domain):
    a, b = domain.replicas(2)
    a.create(T, "schemaNamespace")
    why = a.define("T/why")
    shoe = a.define("T/shoe", legalMeta=why)
    facet = a.create(f"{T}/shod", "facetDefinition", attributes=shoe)
    user = a.id(f"{SCHEMA}/user")
    a.create(f"{T}/onUser", "classExtension", targetClass=user, facets=facet)
    a.create(f"{T}/gadget", "classDefinition", dnPrefix="CN", facets=a.id(f"{SCHEMA}/described"))
    a.create("/kit")
    domain.meet()
    assert conflicts(a, b) == []
    return a, b


def age(domain, nodes, days):
    domain.wait(days * DAY)
    for node in nodes:
        node.gc()
    domain.converge()


@pytest.mark.parametrize("days", [0, 40, 200])
def test_a_value_of_a_deleted_attribute_is_listed_until_it_is_cleared(domain, nodes, days):
    a, b = nodes
    shoe = a.id(f"{T}/shoe")
    a.delete(T)
    b.put("/kit", "T-shoe", "42")
    domain.converge()
    age(domain, nodes, days)
    assert conflicts(a, b) == [("undefined-attribute", "/kit")]
    assert shoe in a.call("GET", "conflicts")[0]["detail"]
    assert a.values("/kit", shoe) == ["42"]
    assert refusal(a.put, "/kit", shoe, "43").code == "unknown-attribute"
    a.put("/kit", shoe, [])
    domain.converge()
    assert conflicts(a, b) == [] and b.values("/kit", shoe) == []


def test_restoring_the_definitions_brings_the_value_and_the_object_back(domain, nodes):
    a, b = nodes
    namespace = a.id(T)
    a.delete(T)
    b.put("/kit", "T-shoe", "42")
    b.create("/toy", "T-gadget")
    domain.converge()
    assert conflicts(a, b) == [("undefined-attribute", "/kit"), ("undefined-class", "/toy")]
    b.restore(namespace, subtree=True)
    domain.converge()
    assert conflicts(a, b) == []
    assert a.values("/kit", "T-shoe") == ["42"] and not a.get("/toy")["ghost"]


@pytest.mark.parametrize(("end", "days"), [("delete", 0), ("delete", 200), ("shred", 0)])
def test_an_object_of_a_deleted_class_is_listed_until_it_is_deleted(domain, nodes, end, days):
    a, b = nodes
    getattr(a, end)(f"{T}/gadget")
    b.create("/toy", "T-gadget")
    domain.converge()
    age(domain, nodes, days)
    assert conflicts(a, b) == [("undefined-class", "/toy")]
    a.delete("/toy")
    domain.converge()
    assert conflicts(a, b) == []


def test_a_value_that_lost_its_facet_is_listed_until_one_is_attached(domain, nodes):
    a, b = nodes
    a.delete(f"{T}/onUser")
    b.put("/kit", "T-shoe", "42")
    domain.converge()
    assert conflicts(a, b) == [("attribute-not-permitted", "/kit")]
    a.put("/kit", "attachedFacets", a.id(f"{T}/shod"))
    assert conflicts(a) == []


def test_a_built_in_whose_facet_was_detached_is_listed_until_it_is_cleared(domain, nodes):
    a, b = nodes
    a.create("/team", "group", attachedFacets=a.id(f"{SCHEMA}/person"))
    domain.meet()
    a.put("/team", "attachedFacets", [])
    b.put("/team", "email", "team@example.org")
    domain.converge()
    assert conflicts(a, b) == [("attribute-not-permitted", "/team")]
    a.put("/team", "email", [])
    assert conflicts(a) == []


def test_a_meta_key_that_was_deleted_is_listed_until_the_value_is_written_again(domain, nodes):
    a, b = nodes
    a.delete(T)
    b.put("/kit", "T-shoe", {"value": "42", "meta": {"T-why": ["measured"]}})
    domain.converge()
    for entry in sorted(a.store.dead.values(), key=lambda entry: entry.name != "T"):
        if entry.name in ("T", "shoe"):
            a.restore(entry.id)
    a.restore(next(entry.id for entry in a.store.dead.values() if entry.name == "shod"))
    a.put("/kit", "attachedFacets", a.id(f"{T}/shod"))
    assert conflicts(a) == [("undefined-attribute", "/kit")]
    a.put("/kit", "T-shoe", "42")
    assert conflicts(a) == []


def test_restoring_an_object_after_its_attribute_was_deleted_is_listed(nodes):
    a, _ = nodes
    kit = a.id("/kit")
    a.put(kit, "T-shoe", "42")
    a.delete(kit)
    a.delete(T)
    assert conflicts(a) == []
    a.restore(kit)
    assert conflicts(a) == [("undefined-attribute", "/kit")]


def test_a_value_under_a_definition_that_lost_its_name_is_listed(domain, nodes):
    a, b = nodes
    a.define("T/hat")
    hat = b.define("T/hat")
    b.put("/kit", "attachedFacets", b.create(f"{T}/hatted", "facetDefinition", attributes=hat))
    b.put("/kit", "T-hat", "7")
    domain.converge()
    assert ("undefined-attribute", "/kit") in conflicts(a, b)
    a.move(hat, "cap")
    assert conflicts(a) == [] and a.values("/kit", "T-cap") == ["7"]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("use", ["value", "object"])
def test_a_race_is_journalled_once_whichever_side_arrives(domain, nodes, use, order):
    a, b = nodes
    a.delete(T)
    if use == "value":
        b.put("/kit", "T-shoe", "42")
    else:
        b.create("/widget", "T-gadget")
    domain.meet(*nodes[::order])
    domain.newcomer()
    domain.converge()
    [detail] = [
        e.detail for m in domain.machines for e in m.store.journal if e.kind == "use-of-deleted"
    ]
    assert ("'kit'" if use == "value" else "'widget'") in detail


@pytest.mark.parametrize(("base", "warns"), [("/", True), ("/kit", True), ("/LostAndFound", False)])
def test_an_export_warns_of_what_a_race_hides(domain, nodes, capsys, monkeypatch, base, warns):
    a, b = nodes
    a.delete(T)
    b.put("/kit", "T-shoe", "42")
    domain.converge()
    client = client_of(lambda request: a.machine.api.answer(request, a.machine.now))
    monkeypatch.setattr(Context, "client", client)
    assert main(["export", "--base", base]) == 0
    assert ("hides data of 1 object" in capsys.readouterr().err) == warns
