"""What a fit to constraints says about itself."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from maxent.constrain.conflicts import joined
from maxent.constrain.system import numeral
from maxent.core.report import Report
from maxent.wording import counted, paragraph, text_table


class Target(NamedTuple):
    """In the user's units."""

    name: str
    target: float
    achieved: float


@dataclass(frozen=True)
class ConstraintReport(Report):
    """There is one only if every constraint is met."""

    targets: tuple[Target, ...] = field(default=(), repr=False)
    boundary: tuple[str, ...] = ()
    """The constraints that have no finite multiplier, since they are on the boundary of what is possible."""
    n_excluded: int = 0
    """The rows, or points of the support, that the boundary leaves with no weight."""
    implied: tuple[str, ...] = ()
    """The means that follow from the other constraints, to within rounding. Their multipliers are 0."""
    noun: str = field(default="row", repr=False)

    @property
    def notice(self) -> str:
        """A sentence on the boundary, if any target is on it."""
        if not self.boundary:
            return ""
        return (
            f"On the boundary of what is possible, with no finite multiplier: {joined(self.boundary)}. "
            f"So {counted(self.n_excluded, self.noun)} get{'s' * (self.n_excluded == 1)} no weight."
        )

    @property
    def message(self) -> str:
        steps = f"{counted(self.n_iter, 'iteration')} of {self.solver}"
        implied = (
            f"Implied by the others, to within rounding: {joined(self.implied)}." if self.implied else ""
        )
        return " ".join(filter(None, [f"Every constraint is met, after {steps}.", self.notice, implied]))

    def table(self, **more: list[str]) -> str:
        """Each target beside what was achieved, and any `more` columns."""
        rows = [(name, numeral(target, 10), numeral(achieved, 10)) for name, target, achieved in self.targets]
        lines = [(*row, *others) for row, *others in zip(rows, *more.values(), strict=True)]
        return text_table("<>>" + ">" * len(more), [("constraint", "target", "achieved", *more), *lines])

    def __str__(self) -> str:
        return paragraph(self.message) + (f"\n\n{self.table()}" if self.targets else "")

    def to_json(self) -> dict[str, Any]:
        facts = {
            name: getattr(self, name)
            for name in ("converged", "solver", "n_iter", "boundary", "n_excluded", "implied")
        }
        return {"targets": [target._asdict() for target in self.targets], **facts}
