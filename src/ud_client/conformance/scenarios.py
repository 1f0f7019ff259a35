"""Fixed sequences that reach every rule of the model, whatever the seed.

They state no outcomes: the model judges each step, as it does for the state machine.
"""

from collections.abc import Callable, Iterator

from ud_client.conformance.definitions import attribute, class_, define, extension, facet, holder_of
from ud_client.conformance.model.state import ATTRIBUTE, CLASS, EXTENSION, NAMESPACE
from ud_client.conformance.model.text import MAX_VALUE_BYTES
from ud_client.conformance.steps import (
    Batch,
    Create,
    Delete,
    Edit,
    Ensure,
    Move,
    Put,
    ReadAsDelegate,
    ReadHistory,
    ReadMorgue,
    Restore,
    Restrict,
    Shred,
    Step,
    Value,
    values,
)
from ud_proto.testing import edges

Scenario = Callable[[], Iterator[Step]]

_OU = "organizationalUnit"
_EXPIRY = {"expiry": ["2099-01-01T00:00:00Z"]}


def names() -> Iterator[Step]:
    for index, name in enumerate(edges.VALID_NAMES + edges.INVALID_NAMES):
        yield Create(f"n{index}", "@ou", name)
    for name in edges.INVALID_NAMES[1:]:
        yield Move("@n0", name)


def folding() -> Iterator[Step]:
    for index, group in enumerate(edges.LOOK_ALIKES):
        yield Create(f"n{index}", "@ou", group[0])
        for name in group[1:]:
            yield Create("twin", "@ou", name, _OU)
            yield Move(f"@n{index}", name)
    yield Move("@n1", "JACK")


def moves() -> Iterator[Step]:
    yield Create("a", "@ou", "a", _OU)
    yield Create("b", "@a", "b", _OU)
    yield Create("c", "@b", "c")
    yield Move("@a", parent="@c")
    yield Move("@a", parent="@a")
    yield Move("@a", "renamed")
    yield Move("@a", "renamed", "@ou")
    yield Move("@c", "RENAMED", "@ou")
    yield Move("@c", "d", "@ou")
    yield Move("@c", parent="@nothing")
    yield Create("d", "@nothing", "d")
    yield Move("@c", parent="@ns")


def classes() -> Iterator[Step]:
    for name in ("NS-missing", "domainRoot", "configuration", NAMESPACE, "group"):
        yield Create("a", "@ou", "a", name)
    yield Create("b", "@ou", "b", "user", {"surname": values("B"), "member": values("@a")})
    yield Create("b", "@ou", "b", "user", {"surname": values("B"), "email": values("b@invalid")})


def value_sets() -> Iterator[Step]:
    yield Create("u", "@ou", "u")
    for held in (["b", "C", "a"], ["a", "b", "C"], ["a", "c"], ["Straße", "STRASSE"], [], ["b"]):
        yield Put("@u", "DESCRIPTION", values(*held))
    for held in (["one"], ["one"], ["ONE"], ["one", "two"], [], [], ["two"]):
        yield Put("@u", "displayName", values(*held))
    yield Put("@u", "NS-missing", values("a"))
    yield Put("@u", "dnPrefix", values("a"))
    yield Edit("@u", "description", values("c", "d"), ["B"])
    yield Edit("@u", "displayName", values("three"), ["two"])


def exact_sets() -> Iterator[Step]:
    yield from holder_of(attribute("code"))
    yield Put("@holder", "ns-CODE", values("b", "a", "B", "\uff41", "\U0001f600"))
    yield Put("@holder", "NS-code", values("a", "a"))


