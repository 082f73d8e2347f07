"""How quickly the napari window answers. Needs a display, such as `xvfb-run -a`.

python benchmarks/viewer.py [--rows 10000000]

A stall is the longest time for which the window handled no event. "Busy" is the part of it that
the window's own thread computed, which other programs on the machine do not lengthen.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from unittest.mock import patch

import dask.array
import napari
import numpy as np
import pandas as pd
from qtpy.QtCore import QEventLoop, QTimer

from napari_simpa.blocks import BlockResult
from napari_simpa.columns import COLUMNS
from napari_simpa.emitter import EmitterModel
from napari_simpa.gui import compiling
from napari_simpa.gui.reconstruction_layer import ReconstructionLayer
from napari_simpa.gui.time_drift import DriftWatch
from napari_simpa.gui.workbench import dock_workbench
from napari_simpa.simulate.blinking import Scene, simulate


def timed(label: str, action: Callable[[], object], done: Callable[[], object]) -> None:
    """Print the time from an action until its result shows."""
    loop, timer = QEventLoop(), QTimer()
    ticks = [(time.perf_counter(), time.thread_time())]

    def tick() -> None:
        ticks.append((time.perf_counter(), time.thread_time()))
        if done():
            loop.quit()

    processor = time.process_time()
    action()
    timer.timeout.connect(tick)
    timer.start(5)
    loop.exec()
    timer.stop()
    stall, busy = np.diff(ticks, axis=0).max(0)
    figures = ticks[-1][0] - ticks[0][0], time.process_time() - processor, stall, busy
    print(f"| {label} |", *(f"{figure:.2f} |" for figure in figures), flush=True)


def made_up(rows_per_frame: int) -> Callable[..., BlockResult]:
    """In place of the sampler, which would take hours to find this many."""

    def sample(model, pixels, block, rng, checkpoint) -> BlockResult:
        frames, rows, columns = block.owned
        in_tile = round(rows_per_frame * len(rows) * len(columns) / 256**2)
        n = in_tile * len(frames)
        table = {name: np.ones(n) for name in ("sigma_px", "photons", "background")} | {
            "frame": np.repeat(frames, in_tile),
            "x_px": rng.uniform(columns[0], columns[-1], n),
            "y_px": rng.uniform(rows[0], rows[-1], n),
            "uncertainty_px": rng.uniform(0.05, 0.3, n),
            "probability": rng.beta(5, 0.2, n),
            "blink": np.arange(n),
        }
        return BlockResult(pd.DataFrame({k: v.astype(COLUMNS[k].dtype) for k, v in table.items()}))

    return sample


def main(n_rows: int, folder: Path) -> None:
    viewer = napari.Viewer()
    viewer.window.resize(1366, 768)
    workbench = dock_workbench(viewer)
    session, bar, priors = workbench.session, workbench.bar, workbench.go_to("Priors")
    preview, picture = priors.preview, ReconstructionLayer.of(session)
    bar.runner.save_in(folder)

    def idle() -> bool:
        return not any(part.task.busy for part in (bar.runner, session, picture, priors, preview))

    def has_rows() -> bool:
        return picture.layer is not None and len(session.localizations) > 0

    print("| step | seconds | processor seconds | longest stall | busy |\n" + "| --- " * 5 + "|")
    timed("compile, if needed", lambda: None, lambda: not compiling.under_way("emitter"))
    viewer.add_image(simulate(Scene(shape=(2000, 64, 64)))[0])
    timed("measure 2,000 frames of 64x64", priors.elicit.click, idle)
    timed("first preview", preview.live.click, idle)
    timed("preview after a prior changes", lambda: session.change({"emitter.density": 2}), idle)
    preview.live.click()
    timed("first layers of a run", bar.start.click, has_rows)
    timed("cancel", bar.cancel.click, lambda: not session.running)
    timed("resume to the end", bar.start.click, idle)

    frames = 20_000
    tile = dask.array.from_array(simulate(Scene(shape=(50, 256, 256), density=0.1))[0])
    viewer.add_image(dask.array.tile(tile, (frames // 50, 1, 1)))
    with patch.object(EmitterModel, "sample", made_up(n_rows // frames)):
        timed(f"stream {n_rows:,} made-up rows", bar.start.click, idle)
    assert abs(len(session.run.candidates) / n_rows - 1) < 0.05, bar.message.text()
    drift = DriftWatch.of(session).task  # It starts by itself, and would share the processor.
    timed("stop the search for drift", drift.cancel, lambda: not drift.busy)
    workbench.go_to("Thresholds")
    for percent in (1, 2):
        change = {"thresholds.false_discovery_percent": percent}
        timed(
            "threshold: points", lambda c=change: session.change(c), lambda: not session.task.busy
        )
        timed("threshold: then the image", lambda: None, idle)
    timed("next frame", lambda: viewer.dims.set_point(0, 1234), idle)
    path = session.run.path
    session.set_run(None)
    timed("reopen the run", lambda: bar.open(path), has_rows)
    viewer.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    with tempfile.TemporaryDirectory() as temporary:
        main(parser.parse_args().rows, Path(temporary))
