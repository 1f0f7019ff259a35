"""What both clients hold, and the decorators that make one generator a method of each."""

from collections.abc import AsyncGenerator, Callable, Coroutine, Generator
from copy import copy
from functools import update_wrapper, wraps
from types import MethodType
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, Self, TypeVar, overload

from ud_client.steps import Call, Emit, Items, Steps
from ud_client.transport.origin import Origin
from ud_proto.errors import LastAdmin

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

    def __init__(self, url: str, token: str | None, timeout: float) -> None:
        if not 0 < timeout <= _MAX_TIMEOUT_S:
            raise ValueError(f"the timeout must be positive and finite: at most {_MAX_TIMEOUT_S} s")
        self.url = url
        self.timeout = timeout
        self.token = token
        self._confirmations: dict[str, str] = {}  # as headers
        # Syntaxes of the attributes that can never be redefined, by lower-case name.
        self._fixed_syntaxes: dict[str, str] = {}

    @property
    def token(self) -> str | None:
        """Sent as a bearer token. Setting one that would cross a network in clear is refused."""
        return self._token

    @token.setter
    def token(self, token: str | None) -> None:
        if token:
            if not (token.isascii() and token.isprintable()) or " " in token:
                raise ValueError("a token is printable ASCII, without spaces or line ends")
            self.require_privacy("a token")
        self._token = token

    def require_privacy(self, secret: str) -> None:
        """Raises ``ValueError`` where ``secret`` would cross a network in clear."""
        if not Origin.parse(self.url).is_private:
            raise ValueError(f"{secret} is never sent in clear beyond loopback: use https")

    def confirming_last_admin(self) -> Self:
        """A client on the same connections, whose writes are not refused with ``LastAdmin``."""
        confirming = copy(self)
        confirming._confirmations = {"ud-confirm": LastAdmin.code}
        return confirming

    def _authorize(self, call: Call) -> Call:
        if not self._token and not self._confirmations:
            return call
        bearer = {"authorization": f"Bearer {self._token}"} if self._token else {}
        headers = {**bearer, **self._confirmations, **call.headers}
        return Call(call.method, call.target, headers, call.body, call.stream, call.patience_s)


class _Method:
    def __init__(self, steps: Callable[..., Any], driver: str) -> None:
        @wraps(steps)
        def drive(client: ClientBase, *arguments: Any, **options: Any) -> Any:
            return getattr(client, driver)(steps(client, *arguments, **options))

        self._drive = drive
        update_wrapper(self, steps)  # type: ignore[arg-type]

    def __get__(self, client: Any, owner: type) -> Any:
        return self if client is None else MethodType(self._drive, client)


class operation(_Method, Generic[P, T]):
    """Makes a generator of steps a plain method of ``Client`` and a coroutine of ``AsyncClient``.

    One operation uses another as ``yield from Group.name.steps(self, ...)``.
    """

    def __init__(self, steps: Callable[Concatenate[Any, P], Steps[T]]) -> None:
        super().__init__(steps, "run")
        self.steps = steps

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
        self.steps = steps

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
