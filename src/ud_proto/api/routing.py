"""Routes, and finding the one that a request means."""

from collections.abc import Callable, Iterable, Mapping
from enum import Enum, auto
from functools import partial
from typing import TYPE_CHECKING, Any, Final
from urllib.parse import unquote

from attrs import Factory, define, field, frozen

from ud_proto.api.http import Response
from ud_proto.errors import BadRequest, MethodNotAllowed, NotFound
from ud_proto.steps import Steps

if TYPE_CHECKING:
    from ud_proto.api.call import Call

Handler = Callable[["Call"], Response | Steps[Response]]


class Access(Enum):
    """Who gets as far as a route's handler."""

    PUBLIC = auto()
    ANY_TOKEN = auto()  # keys that are good only for records too
    RIGHTS = auto()  # any caller of the directory; ``call.rights`` decides the rest
    CREDENTIALS = auto()  # as RIGHTS, and also a login that must first change its credentials
    MONITOR = auto()  # whoever may read the root, by a key of any scope
    ROOT_ADMIN = auto()
    RECORDS = auto()  # anyone; the handler judges caller and body, by the records API's contract


@frozen
class Route:
    """In ``path``, ``{name}`` takes one segment and ``{name*}`` takes one or more.

    ``request`` and ``response`` are the payload types; the handler finds the first, already
    checked, in ``call.body``. ``query`` and the statuses are for the OpenAPI document, whose
    summary is the handler's docstring. A route with no ``access`` is for admins of the root.
    """

    method: str
    path: str
    handler: Handler
    request: type | None = None
    response: Any = None
    access: Access | None = field(default=None, kw_only=True)
    query: Mapping[str, Any] = field(factory=dict, kw_only=True)  # each parameter's type
    status: int = field(default=200, kw_only=True)  # of a success with a body
    other_statuses: tuple[int, ...] = field(default=(), kw_only=True)  # of other successes

    @property
    def needs_body(self) -> bool:
        """False where the request's type says that it may be left out."""
        return self.request is not None and not getattr(self.request, "IS_OPTIONAL", False)


def path_variables(path: str) -> list[str]:
    """The names of a route's variables, in order."""
    return [segment.strip("{*}") for segment in path.split("/") if segment.startswith("{")]


class WrongMethod(MethodNotAllowed):
    def __init__(self, method: str, allowed: Iterable[str]) -> None:
        self.allowed = ", ".join(sorted(allowed))
        super().__init__(f"this route takes {self.allowed}, not {method[:20]}")


@define
class _Branch:
    routes: dict[str, Route] = Factory(dict)
    literal: dict[str, "_Branch"] = Factory(dict)
    variable: "_Branch | None" = None
    takes_rest: bool = False


_NOWHERE: Final = _Branch()


class Router:
    def __init__(self) -> None:
        self.routes: dict[tuple[str, str], Route] = {}
        self._top = _Branch()
        self._fallbacks: dict[str, Route] = {}
        self._deferred: list[Callable[[], object]] = []
        self._on_demand: dict[str, list[Callable[[], Iterable[Route]]]] = {}  # by topic
        self._loaded_topics: set[str] = set()

    def add_on_demand(self, topics: str, routes: Callable[[], Iterable[Route]]) -> None:
        """As if they were added now, but ``routes`` is called only when one of them is needed.

        ``topics`` has that of each route, with spaces between.
        """

        def of_topic(topic: str) -> list[Route]:
            given = [*routes()]
            assert {_topic(route.path) for route in given} <= {*topics.split()}, topics
            return [route for route in given if _topic(route.path) == topic]

        for topic in topics.split():
            self._on_demand.setdefault(topic, []).append(partial(of_topic, topic))
            if topic in self._loaded_topics:
                self._load(topic)

    def _load(self, topic: str) -> None:
        routes = [route for source in self._on_demand.get(topic, ()) for route in source()]
        self._on_demand.pop(topic, None)  # only now, so that an import that failed is tried again
        self._loaded_topics.add(topic)
        for route in routes:
            self.add(route)

    def defer(self, add_routes: Callable[[], object]) -> None:
        """Note routes that are slow to import. Their driver calls ``add_routes`` before use."""
        self._deferred.append(add_routes)

    def every_route(self) -> list[Route]:
        """The deferred ones too."""
        for topic in [*self._on_demand]:
            self._load(topic)
        while self._deferred:
            self._deferred.pop()()
        return list(self.routes.values())

    def add_fallback(self, route: Route) -> None:
        """It takes every request at or under its path that no other route takes.

        There, a variable may have the value of a literal beside it, and a literal may follow a
        ``{name*}``.
        """
        self._fallbacks[route.path] = route

    def add(self, route: Route) -> None:
        """It replaces any route with the same method and path."""
        self._load(_topic(route.path))
        branch = self._top
        for segment in route.path.split("/"):
            if segment.startswith("{"):
                branch.variable = branch.variable or _Branch()
                branch = branch.variable
                branch.takes_rest = segment.endswith("*}")
            else:
                branch = branch.literal.setdefault(segment, _Branch())
        self.routes[route.method, route.path] = branch.routes[route.method] = route

    def find(self, method: str, path: str) -> tuple[Route, list[str]]:
        """The route and the decoded values of its variables, in order."""
        branch, arguments = self._top, []
        segments = path.split("/")
        for segment in (remaining := iter(segments)):
            if segment in branch.literal:
                branch = branch.literal[segment]
            elif branch.variable is None:
                branch = _NOWHERE
                break
            elif (branch := branch.variable).takes_rest:
                arguments.append("/".join((segment, *remaining)))
            else:
                arguments.append(segment)
        taken_as = "GET" if method == "HEAD" else method
        route = branch.routes.get(taken_as)
        if route is None:
            if (topic := _topic(path)) in self._on_demand:
                self._load(topic)
                return self.find(method, path)
            if fallback := self._fallback(path):
                route, arguments = _search(self._top, taken_as, segments) or (fallback, [])
            elif branch.routes:
                raise WrongMethod(method, branch.routes)
            else:
                raise NotFound(f"there is no route {path[:200]!r}")
        if "%" in path:
            errors = "replace" if route.access is Access.RECORDS else "strict"
            try:
                arguments = [unquote(argument, errors=errors) for argument in arguments]
            except UnicodeDecodeError:
                raise BadRequest("the path is not percent-encoded UTF-8") from None
        return route, arguments

    def _fallback(self, path: str) -> Route | None:
        under = (r for start, r in self._fallbacks.items() if f"{path}/".startswith(f"{start}/"))
        return next(under, None)


def _topic(path: str) -> str:
    """The segment after ``/api/``, or after ``/api/objects/{id}/``."""
    segments = path.split("/", 5)[2:] or [""]
    return segments[2] if segments[0] == "objects" and len(segments) > 2 else segments[0]


def _search(branch: _Branch, method: str, segments: list[str]) -> tuple[Route, list[str]] | None:
    """Unlike the walk in ``find``, this goes back to a variable where a literal led nowhere."""
    if not segments:
        return (branch.routes[method], []) if method in branch.routes else None
    literal, variable = branch.literal.get(segments[0]), branch.variable
    if literal and (found := _search(literal, method, segments[1:])):
        return found
    if variable is None:
        return None
    # After a ``{name*}`` comes at most one literal.
    for count in (len(segments), max(len(segments) - 1, 1)) if variable.takes_rest else (1,):
        if found := _search(variable, method, segments[count:]):
            return found[0], ["/".join(segments[:count]), *found[1]]
    return None
