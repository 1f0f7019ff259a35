"""What a run found, as text, JSON or JUnit XML."""

from collections.abc import Iterator
from typing import Any, Literal
from xml.etree import ElementTree

from attrs import Factory, define, frozen

from ud_client.conformance.rules import RULES, Profile, Rule

Outcome = Literal["passed", "failed", "not exercised"]


@frozen
class Failure:
    """``message`` is about the answer to the last command of ``script``.

    For a rule of GIP, the script is comments that tell the last frames.
    """

    message: str
    script: str


@define(repr=False)
class Report:
    profile: Profile
    seed: int
    passed: set[str] = Factory(set)
    failures: dict[str, Failure] = Factory(dict)
    left_behind: list[str] = Factory(list)  # scratch objects that the server would not shred
    sequences: int = 0
    requests: int = 0

    @property
    def ok(self) -> bool:
        return not self.failures and not self.left_behind

    @property
    def rules(self) -> list[Rule]:
        return [r for r in RULES.values() if r.profile <= self.profile or r.name in self.failures]

    def outcome(self, rule: str) -> Outcome:
        if rule in self.failures:
            return "failed"
        return "passed" if rule in self.passed else "not exercised"

    def explain(self, rule: str) -> str:
        failure = self.failures[rule]
        heading = f"{rule} failed (seed {self.seed}): {RULES[rule].statement}"
        return f"{heading}\n{failure.script}\n# {failure.message}"

    def lines(self) -> Iterator[str]:
        for rule in self.rules:
            yield f"{self.outcome(rule.name):<14} {rule.name:<22} {rule.statement}"
        for name in self.failures:
            yield from ("", *self.explain(name).split("\n"))
        if self.left_behind:
            yield from ("", f"These could not be shredded: {', '.join(self.left_behind)}")
        outcomes = [self.outcome(rule.name) for rule in self.rules]
        counts = (f"{outcomes.count(o)} {o}" for o in ("passed", "failed", "not exercised"))
        yield ""
        yield (
            f"Profile {self.profile.name.lower()}: {', '.join(counts)}. "
            f"{self.sequences} random sequences, {self.requests:,} requests, seed {self.seed}."
        )

    def __str__(self) -> str:
        return "\n".join(self.lines())

    def as_json(self) -> dict[str, Any]:
        rules = []
        for rule in self.rules:
            row = {
                "rule": rule.name,
                "outcome": self.outcome(rule.name),
                "statement": rule.statement,
            }
            if failure := self.failures.get(rule.name):
                row |= {"message": failure.message, "script": failure.script}
            rules.append(row)
        return {
            "ok": self.ok,
            "profile": self.profile.name.lower(),
            "seed": self.seed,
            "rules": rules,
            "leftBehind": self.left_behind,
        }

    def as_junit(self) -> bytes:
        suite = ElementTree.Element("testsuite", name=f"ud conformance, seed {self.seed}")
        for rule in self.rules:
            group = f"conformance.{rule.profile.name.lower()}"
            case = ElementTree.SubElement(suite, "testcase", classname=group, name=rule.name)
            if failure := self.failures.get(rule.name):
                element = ElementTree.SubElement(case, "failure", message=failure.message)
                element.text = self.explain(rule.name)
            elif rule.name not in self.passed:
                ElementTree.SubElement(case, "skipped", message="not exercised")
        case = ElementTree.SubElement(suite, "testcase", classname="conformance", name="clean-up")
        if self.left_behind:
            ElementTree.SubElement(case, "failure", message=", ".join(self.left_behind))
        for count, tag in (("tests", "testcase"), ("failures", "failure"), ("skipped", "skipped")):
            suite.set(count, str(len(suite.findall(f".//{tag}"))))
        ElementTree.indent(suite)
        document: bytes = ElementTree.tostring(suite, encoding="utf-8", xml_declaration=True)
        return document
