"""The output of a study: `report.html`, the figures and `results.json`."""

import base64
import html
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from matplotlib.figure import Figure

from jetanneal import __version__
from jetanneal.io.atomic import replace_atomically

_REPORT_NAME, _RESULTS_NAME = "report.html", "results.json"
_DOTS_PER_INCH = 150
# In characters. A column with a longer cell is formatted as text: wrapped and left-aligned.
_MAX_NUMERIC_CELL_LENGTH = 32

type Results = dict[str, Any]


@dataclass(frozen=True)
class Table:
    """A table whose cells are converted with `str`."""

    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    caption: str = ""

    def is_text_column(self, column_index: int) -> bool:
        return any(len(str(row[column_index])) > _MAX_NUMERIC_CELL_LENGTH for row in self.rows)


@dataclass(frozen=True)
class FigureBlock:
    """A figure that is embedded in the report, and saved as `name`.png and `name`.pdf."""

    name: str
    figure: Figure
    caption: str = ""


@dataclass(frozen=True)
class Section:
    """A heading, followed by plain-text paragraphs, tables and figures."""

    title: str
    blocks: Sequence[str | Table | FigureBlock]


def format_measurement(value: float, error: float, *, digits: int = 2) -> str:
    if not math.isfinite(value):
        return "undefined"
    return f"{value:z.{digits}f} ± {error:.{digits}f}"


def create_figure(height: float, width: float = 10) -> Figure:
    """A figure of `width` by `height` inches that pyplot does not manage."""
    return Figure((width, height), layout="constrained")


def add_figure_legend(figure: Figure, column_count: int) -> None:
    """Add the legend entries of the first axes of `figure` below all its axes."""
    handles_and_labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(
        *handles_and_labels, loc="outside lower center", ncols=column_count, frameon=False
    )


def prepare_output_directory(output_directory: str | Path, title: str) -> Path:
    """Create `output_directory`, unless it exists.

    Raises:
        FileExistsError: It contains a report or results, other than those of the study `title`.
    """
    output_directory = Path(output_directory)
    output_directory.mkdir(parents=True, exist_ok=True)
    if not _has_title(output_directory / _REPORT_NAME, title):
        for path in (output_directory / _REPORT_NAME, output_directory / _RESULTS_NAME):
            if path.exists():
                raise FileExistsError(
                    f"{path} exists and is not from this study: choose another output directory"
                )
    return output_directory


def write_report(
    output_directory: str | Path,
    title: str,
    sections: Sequence[Section],
    results: Mapping[str, Any],
) -> Path:
    """Write the figures, `results` and the self-contained report. Return the report's path."""
    output_directory = prepare_output_directory(output_directory, title)
    images = {
        block.name: _save_figure(block, output_directory)
        for section in sections
        for block in section.blocks
        if isinstance(block, FigureBlock)
    }
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("jetanneal.studies", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    report_html = environment.get_template("report.html.jinja").render(
        title=title, sections=sections, images=images, version=__version__
    )
    results_json = json.dumps(_convert_to_json_types(results), indent=1)
    for name, text in ((_REPORT_NAME, report_html), (_RESULTS_NAME, results_json)):
        with replace_atomically(output_directory / name) as file:
            file.write(text.encode())
    return output_directory / _REPORT_NAME


def _has_title(report_path: Path, title: str) -> bool:
    if not report_path.exists():
        return False
    return f"<title>{title}</title>" in html.unescape(report_path.read_text("utf-8", "replace"))


def _save_figure(block: FigureBlock, output_directory: Path) -> str:
    """Save `block` as PNG and PDF, and return the Base64 encoding of the PNG."""
    png_path = output_directory / f"{block.name}.png"
    block.figure.savefig(png_path, dpi=_DOTS_PER_INCH)
    block.figure.savefig(output_directory / f"{block.name}.pdf")
    return base64.b64encode(png_path.read_bytes()).decode("ascii")


def _convert_to_json_types(value: Any) -> Any:
    """Recursively convert NumPy arrays to lists, and NaN and infinity to None, for strict JSON."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _convert_to_json_types(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_convert_to_json_types(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
