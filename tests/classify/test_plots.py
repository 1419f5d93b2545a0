import numpy as np
import pytest

from maxent import MaxEntClassifier


def fitted(labels):
    rows = [[f"w{n}"] for n in range(len(labels))]
    return MaxEntClassifier(prior_variance=10).fit(rows, labels), rows


def test_labels_are_drawn_as_text(tmp_path):
    model, rows = fitted([r"$\nonsense$", "$x$", "_a\x1b"])
    figure = model.evaluate(rows, model.classes_).plot(tmp_path / "plot.png")
    ticks = figure.axes[0].get_yticklabels()
    assert [tick.get_text() for tick in ticks] == [r"$\nonsense$", "$x$", "_a\\x1b"]
    assert not any(tick.get_parse_math() for tick in ticks)


def test_with_very_many_labels_those_with_errors_are_drawn():
    labels = list(range(130))
    model, rows = fitted(labels)
    axes = model.evaluate(rows, [*labels[:-1], 128]).plot().axes[0]
    assert [tick.get_text() for tick in axes.get_yticklabels()][97:] == ["97", "128", "129"]


@pytest.mark.parametrize("max_iter", [0, 5])
@pytest.mark.filterwarnings("ignore::maxent.FitWarning")
def test_the_convergence_plot_draws_the_history(tmp_path, max_iter):
    model = MaxEntClassifier(solver="gis", max_iter=max_iter).fit([["a", "b"], ["b"], ["c"]], [0, 1, 1])
    (line,) = model.plot_convergence(tmp_path / "plot.pdf").axes[0].get_lines()
    np.testing.assert_allclose(line.get_ydata(), [step.distance for step in model.report_.history])
