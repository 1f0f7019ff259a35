"""What both clients hold, and the decorators that make one generator a method of each."""

from collections.abc import (
    AsyncGenerator,
    AsyncIterator,
    Callable,
    Coroutine,
    Generator,
    Iterator,
    Sequence,
)
from copy import copy
from functools import update_wrapper, wraps
from inspect import signature
from types import GenericAlias, MethodType, NoneType
from typing import (
    TYPE_CHECKING,
    Any,
    Concatenate,
    Generic,
    ParamSpec,
    Self,
    TypeVar,
    get_args,
    overload,
)

from ud_client.failover import Nodes, new_idempotency_key
from ud_client.steps import Call, Emit, Items, Steps
from ud_client.transport.origin import Origin
from ud_proto.api.payloads import AttributeNames
from ud_proto.errors import BadRequest, LastAdmin
from ud_proto.naming import parse_guid

if TYPE_CHECKING:
    from ud_client.async_client import AsyncClient
    from ud_client.client import Client

P = ParamSpec("P")
T = TypeVar("T")

DEFAULT_TIMEOUT_S = 30.0
# Half of what a socket's clock can count, which leaves room for a request's own wait.
_MAX_TIMEOUT_S = 2**32 - 1


class ClientBase:
    """The base of every group of operations."""

    _is_async = False

    def __init__(self, url: str | Sequence[str], token: str | None, timeout: float) -> None:
        urls = [*url] if isinstance(url, Sequence) and not isinstance(url, str) else [url]
        if not urls or not all(isinstance(one, str) for one in urls):
            raise TypeError("a client takes a URL, or a list of one or more")
        if not 0 < timeout <= _MAX_TIMEOUT_S:
            raise ValueError(f"the timeout must be positive and finite: at most {_MAX_TIMEOUT_S} s")
        self._nodes = Nodes([*dict.fromkeys(urls)])
        self.timeout = timeout
        self.token = token
        self._confirmations: dict[str, str] = {}  # as headers
        # Syntaxes of the attributes that can never be redefined, by lower-case name.
        self._fixed_syntaxes: dict[str, str] = {}
        self._attribute_names: dict[str, AttributeNames] = {}  # the latest, by its version

    @property
    def url(self) -> str:
        """The node that the next request goes to first."""
        return self._login_url or self._nodes.current

    @property
    def token(self) -> str | None:
        """Sent as a bearer token. Setting one that would cross a network in clear is refused."""
        return self._token

    @token.setter
    def token(self, token: str | None) -> None:
        if not isinstance(token, str | None):
            raise TypeError(f"a token is text, not {type(token).__name__}")
        if token:
            token = token.strip() or token  # as read from a file, which ends its line
            if not (token.isascii() and token.isprintable()) or " " in token:
                raise ValueError("a token is printable ASCII, without spaces or line ends")
            self.require_privacy("a token")
        self._token = token
        self._login_url: str | None = None  # the one node on which a login's token is good

    def require_privacy(self, secret: str) -> None:
        """Raises ``ValueError`` where ``secret`` would cross a network in clear."""
        if not all(Origin.parse(url).is_private for url in self._nodes.urls):
            raise ValueError(f"{secret} is never sent in clear beyond loopback: use https")

    def confirming_last_admin(self) -> Self:
        """A client on the same connections, whose writes are not refused with ``LastAdmin``."""
        confirming = copy(self)
        confirming._confirmations = {"ud-confirm": LastAdmin.code}
        return confirming

    def _routed(self, steps: Items[T]) -> Items[T]:
        if len(self._nodes.urls) == 1:
            return steps
        return self._nodes.routed(
            steps, lambda call: None if call.target == "/api/login" else self._login_url
        )

    def _with_key(self, call: Call, key: str | None, *, repeatable: bool) -> Call:
        """With several nodes, a call that creates gets a key unless it has been given one."""
        if key is None and len(self._nodes.urls) > 1 and repeatable:
            key = new_idempotency_key()
        if key is not None:
            if (key := parse_guid(str(key))) is None:
                raise BadRequest(
                    "an idempotency key is a version 7 UUID: use new_idempotency_key()"
                )
            call.headers, call.repeatable = {**call.headers, "idempotency-key": key}, repeatable
        return call

    def _transports(self, given: T | None, make: Callable[[str], T]) -> dict[str, T]:
        if given is not None and len(self._nodes.urls) > 1:
            raise ValueError("a transport reaches one node, so it goes with one URL")
        return {url: given or make(url) for url in self._nodes.urls}

    def _authorize(self, call: Call) -> Call:
        if not self._token and not self._confirmations:
            return call
        bearer = {"authorization": f"Bearer {self._token}"} if self._token else {}
        headers = {**bearer, **self._confirmations, **call.headers}
        return Call(call.method, call.target, headers, call.body, call.stream, call.patience_s)


