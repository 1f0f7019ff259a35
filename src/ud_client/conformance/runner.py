"""A whole run: scenarios, probes, races, GIP, and then random sequences while the budget lasts."""

import secrets
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

from ud_client.client import Client
from ud_client.conformance import replies, summary
from ud_client.conformance.convergence import RACES, Fleet
from ud_client.conformance.curl import as_script
from ud_client.conformance.exchanges import ANSWERED, Examiner, Exchange
from ud_client.conformance.machine import explore
from ud_client.conformance.probes import PROBES
from ud_client.conformance.report import Failure, Report
from ud_client.conformance.rules import RULES, Profile, Violation
from ud_client.conformance.scenarios import SCENARIOS
from ud_client.conformance.scratch import Scratch
from ud_client.conformance.shrinking import shrink
from ud_client.conformance.steps import Step
from ud_client.conformance.trial import Baseline, Trial
from ud_proto.errors import BadRequest, Unauthorized

DEFAULT_SECONDS = 30.0
# Every scratch object leaves a nameless skeleton in the morgue until it is purged.
DEFAULT_SEQUENCES = 100

_RACE_ROUNDS = 6
_SHRINKING_REPLAYS = 150  # for each failure
_TRANSCRIPT_LINES = 30


class _Stop(BaseException):
    """Ends the run. Hypothesis would take an ``Exception`` for a failure, and replay it."""


def check(
    client: Client,
    *peers: Client,
    profile: Profile = Profile.EXTENDED,
    seed: int | None = None,
    seconds: float = DEFAULT_SECONDS,
    sequences: int = DEFAULT_SEQUENCES,
    patience_s: float = 30.0,
    fail_fast: bool = False,
) -> Report:
    """Test the server behind ``client``, and with ``peers`` also that they all converge.

    The fixed checks always run. Random sequences follow until either ``seconds`` or ``sequences``
    is used up. ``patience_s`` is how long nodes may take to agree, or to answer over GIP.

    Raises ``TransportError`` if a server cannot be reached at the start, ``Unauthorized`` if it
    does not let the kit in, and ``BadRequest`` if two of the clients reach the same node.
    """
    report = Report(profile, secrets.randbits(32) if seed is None else seed)
    run = _Run([client, *peers], report, fail_fast)
    deadline = time.monotonic() + seconds
    with suppress(_Stop):
        baseline = run.survey()
        for scenario in SCENARIOS:
            run.judge(baseline, run.replay(baseline, scenario()))
        run.probes()
        if peers:
            run.races(patience_s)
        if profile >= Profile.GIP:
            run.gip(patience_s)
        if sequences:
            explore(lambda: run.random_trial(baseline, deadline, sequences), report.seed, sequences)
    return report


