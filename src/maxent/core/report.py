"""What a fit says about itself."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, get_args

from maxent.options import spelled

Status = Literal["converged", "max_iter", "stalled", "unbounded"]


class Step(NamedTuple):
    """One row of a fit's history. Iteration 0 is the starting point."""

    iteration: int
    solver: str
    objective: float
    log_likelihood: float
    entropy: float
    distance: float
    """From the objective to the best lower bound that the fit reached, relative to the final objective."""
    seconds: float

    def progress(self) -> str:
        return f"{self.solver} step {self.iteration}: objective {self.objective:.7g}, gap {self.distance:.0e}"


@dataclass(frozen=True)
class Report:
    """The objective, the log-likelihood and the conditional entropy are sums over the rows, in nats."""

    status: Status
    solver: str
    n_iter: int
    objective: float
    log_likelihood: float
    entropy: float
    gap: float
    """How far the objective is above its optimum, relatively: at most this if `proven`, else about this."""
    proven: bool
    seconds: float
    history: tuple[Step, ...] = field(default=(), repr=False)
    diverging: tuple[str, ...] = ()
    """With status "unbounded", some of the features whose weights grow without limit."""
    n_diverging: int = 0
    choices: dict[str, str | float] = field(default_factory=dict)
    """What was chosen automatically, such as the prior variance."""

    @property
    def converged(self) -> bool:
        return self.status == "converged"

    @property
    def message(self) -> str:
        """One sentence on how the fit ended and, if badly, what to do."""
        steps = f"{self.n_iter:,} iteration{'s' * (self.n_iter != 1)} of {self.solver}"
        distance = f"{'within' if self.proven else 'about'} {self.gap:.1e} of the optimum"
        if self.status == "converged":
            return f"Converged after {steps}, {distance}."
        if self.status == "unbounded":
            others = self.n_diverging - len(self.diverging)
            names = ", ".join(self.diverging) + (f" and {others:,} more" if others else "")
            return (
                f"No finite best fit: the data show separation, so the weights of {names} grow without "
                f"limit. They are given as they stood after {steps}. Set a prior variance."
            )
        if self.status == "max_iter":
            remedy = f"Raise {spelled('max_iter')}, or use {spelled('solver', 'auto')}."
            return f"Not converged after {steps}: only {distance}. {remedy}"
        return (
            f"Not converged: progress stalled after {steps}, {distance}. Try another solver or a larger tol."
        )

    def __str__(self) -> str:
        sums = f"Objective {self.objective:.8g}, log-likelihood {self.log_likelihood:.8g}"
        lines = [self.message, f"{sums}, entropy {self.entropy:.8g}."]
        if self.choices:
            shown = (
                f"a variance of {value:g} for numbers" if name == "number_variance" else spelled(name, value)
                for name, value in self.choices.items()
            )
            lines.append(f"Chose {', '.join(shown)}.")
        return "\n".join(lines)

    def state(self) -> dict[str, Any]:
        return {
            **vars(self),
            "history": [list(step) for step in self.history],
            "diverging": list(self.diverging),
        }

    @classmethod
    def restore(cls, state: dict[str, Any]) -> "Report":
        history = tuple(Step(*step) for step in state["history"])
        return cls(**{**state, "history": history, "diverging": tuple(state["diverging"])})


def combine(reports: Sequence[Report]) -> Report:
    """One report for separate problems whose objectives add. It has the worst of their statuses."""
    if len(reports) == 1:
        return reports[0]
    worst = max(reports, key=lambda report: (get_args(Status).index(report.status), report.n_iter))
    objective = max(sum(report.objective for report in reports), 1e-300)
    history = []
    for iteration, longest in enumerate(max(reports, key=lambda report: report.n_iter).history):
        steps = [report.history[min(iteration, report.n_iter)] for report in reports]
        sums = (
            sum(getattr(step, name) for step in steps) for name in ("objective", "log_likelihood", "entropy")
        )
        distance = sum(step.distance * report.objective for step, report in zip(steps, reports, strict=True))
        seconds = sum(step.seconds for step in steps)
        history.append(Step(iteration, longest.solver, *sums, distance / objective, seconds))  # type: ignore[call-arg]
    last = history[-1]
    return replace(
        worst,
        n_iter=last.iteration,
        objective=last.objective,
        log_likelihood=last.log_likelihood,
        entropy=last.entropy,
        gap=last.distance,
        proven=all(report.proven for report in reports),
        seconds=last.seconds,
        history=tuple(history),
        n_diverging=sum(report.n_diverging for report in reports),
    )
