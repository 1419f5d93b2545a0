"""maxent distribution"""

from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from maxent.cli.options import AsJson, Fitting, panel
from maxent.typed import fraction, number, pairs

_known = panel("What is known")


def _moments(
    mean: Annotated[str | None, _known("The mean.", "V")] = None,
    variance: Annotated[str | None, _known("The variance. It needs --mean.", "V")] = None,
    moment: Annotated[list[str] | None, _known("The mean of x to the power K.", "K=V")] = None,
    central_moment: Annotated[
        list[str] | None, _known("The mean of (x - mean) to the power K.", "K=V")
    ] = None,
) -> dict[str, tuple[Fraction, int, Fraction]]:
    """For each moment's name: its centre, its power and its target."""
    if mean is None and (variance is not None or central_moment):
        raise ValueError("--variance and --central-moment are measured from the mean, so they need --mean.")
    centre = Fraction() if mean is None else fraction("--mean", mean)
    moments = {} if mean is None else {"mean": (Fraction(), 1, centre)}
    if variance is not None:
        moments["variance"] = centre, 2, fraction("--variance", variance)
    for flag, texts, origin in (
        ("--moment", moment, Fraction()),
        ("--central-moment", central_moment, centre),
    ):
        for power, text in zip(pairs(flag, texts, "K=NUMBER, such as 3=50"), texts or (), strict=True):
            if not (power.isdecimal() and 1 <= int(power) <= 100):
                raise ValueError(f"In {flag} K=NUMBER, K is a whole number from 1 to 100, not {power}.")
            target = fraction(flag, text.rpartition("=")[2])
            moments[f"E[{'x' if flag == '--moment' else '(x - mean)'}^{power}]"] = origin, int(power), target
    return moments


def distribution(
    *,
    support: Annotated[
        str, Option(metavar="POINTS", help="1..6, or 0..1:0.1, or a list: 1,2,5 or red,green.")
    ],
    moments: Annotated[dict[str, tuple[Fraction, int, Fraction]], _moments],
    probability: Annotated[
        list[str] | None,
        _known('An event\'s probability: "2 or 6 = 0.5", "1..3 = 1/4", "x>4 = 0.1".', "EVENT=P"),
    ] = None,
    base: Annotated[str | None, _known("A weight for each point, to stay near: 1,2,1.", "WEIGHTS")] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Write every probability as CSV; - prints them."),
    ] = None,
    sample: Annotated[int | None, Option(metavar="N", help="Print this many random draws.")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="For --sample.")] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the distribution.")] = None,
    as_json: AsJson = False,
    fitting: Fitting,
) -> None:
    """Find the distribution of greatest entropy that has the given moments and probabilities."""
    from maxent.cli import console
    from maxent.cli.interrupts import cleaning_up
    from maxent.cli.supports import parse_event, parse_support
    from maxent.constrain.distribution import LARGEST_SUPPORT, Power, fit_distribution
    from maxent.data.beside import separator_for
    from maxent.data.figures import check_plot
    from maxent.data.writers import CsvWriter, check_outputs, inert_column

    if (sample is not None and not 0 < sample <= LARGEST_SUPPORT) or (
        seed is not None and (not sample or seed < 0)
    ):
        raise ValueError(
            f"--sample is from 1 to {LARGEST_SUPPORT:,}, and --seed is 0 or more and needs --sample."
        )
    if str(output) == "-" and (as_json or sample):
        raise ValueError("With --json or --sample, standard output is taken. Give -o a file's name.")
    check_outputs([output, plot], [])
    separator = separator_for(output) or ","
    if plot:
        check_plot(plot)
    points = parse_support(support)
    if moments and points.dtype.kind == "O":
        raise ValueError("A mean or a moment needs a support of numbers, and this one has words in it.")
    constraints: dict[str, Any] = {
        name: (Power(centre, k), target) for name, (centre, k, target) in moments.items()
    }
    for event, target in pairs("--probability", probability, 'EVENT=P, such as "2 or 6 = 0.5"').items():
        name, inside = parse_event(event, points)
        if constraints.setdefault(name, (inside, target))[1] != target:
            raise ValueError(f"--probability gives {name} twice.")
    measure = None if base is None else [number("--base", weight) for weight in base.split(",")]
    with console.announcing_compilation():
        result = fit_distribution(points, constraints, base=measure, **fitting)

    if plot:
        with cleaning_up():
            result.plot(plot)
    if output:
        with console.output(output) as stream:
            values, p = inert_column(list(map(str, points.tolist()))), result.probabilities.tolist()
            CsvWriter(stream, separator).write({"value": values, "probability": list(map(repr, p))})
    draws = result.sample(sample, seed).tolist() if sample else []
    if as_json:
        facts = {name: value for name, value in vars(result).items() if name != "report"}
        console.print_json({**facts, **result.report.to_json(), **({"sample": draws} if draws else {})})
    elif draws or str(output) == "-":
        if result.report.notice:
            console.say(f"warning: {result.report.notice}")
        if draws:
            with console.output(None) as stream:
                CsvWriter(stream).write({"value": inert_column(list(map(str, draws)))})
    else:
        print(result)
