"""AND, OR and NOT of tests, which can also be worked through with pauses between the terms."""

from collections.abc import Generator, Sequence
from functools import partial

from ud_proto.search.fields import Test
from ud_proto.search.read_view import ReadView, Subject
from ud_proto.steps import PAUSE, Steps

# Testing this many characters costs about as much as testing one short value.
_CHARS_PER_VALUE = 200


def junction(decisive: bool, tests: Sequence[Test]) -> Test:
    """RFC 4511 §4.5.1.7: one False decides an AND and one True an OR; else Undefined spreads."""
    return partial(_until, decisive, tests)


def negation(test: Test) -> Test:
    return partial(_opposite, test)


def weight_of(subject: Subject, view: ReadView, with_links: bool) -> int:
    """The most values that one term can have to read, long ones counted as several."""
    entry, store, weight = subject.entry, view.store, 0
    if entry.has_loose:  # What is packed is small.
        for held in subject.values.values():
            weight += len(held) + sum(map(len, held)) // _CHARS_PER_VALUE
    if with_links:
        weight += len(store.back_references.holders(entry.id))
        if entry.has_loose:
            weight += sum(map(len, entry.loose_attributes().values()))
        if view.group_tests:
            weight += view.group_tests.terms
    return weight


def verdict_in_slices(test: Test, subject: Subject, terms_per_slice: int) -> Steps[bool | None]:
    """``test(subject)``, for an object so large that a long filter would hold everyone up."""
    terms, tested = _term_by_term(test, subject), 0
    while True:
        try:
            next(terms)
        except StopIteration as done:
            verdict: bool | None = done.value
            return verdict
        if (tested := tested + 1) % terms_per_slice == 0:
            yield PAUSE


def _until(decisive: bool, tests: Sequence[Test], subject: Subject) -> bool | None:
    outcome: bool | None = not decisive
    for term in tests:
        verdict = term(subject)
        if verdict is decisive:
            return decisive
        if verdict is None:
            outcome = None
    return outcome


def _opposite(test: Test, subject: Subject) -> bool | None:
    return None if (verdict := test(subject)) is None else not verdict


def _term_by_term(test: Test, subject: Subject) -> Generator[None, None, bool | None]:
    """It yields before each term."""
    if isinstance(test, partial) and test.func is _opposite:
        verdict = yield from _term_by_term(test.args[0], subject)
        return None if verdict is None else not verdict
    if isinstance(test, partial) and test.func is _until:
        decisive, tests = test.args
        outcome: bool | None = not decisive
        for term in tests:
            if (verdict := (yield from _term_by_term(term, subject))) is decisive:
                return bool(decisive)
            if verdict is None:
                outcome = None
        return outcome
    yield
    return test(subject)
