"""Time what the viewer waits for, on a large table: python benchmarks/rendering.py [ROWS].

All of it runs in a background thread but "read a view", which holds up the window.
"""

import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd

from napari_simpa.analysis.filters import narrow
from napari_simpa.analysis.profile import line_profile
from napari_simpa.analysis.pyramid import Pyramid, View
from napari_simpa.analysis.reconstruction import Reconstruction
from napari_simpa.analysis.selection import Selection
from napari_simpa.analysis.thresholds import passing
from napari_simpa.columns import COLUMNS
from napari_simpa.report.picture import save_picture
from napari_simpa.settings.filters import FilterSettings
from napari_simpa.settings.render import RenderSettings
from napari_simpa.settings.thresholds import ThresholdSettings

FRAMES = 50_000


def table(rows, side):
    """Every column of the emitter model, at positions with no order that a cache could use."""
    rng = np.random.default_rng(0)
    names = [name for name in COLUMNS if name not in ("score", "field_sum", "signal_to_noise")]
    columns = {name: rng.random(rows, np.float32) for name in names}
    columns["frame"] = np.arange(rows) * FRAMES // rows
    columns["blink"] = np.arange(rows)
    columns["x_px"] *= side - 1
    columns["y_px"] *= side - 1
    columns["uncertainty_px"] = 0.05 + 0.15 * columns["uncertainty_px"]
    columns["probability"] **= 0.1
    return pd.DataFrame(columns).astype({name: COLUMNS[name].dtype for name in names})


def steps(rows, side, folder):
    every = Selection.whole(rows)

    def reconstruction(kept=every.kept, **choices):
        return Reconstruction(rows, (FRAMES, side, side), 100, RenderSettings(**choices), kept)

    def view(level):
        return View(level, range(200, 1200), range(200, 1700))

    pyramid = Pyramid(reconstruction())
    levels = [level for level in range(len(pyramid.shapes)) if not pyramid.is_sharp(view(level))]
    strict = ThresholdSettings(false_discovery_percent=5)
    by_range = FilterSettings(ranges={"uncertainty_px": {"high": 0.15}})
    outline = [(0, 0), (side, side / 2), (0, side)]
    return {
        "draw the whole": lambda: Pyramid(reconstruction()),
        "  as a histogram": lambda: Pyramid(reconstruction(method="histogram")),
        "  in colour": lambda: Pyramid(reconstruction(colour_by_time=True)),
        "threshold and draw": lambda: Pyramid(reconstruction(passing(rows, strict)), pyramid),
        "read a view": lambda: pyramid.read(view(1)),
        "sharpen, first zoom": lambda: pyramid.sharpen(view(levels[-1])),
        "sharpen, deepest zoom": lambda: pyramid.sharpen(view(0)),
        "filter by a column": lambda: narrow(every, by_range),
        "filter by region": lambda: narrow(every, FilterSettings(regions=[outline])),
        "filter by density": lambda: narrow(every, FilterSettings(neighbours=5)),
        "line profile": lambda: line_profile(rows, (0, 0), (side, side), side / 100),
        "save as TIFF": lambda: save_picture(reconstruction(), folder / f"{len(rows)}.tif"),
    }


def main(rows):
    print(
        f"{rows:,} rows\n\n| frame | step | seconds | CPU seconds | extra MB |\n"
        + "| --- " * 5
        + "|"
    )
    for side in (256, 2048):
        with tempfile.TemporaryDirectory() as folder:
            for compile_ in steps(table(2000, side), side, Path(folder)).values():
                compile_()
            for name, step in steps(table(rows, side), side, Path(folder)).items():
                tracemalloc.start()
                wall, cpu = time.perf_counter(), time.process_time()
                step()
                wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
                peak = tracemalloc.get_traced_memory()[1] / 1e6
                tracemalloc.stop()
                print(f"| {side} | {name} | {wall:.2f} | {cpu:.2f} | {peak:.0f} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000_000)
