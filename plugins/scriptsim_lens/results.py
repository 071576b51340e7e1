"""What every method gives: JSON, tables and a figure."""

from __future__ import annotations

import io
import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import scriptsim

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

FORMATS = ("png", "svg", "pdf")
STYLE: Any = {"font.size": 9, "text.parse_math": False, "svg.fonttype": "none"}
BLUE, ORANGE, GREY = "#0072B2", "#D55E00", "#999999"


class Result(ABC):
    @abstractmethod
    def to_json(self) -> Any: ...

    @abstractmethod
    def sheets(self) -> Sequence[scriptsim.Sheet]: ...

    @abstractmethod
    def draw(self, figure: Figure) -> None: ...

    def save(self, path: str | PathLike[str]) -> None:
        """Write the figure as .png, .svg or .pdf."""
        import matplotlib
        from matplotlib.figure import Figure

        with matplotlib.rc_context(STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            figure, file = Figure((9, 4.5), layout="constrained"), io.BytesIO()
            figure.suptitle(scriptsim.printable(self.sheets()[0].title), fontweight="bold")
            self.draw(figure)
            figure.savefig(file, format=format_of(path), dpi=150)
        scriptsim.write_file(path, file.getvalue())


def format_of(path: str | PathLike[str]) -> str:
    if (format := Path(path).suffix[1:].casefold()) not in FORMATS:
        raise scriptsim.FileError(f"cannot draw a figure as {Path(path).name}. End its name in .png, .svg or .pdf.")
    return format


def draw_by_head(axes: Axes, values: Sequence[Sequence[float]], title: str) -> None:
    """Shares of 1, by layer and head."""
    axes.figure.colorbar(axes.imshow(values, cmap="Blues", vmin=0, vmax=1, aspect="auto", origin="lower"), ax=axes)
    axes.set(title=title, xlabel="head", ylabel="layer")
    axes.locator_params(integer=True)


def draw_bars(axes: Axes, labels: Sequence[str], values: Sequence[float], quantity: str) -> None:
    axes.barh(range(len(values)), values, color=BLUE)
    axes.set_yticks(range(len(labels)), [scriptsim.printable(label)[:60] for label in labels])
    axes.set_xlabel(quantity)
    axes.invert_yaxis()
