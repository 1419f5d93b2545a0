"""Writing a plot to a file. Matplotlib is imported only when one is drawn."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from maxent.data.atomic import replacing
from maxent.data.source import FileName
from maxent.runtime.extras import require

_KINDS = ("png", "svg", "pdf", "jpg", "jpeg")
BLUE, RED, GREY = "#2166ac", "#b2182b", "#888888"
_OTHER_SCRIPTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "WenQuanYi Zen Hei", "PingFang SC", "Microsoft YaHei"),
    *("Noto Sans Thai", "Noto Sans Devanagari", "Nirmala UI", "Arial Unicode MS"),
)


def check_plot(path: FileName | None) -> Any:
    """Matplotlib, if a plot can be saved to `path`. Call it before the work that the plot will show."""
    if path is not None and Path(path).suffix.lower()[1:] not in _KINDS:
        raise ValueError(f"{path}: a plot's name must end in {', '.join('.' + kind for kind in _KINDS)}.")
    return require("matplotlib", "plot", "Drawing a plot")


@contextmanager
def figure(width: float, height: float, path: FileName | None) -> Iterator[Any]:
    """A figure in which no text is read as a formula. It is saved to any `path` on leaving."""
    matplotlib = check_plot(path)
    from matplotlib import font_manager
    from matplotlib.figure import Figure

    installed = set(font_manager.get_font_names())
    style = {
        "text.parse_math": False,
        "text.usetex": False,
        "font.family": ["DejaVu Sans", *(name for name in _OTHER_SCRIPTS if name in installed)],
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlelocation": "left",
    }
    with matplotlib.rc_context(style):
        drawn = Figure((width, height), layout="constrained")
        yield drawn
        if path is not None:
            with replacing(path) as file, warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                drawn.savefig(file, format=Path(path).suffix.lower()[1:], dpi=130)
            if Path(path).suffix.lower() != ".svg" and any("Glyph" in str(note.message) for note in caught):
                message = f"{path}: no installed font has some of the characters. Save the plot as .svg."
                warnings.warn(message, stacklevel=2)
