"""Writing a plan in batches, preparing one while the server works on another."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from threading import Semaphore
from typing import TypeVar

from ud_client.calls import decoded, exchange, json_call
from ud_client.client import Client
from ud_client.errors import ConnectionFailed, NoAnswer, TransportError
from ud_client.transfer.clash_trials import Abort, trials
from ud_client.transfer.planning import Plan
from ud_client.transfer.repeats import RemoveAgain
from ud_client.transfer.report import Finding
from ud_client.transfer.revocations import Revocation, revocations, split_by_outcome
from ud_client.transfer.writes import BATCH_WEIGHT, Create, Write
from ud_proto.api.payloads import MAX_BATCH_OPERATIONS, BatchOperation, BatchReply, BatchRequest
from ud_proto.errors import DirectoryError, DuplicateValue, RateLimited, Unauthorized

# Well under the server's limit, so that photographs never push a batch past it.
_MAX_BATCH_BYTES = 8 << 20
# One being applied, one being synced, one on its way.
_IN_FLIGHT = 3
# The server often answers several at once, and must not idle while their successors are encoded.
_ENCODED_AHEAD = 3
# Each takes a request to find.
_MAX_CLASHES = 100

_Part = TypeVar("_Part", bound=Write | Revocation)
_Error = DirectoryError | TransportError


class Unfinished(Exception):
    """Some of a plan was not written. What was ``made`` stands.

    ``refused`` is what the server would refuse again. An ``interruption`` is any other failure,
    and if it leaves the outcome ``in_doubt``, some of ``not_made`` may have been made.
    """

    def __init__(self) -> None:
        super().__init__()
        self.made: list[Write] = []
        self.not_made: list[Write] = []
        self.refused: list[Finding] = []
        self.code: str | None = None  # of the server's first error
        self.interruption: str | None = None
        self.in_doubt = False
        self.is_cancelled = False  # by Ctrl-C

    def __str__(self) -> str:
        return "\n".join(filter(None, [*map(str, self.refused), self.interruption]))


class _Cancelled(NoAnswer):
    """A batch may have been on its way."""


class _BatchFailed(Exception):
    def __init__(self, error: _Error, author: Write | None) -> None:
        """``author`` is the write to blame, if that is known."""
        self.error, self.author = error, author
        self.reason = str(error)
        if isinstance(error, DirectoryError):
            self.reason = self.reason.removeprefix(f"operations[{error.operation_index}]: ")

    def is_refusal(self) -> bool:
        """Whether it is about what the batch holds, so that another batch may pass."""
        error = self.error
        is_passing = isinstance(error, Unauthorized | RateLimited)
        return isinstance(error, DirectoryError) and error.status < 500 and not is_passing


def send_plan(client: Client, plan: Plan, progress: Callable[[int], None] = lambda _: None) -> None:
    """``progress`` is told how many writes each batch made.

    After a refusal it makes only the plan's ``revocations``. Raises ``Unfinished``.
    """
    sender = _Sender(client, plan)
    if plan.refusals:
        raise sender.finish_revocations()
    try:
        sender.send_stages(progress)
    except _BatchFailed:
        raise sender.finish_revocations() from None
    except KeyboardInterrupt:
        sender.cancel()
        raise sender.finish_revocations() from None


class _Sender:
    def __init__(self, client: Client, plan: Plan) -> None:
        self._client, self._plan = client, plan
        self._in_flight = Semaphore(_IN_FLIGHT)
        self._made: list[Sequence[Write]] = []
        self._failures: list[_BatchFailed] = []

    def send_stages(self, progress: Callable[[int], None]) -> None:
        pool = ThreadPoolExecutor(_IN_FLIGHT + _ENCODED_AHEAD)
        try:
            for stage in self._plan.stages:
                send_each = pool.map if stage.independent else map
                for count in send_each(self._send_planned, _batches(stage.writes)):
                    progress(count)
        finally:
            pool.shutdown(cancel_futures=True)

    def cancel(self) -> None:
        self._failures.append(_BatchFailed(_Cancelled("you pressed Ctrl-C"), None))

    def finish_revocations(self) -> Unfinished:
        outcome = Unfinished()
        outcome.made = [write for batch in self._made for write in batch]
        made = set(map(id, outcome.made))
        unmade = [one for stage in self._plan.stages for one in stage.writes if id(one) not in made]
        done: list[Revocation] = []
        if all(failure.is_refusal() for failure in self._failures):
            try:
                for batch in _batches(revocations(unmade, self._plan.catalogue)):
                    self._revoke(batch, done)
                if any(isinstance(one.error, DuplicateValue) for one in self._failures):
                    self._failures += islice(self._clashes(unmade), _MAX_CLASHES)
            except _BatchFailed as failure:
                self._failures.append(failure)
            except KeyboardInterrupt:
                self.cancel()
        revoked, outcome.not_made = split_by_outcome(unmade, done)
        outcome.made += revoked
        self._explain(outcome)
        return outcome

    def _clashes(self, unmade: list[Write]) -> Iterator[_BatchFailed]:
        for batch in _batches([*trials(unmade, self._plan.links.snapshot)]):
            while batch:
                try:
                    self._send([*batch, Abort(batch[0].entry, 0)], [])
                except _BatchFailed as failure:
                    if not (failure.author and isinstance(failure.error, DuplicateValue)):
                        break
                    yield failure
                    batch = batch[batch.index(failure.author) + 1 :]

    def _explain(self, outcome: Unfinished) -> None:
        refused: dict[str, Finding] = {}
        for failure in self._failures:
            error, author = failure.error, failure.author
            if isinstance(error, DirectoryError):
                outcome.code = outcome.code or error.code
            if failure.is_refusal():
                line = author.entry.finding("").line if author else 0
                path = self._plan.links.path_of(author.entry) if author else ""
                finding = Finding(line, path, failure.reason)
                refused[str(finding)] = finding
            else:
                outcome.interruption = outcome.interruption or failure.reason
                is_unsent = isinstance(error, ConnectionFailed | Unauthorized | RateLimited)
                outcome.in_doubt |= not is_unsent
                outcome.is_cancelled |= isinstance(error, _Cancelled)
        outcome.refused = [*self._plan.refusals, *refused.values()]
        if self._plan.refusals:
            outcome.code = outcome.code or self._plan.refusal_code()

    def _send_planned(self, writes: Sequence[Write]) -> int:
        try:
            self._send(writes, self._made)
        except _BatchFailed as failure:
            self._failures.append(failure)
            raise
        return len(writes)

    def _revoke(self, batch: Sequence[Revocation], done: list[Revocation]) -> None:
        """Halves a refused batch, since not every refusal names an operation."""
        try:
            self._send([write for one in batch for write in one.writes], [])
        except _BatchFailed as failure:
            if not failure.is_refusal():
                raise
            if len(batch) == 1:
                failure.author = batch[0].writes[0]
                self._failures.append(failure)
            else:
                self._revoke(batch[: len(batch) // 2], done)
                self._revoke(batch[len(batch) // 2 :], done)
        else:
            done += batch

    def _send(self, writes: Sequence[Write], made: list[Sequence[Write]]) -> None:
        for write in writes:
            if isinstance(write, RemoveAgain):
                try:
                    self._client.run(write.look_up())
                except (DirectoryError, TransportError) as error:
                    raise _BatchFailed(error, write) from error
        operations: list[BatchOperation] = []
        authors: list[Write] = []  # of each operation
        for write in writes:
            operations += write.operations()
            authors += [write] * (len(operations) - len(authors))
        call = json_call("POST", "/api/batch", BatchRequest(operations, share_posix_ids=True))
        assert isinstance(call.body, bytes)
        if len(call.body) > _MAX_BATCH_BYTES and len(writes) > 1:
            self._send(writes[: len(writes) // 2], made)
            self._send(writes[len(writes) // 2 :], made)
            return
        try:
            with self._in_flight:
                reply = self._client.run(exchange(call))
            results = decoded(reply, BatchReply).results
        except (DirectoryError, TransportError) as error:
            index = error.operation_index if isinstance(error, DirectoryError) else None
            raise _BatchFailed(error, None if index is None else authors[index]) from error
        for write, result in zip(authors, results, strict=True):
            if isinstance(write, Create):
                write.entry.guid = result.id
        made.append(writes)


def _batches(parts: Sequence[_Part]) -> Iterator[Sequence[_Part]]:
    start = end = weight = 0
    while end < len(parts):
        weight += parts[end].weight()
        end += 1
        if weight >= BATCH_WEIGHT or end == len(parts):
            end = _best_cut(parts, start, end)
            yield parts[start:end]
            start, weight = end, 0


def _best_cut(parts: Sequence[_Part], start: int, full: int) -> int:
    """Tied writes stay together for as long as the server allows, and an object's if they fit. A
    stop between those could leave it disabled without the mark that lets a sync enable it, say."""

    def is_untied(cut: int) -> bool:
        return not (cut < len(parts) and isinstance(part := parts[cut], Write) and part.is_tied)

    def is_between_objects(cut: int) -> bool:
        match parts[cut - 1 : cut + 1]:
            case [Write(entry=before), Write(entry=after)]:
                return before is not after
        return True

    earlier, most = range(full, start, -1), start + MAX_BATCH_OPERATIONS
    best = filter(is_between_objects, earlier)
    return next(filter(is_untied, chain(best, earlier, range(full, most))), most)