class _Method:
    """Gives each client a real function, so that ``help`` shows what a caller gets."""

    def __init__(self, steps: Callable[..., Any], driver: str) -> None:
        self.steps = steps
        self._driver = driver
        self._functions: dict[bool, Any] = {}
        update_wrapper(self, steps)  # type: ignore[arg-type]

    def __get__(self, client: Any, owner: type[ClientBase]) -> Any:
        is_async = owner._is_async
        if (function := self._functions.get(is_async)) is None:
            function = self._functions[is_async] = self._function(is_async)
        return function if client is None else MethodType(function, client)

    def _function(self, is_async: bool) -> Any:
        steps, driver = self.steps, self._driver

        def drive(client: Any, /, *arguments: Any, **options: Any) -> Any:
            return getattr(client, driver)(steps(client, *arguments, **options))

        async def awaited(client: Any, /, *arguments: Any, **options: Any) -> Any:
            return await drive(client, *arguments, **options)

        function: Any = wraps(steps)(awaited if is_async and driver == "run" else drive)
        written = signature(steps)
        yielded, _, result = get_args(written.return_annotation)
        if driver == "iterate":
            (item,) = get_args(get_args(yielded)[-1])
            result = GenericAlias(AsyncIterator if is_async else Iterator, item)
        function.__signature__ = written.replace(
            return_annotation=None if result is NoneType else result
        )
        function.steps = steps
        return function


class operation(_Method, Generic[P, T]):
    """Makes a generator of steps a plain method of ``Client`` and a coroutine of ``AsyncClient``.

    One operation uses another as ``yield from Group.name.steps(self, ...)``.
    """

    def __init__(self, steps: Callable[Concatenate[Any, P], Steps[T]]) -> None:
        super().__init__(steps, "run")
        self.steps: Callable[Concatenate[Any, P], Steps[T]] = steps

    if TYPE_CHECKING:

        @overload
        def __get__(self, client: None, owner: type) -> Self: ...
        @overload
        def __get__(self, client: Client, owner: type) -> Callable[P, T]: ...
        @overload
        def __get__(
            self, client: AsyncClient, owner: type
        ) -> Callable[P, Coroutine[Any, Any, T]]: ...
        def __get__(self, client: Any, owner: type) -> Any: ...


class iteration(_Method, Generic[P, T]):
    """Like ``operation``, for a generator that also yields ``Emit``: the method is an iterator."""

    def __init__(self, steps: Callable[Concatenate[Any, P], Items[T]]) -> None:
        super().__init__(steps, "iterate")
        self.steps: Callable[Concatenate[Any, P], Items[T]] = steps

    if TYPE_CHECKING:

        @overload
        def __get__(self, client: None, owner: type) -> Self: ...
        @overload
        def __get__(self, client: Client, owner: type) -> Callable[P, Generator[T, None, None]]: ...
        @overload
        def __get__(
            self, client: AsyncClient, owner: type
        ) -> Callable[P, AsyncGenerator[T, None]]: ...
        def __get__(self, client: Any, owner: type) -> Any: ...


def returning(steps: Steps[T], results: list[T]) -> Items[Any]:
    """``steps`` as an iteration with no items, so that a driver needs only one loop."""
    results.append((yield from steps))


def collected(items: Items[T]) -> Steps[list[T]]:
    """An iteration as steps that return all its items. A transport failure ends it."""
    found: list[T] = []
    outcome = None
    while True:
        try:
            step = items.send(outcome)
        except StopIteration:
            return found
        if isinstance(step, Emit):
            found.append(step.item)
        outcome = None if isinstance(step, Emit) else (yield step)
