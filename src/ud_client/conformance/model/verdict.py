"""What the model expects of one write."""

from attrs import Factory, define


@define
class Verdict:
    """The specification does not rank errors, so a server may refuse for any broken rule."""

    broken: list[str] = Factory(list)
    relied_on: list[str] = Factory(list)
    # For each write that is not refused, its object and the outcome of an ensure.
    results: list[tuple[str, str | None]] = Factory(list)

    def require(self, rule: str, holds: object) -> bool:
        (self.relied_on if holds else self.broken).append(rule)
        return bool(holds)

    def rely_on(self, rule: str) -> None:
        self.relied_on.append(rule)
