"""``/healthz``, ``/readyz`` and Prometheus ``/metrics``."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Final, NamedTuple

from ud_proto.api.call import Call, json_reply
from ud_proto.api.http import Response
from ud_proto.api.payloads.health import Health
from ud_proto.api.routing import Access, Route
from ud_proto.directory.lookup import check_joined
from ud_proto.errors import NotReady, StorageFailed
from ud_proto.history.archive import History
from ud_proto.replication.alarms import alarms

_TEXT_FORMAT: Final = ("content-type", "text/plain; version=0.0.4; charset=utf-8")
_LABEL_ESCAPES: Final = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})


class Sample(NamedTuple):
    """A counter if its name ends in ``_total``, and otherwise a gauge."""

    name: str
    help: str
    value: float
    labels: Mapping[str, str] = {}


class Monitor:
    """A driver adds the figures that only it knows to ``sources``."""

    def __init__(self) -> None:
        self.responses: Counter[tuple[str, str, int]] = Counter()  # by method, route and status
        self.history: History | None = None
        self.sources: list[Callable[[], Iterable[Sample]]] = []

    def routes(self) -> tuple[Route, ...]:
        return (
            Route("GET", "/healthz", self.healthz, response=Health, access=Access.PUBLIC),
            Route("GET", "/readyz", self.readyz, response=Health, access=Access.PUBLIC),
            Route("GET", "/metrics", self.metrics, response=str, access=Access.MONITOR),
        )

    def healthz(self, call: Call) -> Response:
        """Answers for as long as the process does."""
        return json_reply(Health("ok"))

    def readyz(self, call: Call) -> Response:
        """503 while the node is joining, or cannot take writes."""
        if call.node.storage_failure is not None:
            raise StorageFailed("the node serves reads only")  # the cause names files
        check_joined(call.store)
        if call.store.state.quarantine is not None:
            raise NotReady("the node is in rollback quarantine")
        return json_reply(Health("ok"))

    def metrics(self, call: Call) -> Response:
        """Counters and gauges in Prometheus's text format."""
        families: dict[str, list[Sample]] = {}
        for samples in (self._own_samples(call), *(source() for source in self.sources)):
            for sample in samples:
                families.setdefault(sample.name, []).append(sample)
        text = "".join(line + "\n" for family in families.values() for line in _lines(family))
        return Response(200, (_TEXT_FORMAT,), text.encode())

    def _own_samples(self, call: Call) -> Iterator[Sample]:
        store, accounts = call.store, call.accounts
        for (method, route, status), count in sorted(self.responses.items()):
            labels = {"method": method, "route": route, "status": str(status)}
            yield Sample("ud_http_responses_total", "Answers of the JSON API.", count, labels)
        raised, dropped = len(alarms(store, call.node.storage_failure)), store.audit.dropped
        if history := self.history:
            raised += history.summary.alarms + bool(history.problem) - len(store.alarms)
            dropped = history.summary.dropped
            yield Sample("ud_history_bytes", "The size of the history.", history.summary.bytes)
        failed = call.node.storage_failure is not None
        repairs = len(store.tree.conflicted) + len(store.tree.displaced)
        yield Sample("ud_objects", "Live objects.", len(store.entries) - len(store.dead))
        yield Sample("ud_tombstones", "Deleted and shredded objects.", len(store.dead))
        yield Sample("ud_repairs", "Name conflicts, orphans and broken cycles.", repairs)
        yield Sample("ud_alarms", "What `ud alarms` lists.", raised)
        yield Sample("ud_usn", "The number of this node's latest change.", store.state.usn)
        yield Sample("ud_storage_failed", "1 once the disk has refused a write.", failed)
        yield Sample("ud_failed_logins_total", "Wrong passwords.", accounts.failed_logins)
        throttled = accounts.throttle.refusals
        yield Sample("ud_throttled_logins_total", "Sign-ins told to wait.", throttled)
        yield Sample("ud_audit_dropped_total", "Audit entries aged out.", dropped)


def _lines(family: list[Sample]) -> Iterator[str]:
    name = family[0].name
    yield f"# HELP {name} {family[0].help}"
    yield f"# TYPE {name} {'counter' if name.endswith('_total') else 'gauge'}"
    for sample in family:
        labels = ",".join(f'{k}="{v.translate(_LABEL_ESCAPES)}"' for k, v in sample.labels.items())
        yield f"{name}{{{labels}}} {+sample.value}" if labels else f"{name} {+sample.value}"