class _Run:
    def __init__(self, clients: Sequence[Client], report: Report, fail_fast: bool) -> None:
        self._clients, self._report, self._fail_fast = clients, report, fail_fast

    def survey(self) -> Baseline:
        for client in self._clients:
            if client.request("GET", "/api/node").status in (401, 403):
                raise Unauthorized(f"{client.url} needs the token of an admin of the root")
        examiner, *others = self._examiners()
        with self._recording(examiner.log):
            node, *peers = (e.get("node.status", "node", replies.Node) for e in (examiner, *others))
            self._check_distinct([each.node_id for each in (node, *peers)])
            schema = examiner.get("schema.summary", "schema", replies.Schema)
            return Baseline(
                summary.definitions(schema), node.invocation_id, bool(node.purge_horizon)
            )
        raise _Stop

    def _check_distinct(self, node_ids: list[str]) -> None:
        """A node always agrees with itself, so it would pass every rule of convergence."""
        for later, node_id in enumerate(node_ids):
            if (first := node_ids.index(node_id)) != later:
                one, other = self._clients[first].url, self._clients[later].url
                raise BadRequest(
                    f"servers {first + 1} and {later + 1} ({one} and {other}) are the same node, "
                    "or copies of one; name each node of a fleet once"
                )

    def probes(self) -> None:
        for probe, rule in PROBES.items():
            if RULES[rule].profile <= self._report.profile:
                nodes = self._examiners()[:1]
                with self._scratch(nodes) as scratch, self._recording(nodes[0].log):
                    probe(scratch)

    def races(self, patience_s: float) -> None:
        for race, rule in RACES.items():
            for number in range(_RACE_ROUNDS if RULES[rule].profile <= self._report.profile else 0):
                if self._report.failures.keys() & {rule, "converge.equal"}:
                    break
                nodes = self._examiners()
                with self._scratch(nodes) as scratch, self._recording(nodes[0].log):
                    fleet = Fleet(nodes, scratch.create_ou(), patience_s, at_once=number > 0)
                    fleet.settle(fleet.ou)
                    race(fleet)

    def gip(self, patience_s: float) -> None:
        # Only this profile needs QUIC, which is slow to import.
        from ud_client.conformance.gip import script
        from ud_client.conformance.gip.peer import Peer

        nodes = self._examiners()[:1]
        with self._scratch(nodes) as scratch, self._recording(nodes[0].log):
            peer = Peer(scratch, patience_s)
            for gip_check in script.CHECKS:
                if script.ESSENTIAL & self._report.failures.keys():
                    break
                peer.transcript.clear()
                try:
                    with peer.links:
                        gip_check(peer)
                except Violation as violation:
                    last = peer.transcript[-_TRANSCRIPT_LINES:]
                    self._fail(violation, "\n".join(f"# {_printable(line)}" for line in last))

    @contextmanager
    def random_trial(self, baseline: Baseline, deadline: float, most: int) -> Iterator[Trial]:
        if time.monotonic() > deadline or self._report.sequences == most:
            raise _Stop
        with self._trial(baseline) as trial:
            yield trial
        self._report.sequences += 1
        self.judge(baseline, trial)

    def replay(self, baseline: Baseline, steps: Iterable[Step]) -> Trial:
        with self._trial(baseline) as trial:
            for step in steps:
                trial.perform(step)
        return trial

    def judge(self, baseline: Baseline, trial: Trial) -> None:
        """Report the trial's violation, if it is new, by the shortest sequence that shows it."""
        if trial.violation is None or trial.violation.rule in self._report.failures:
            return
        shortest = trial.violation, trial.log
        replays = iter(range(0 if trial.violation.rule == ANSWERED else _SHRINKING_REPLAYS))

        def still_fails(steps: list[Step]) -> bool:
            nonlocal shortest
            if next(replays, None) is None:
                return False
            again = self.replay(baseline, steps)
            if again.violation is None or again.violation.rule != shortest[0].rule:
                return False
            shortest = again.violation, again.log
            return True

        shrink(trial.history, still_fails)
        self._record(*shortest)

    def _examiners(self) -> list[Examiner]:
        log: list[Exchange] = []
        profile, passed = self._report.profile, self._report.passed
        return [Examiner(c, profile, passed, node, log) for node, c in enumerate(self._clients)]

    @contextmanager
    def _scratch(self, examiners: list[Examiner]) -> Iterator[Scratch]:
        scratch = Scratch(examiners[0])
        try:
            yield scratch
        finally:
            self._report.requests += len(scratch.examiner.log)
            places = [Scratch(examiner, scratch.name) for examiner in examiners]
            try:
                self._report.left_behind += [left for place in places for left in place.shred()]
            except KeyboardInterrupt:  # Finish the job first. A second interrupt gets through.
                for place in places:
                    place.shred()
                raise

    @contextmanager
    def _trial(self, baseline: Baseline) -> Iterator[Trial]:
        with self._scratch(self._examiners()[:1]) as scratch:
            yield (trial := Trial(scratch, baseline))
            trial.finish()

    @contextmanager
    def _recording(self, log: list[Exchange]) -> Iterator[None]:
        try:
            yield
        except Violation as violation:
            self._record(violation, log)

    def _record(self, violation: Violation, log: list[Exchange]) -> None:
        urls = [client.url for client in self._clients]
        self._fail(violation, as_script(log, urls, bool(self._clients[0].token)))

    def _fail(self, violation: Violation, script: str) -> None:
        failure = Failure(_printable(str(violation)), script)
        self._report.failures.setdefault(violation.rule, failure)
        if self._fail_fast or violation.rule == ANSWERED:
            raise _Stop


def _printable(text: str) -> str:
    """It may quote the server, whose text is not to be trusted in a terminal or XML."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
