"""Routes, and finding the one that a request means."""

from collections.abc import Callable, Iterable, Mapping
from enum import Enum, auto
from typing import TYPE_CHECKING, Any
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
    MONITOR = auto()  # an admin of the root, by a key of any scope
    ROOT_ADMIN = auto()


@frozen
class Route:
    """In ``path``, ``{name}`` takes one segment and a last ``{name*}`` takes all that are left.

    ``request`` and ``response`` are the payload types; the handler finds the first, already
    checked, in ``call.body``. ``query`` and ``status`` are for the OpenAPI document, whose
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


class Router:
    def __init__(self) -> None:
        self.routes: dict[tuple[str, str], Route] = {}
        self._top = _Branch()

    def add(self, route: Route) -> None:
        """It replaces any route with the same method and path."""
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
        for index, segment in enumerate(segments):
            if segment in branch.literal:
                branch = branch.literal[segment]
            elif branch.variable is None:
                raise NotFound(f"there is no route {path[:200]!r}")
            elif (branch := branch.variable).takes_rest:
                arguments.append("/".join(segments[index:]))
                break
            else:
                arguments.append(segment)
        route = branch.routes.get("GET" if method == "HEAD" else method)
        if route is None:
            if not branch.routes:
                raise NotFound(f"there is no route {path[:200]!r}")
            raise WrongMethod(method, branch.routes)
        if "%" in path:
            try:
                arguments = [unquote(argument, errors="strict") for argument in arguments]
            except UnicodeDecodeError:
                raise BadRequest("the path is not percent-encoded UTF-8") from None
        return route, arguments
