"""Pictures and charts, as addresses that hold their own content."""

import base64
import io
from collections.abc import Callable
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

from matplotlib.figure import Figure

from napari_simpa.report.findings import PALETTE, Chart


def embed_png(write: Callable[[Path], None]) -> str:
    with TemporaryDirectory(prefix="simpa-") as folder:
        write(path := Path(folder, "picture.png"))
        return _embedded(path.read_bytes(), "png")


def embed_chart(chart: Chart) -> str:
    figure = Figure(figsize=(4.2, 2.8), layout="constrained")
    axes = figure.subplots()
    for (kind, x, y, name), colour in zip(chart.series, cycle(PALETTE)):
        if kind == "bars":
            axes.stairs(y, x, fill=True, fc=colour + "80", ec=colour, lw=0.6, label=name)
        else:
            axes.plot(x, y, color=colour, linewidth=1.2, label=name)
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label)
    axes.set_title(chart.title, fontsize="medium", pad=18)
    axes.spines[["top", "right"]].set_visible(False)
    if any(series.name for series in chart.series):
        axes.legend(
            loc="center", bbox_to_anchor=(0.5, 1.05), ncols=3, frameon=False, fontsize="small"
        )
    figure.savefig(file := io.BytesIO(), format="svg")
    return _embedded(file.getvalue(), "svg+xml")


def _embedded(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