def sizes() -> Iterator[Step]:
    yield Create("u", "@ou", "u")
    yield Put("@u", "sid", values("\u00e9" * (MAX_VALUE_BYTES // 2 + 1)))
    yield Put("@u", "sid", values("a" * MAX_VALUE_BYTES))
    yield Put("@u", "sid", [])


def references() -> Iterator[Step]:
    yield Create("u", "@ou", "u")
    yield Create("v", "@ou", "v")
    yield Create("g", "@ou", "g", "group", {"member": values("@u")})
    two_times = {"expiry": ["2098-01-01T00:00:00Z", "2099-01-01T00:00:00Z"]}
    for meta in (_EXPIRY, _EXPIRY, two_times, {"expiry": ["soon"]}, {"surname": ["a"]}, {}):
        yield Put("@g", "member", [Value("@u", meta)])
    yield Put("@g", "member", values("@nothing"))
    yield Put("@g", "member", [Value("@u", _EXPIRY)])
    yield Move("@u", "renamed")
    yield Delete("@u")
    yield Put("@g", "member", [Value("@u", _EXPIRY), Value("@v")])
    yield Create("h", "@ou", "h", "group", {"member": values("@u")})
    yield Restore("@u")
    yield Put("@g", "member", values("@u"))
    yield Shred("@u")
    yield Shred("@v")


def deletion() -> Iterator[Step]:
    yield Create("a", "@ou", "a", _OU)
    yield Create("b", "@a", "b", "user", {"surname": values("B")})
    yield Create("c", "@a", "c")
    yield Restore("@a")
    yield Delete("@c")
    yield Delete("@a")
    yield ReadMorgue()
    yield from (Delete("@a"), Move("@a", "z"), Put("@b", "surname", values("Z")))
    yield Create("d", "@a", "d")
    yield Restore("@b")
    yield Create("e", "@ou", "A", _OU)
    yield Move("@e", parent="@a")
    yield Restore("@a")
    yield Create("f", "@e", "f", "user", {"surname": values("F")})
    yield Shred("@e")
    yield Restore("@e")
    yield from (Restore("@a"), Restore("@b"), Delete("@a"), Restore("@a", subtree=True))
    yield Shred("@c")
    yield ReadMorgue()


def batches() -> Iterator[Step]:
    yield Create("u", "@ou", "u")
    first, rename = Create("a", "@ou", "a"), Move("@u", "v")
    yield Batch([first, Put("@u", "surname", values("U")), rename, Create("b", "@ou", "A")])
    yield Batch([rename, Create("a", "@ou", "u"), Edit("@u", "email", values("u@invalid"), [])])
    yield Batch([Delete("@a"), Create("b", "@ou", "U")])


def handles() -> Iterator[Step]:
    unit, user = Create("a", "@ou", "a", _OU), Create("u", "$0", "u")
    group = Create("g", "$0", "g", "group", {"member": values("$1"), "description": values("$1")})
    yield Batch([unit, user, group, Put("$1", "surname", values("$0"))])
    yield Batch([Create("b", "@ou", "b", _OU), Move("@u", parent="$0"), Put("$1", "member", [])])
    yield Batch([Create("v", "@ou", "v"), Edit("@g", "member", values("$0"), [])])


def ensuring() -> Iterator[Step]:
    wanted = {"surname": values("U"), "email": values("a@invalid", "b@invalid")}
    changed = {"surname": [], "email": values("b@invalid", "c@invalid")}
    for name, given in (("u", wanted), ("U", wanted), ("u", {}), ("u", changed), ("u", changed)):
        yield Batch([Ensure("u", "@ou", name, "user", given)])
    yield Batch([Ensure("g", "@ou", "u", "group")])
    for members in (values("$0"), [], []):  # Unlike a put, it repeats no revocation.
        group = Ensure("g", "@ou", "g", "group", {"member": members})
        yield Batch([Ensure("u", "@ou", "u"), group])


def revocations() -> Iterator[Step]:
    yield from (Create("u", "@ou", "u"), Create("v", "@ou", "v"))
    yield Create("g", "@ou", "g", "group", {"member": values("@u")})
    for members in ([], [], values("@u"), [Value("@u", _EXPIRY)]):
        yield Put("@g", "member", members)
    yield from (Edit("@g", "member", [], ["@v"]), Edit("@g", "member", values("@v"), ["@u"]))
    for text in ("true", "true", "false", "false"):
        yield Put("@u", "Std-disabled", values(text))
    yield from (Delete("@u"), Delete("@u"), Restore("@u"))
    yield from (Create("a", "@ou", "a", _OU), Move("@g", parent="@a"), Delete("@a"), Delete("@a"))
    yield Batch([Put("@v", "surname", values("V")), Delete("@g")])


def history() -> Iterator[Step]:
    yield Create("u", "@ou", "u", "user", {"surname": values("Marsh")})
    yield from (Put("@u", "surname", values("Marlowe")), Put("@u", "surname", values("A", "B")))
    yield Create("g", "@ou", "g", "group", {"member": values("@u")})
    yield Batch([Move("@u", "v", "@g"), Put("@u", "email", values("a@invalid", "b@invalid"))])
    yield from (Put("@g", "member", []), Delete("@u"), Restore("@u"), ReadHistory())
    yield from (Shred("@u"), ReadHistory())


def hiding() -> Iterator[Step]:
    yield from holder_of(attribute("pay"))
    yield from (Put("@holder", "NS-pay", values("1")), Restrict("@pay", "NS-pay", hidden=True))
    yield from (ReadAsDelegate(), Put("@holder", "NS-pay", values("2")), ReadAsDelegate())
    yield Create("inner", "@ou", "inner", "group", {"member": values("@delegate")})
    yield Create("outer", "@ou", "outer", "group", {"member": values("@inner")})
    for step in (
        Restrict("@pay", "NS-pay", open_to=["@outer"]),
        Put("@outer", "member", []),
        Restrict("@pay", "NS-pay", open_to=["@delegate"]),
        Restrict("@pay", "NS-pay", close_to=["@delegate"]),
        Restrict("@pay", "NS-pay", hidden=True, open_to=["@inner"]),
        Restrict("@pay", "NS-pay", hidden=False),
        Restrict("@pay", "NS-pay", hidden=True),
    ):
        yield from (step, ReadAsDelegate())


def schema_names() -> Iterator[Step]:
    for index, name in enumerate(edges.VALID_DEFINITION_NAMES + edges.INVALID_DEFINITION_NAMES):
        yield Create(f"d{index}", "@ns", name, ATTRIBUTE, attribute(name).attributes)
    yield facet("BADGECOLOR", "@d0")
    for name in (*edges.INVALID_NAMESPACE_NAMES, "NS.tools"):
        yield Create("other", "@schema", name, NAMESPACE)
    yield Create("dotted", "@other", "a", ATTRIBUTE, attribute("a").attributes)


def schema_shapes() -> Iterator[Step]:
    yield define("a", ATTRIBUTE, syntax="string", matching="exact")
    yield from (attribute("a", "colour"), attribute("a", matching="fuzzy"), attribute("a"))
    yield from (facet("f", "@base:person"), facet("f", Value("@a", {"required": ["true"]})))
    yield from (define("c", CLASS, facets="@f"), class_("c", "@a"), class_("c", prefix="1st"))
    yield define("c", CLASS, facets="@f", instantiable="false")
    yield Create("o", "@ou", "o", "NS-c")
    yield from (define("e", EXTENSION, facets="@f"), extension("e", "@f", "@f"))
    yield from (Put("@a", "description", values("a")), Move("@a", "b"), Move("@a", parent="@ou"))
    for parent in ("@ou", "@a"):
        yield Create("b", parent, "b", ATTRIBUTE, attribute("b").attributes)
    yield from (Create("u", "@ns", "u"), Create("nested", "@ns", "nested", NAMESPACE))


def attachment() -> Iterator[Step]:
    yield from (attribute("note"), attribute("tag", legalMeta=["@note"]), facet("f", "@tag"))
    yield Create("u", "@ou", "u")
    tagging = Put("@u", "NS-tag", [Value("a", {"NS-note": ["b"]})])
    yield from (tagging, Put("@u", "attachedFacets", values("@tag")))
    yield from (Put("@u", "attachedFacets", values("@f")), tagging)
    yield from (Put("@u", "attachedFacets", []), Delete("@f"), Delete("@note"), Delete("@ns"))
    yield from (Put("@u", "NS-tag", []), Put("@u", "attachedFacets", []))
    yield from (Delete("@tag"), Delete("@f"), Delete("@tag"), tagging, Restore("@tag"))
    yield from (Delete("@ns"), Restore("@ns", subtree=True))


def extensions() -> Iterator[Step]:
    yield from (attribute("tag"), facet("f", "@tag"), class_("c", "@base:described", prefix="X-1"))
    yield from (Create("o", "@ou", "o", "NS-c"), extension("e", "@c", "@f"))
    yield from (Put("@o", "NS-tag", values("a")), Delete("@e"))
    yield from (extension("again", "@c", "@f"), Delete("@e"))
    yield from (Put("@o", "NS-tag", []), Delete("@again"), Put("@o", "NS-tag", values("a")))
    yield from (Delete("@c"), Delete("@o"), Delete("@c"), Shred("@o"), Delete("@c"))


def syntax(name: str) -> Scenario:
    def scenario() -> Iterator[Step]:
        yield from holder_of(attribute("sample", name, single="true"))
        refused = () if name == "string" else edges.INVALID_VALUES[name]
        for text in (*edges.VALID_VALUES[name], *refused):
            yield Put("@holder", "NS-sample", values(text))

    return scenario


SCENARIOS: tuple[Scenario, ...] = (
    *(value_sets, folding, names, moves, classes, exact_sets, references, deletion, batches),
    *map(syntax, edges.VALID_VALUES),
    *(schema_names, schema_shapes, attachment, extensions, sizes),
    *(handles, ensuring, revocations, history, hiding),
)
