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

import napari
import numpy as np
from large_run import Looped, made_up
from qtpy.QtCore import QEventLoop, QTimer

from napari_simpa.analysis.drift import Drift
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


def main(n_rows: int, folder: Path) -> None:
    viewer = napari.Viewer()
    viewer.window.resize(1366, 768)
    workbench = dock_workbench(viewer)
    session, bar, priors = workbench.session, workbench.bar, workbench.go_to("Priors")
    preview, picture = priors.preview, ReconstructionLayer.of(session)
    watch = DriftWatch.of(session)
    bar.runner.save_in(folder)

    def idle() -> bool:
        return not any(part.task.busy for part in (bar.runner, session, picture, priors, preview))

    def has_rows() -> bool:
        return picture.pyramid is not None and picture.pyramid.reconstruction.kept.any()

    def threshold(label: str, percent: float) -> None:
        """Until both the points and the reconstruction show it."""
        before = len(session.localizations)
        timed(label, lambda: session.change({"thresholds.false_discovery_percent": percent}), idle)
        assert before != len(session.localizations) == picture.pyramid.reconstruction.kept.sum()

    def zoom_in() -> None:
        viewer.scene.camera.zoom *= 4

    def is_sharp() -> bool:
        return picture.pyramid._patch is not None and idle()

    print("| step | seconds | processor seconds | longest stall | busy |\n" + "| --- " * 5 + "|")
    timed("compile, if needed", lambda: None, lambda: not compiling.under_way("emitter"))
    viewer.add_image(simulate(Scene(shape=(2000, 64, 64)))[0])
    timed("measure 2,000 frames of 64x64", priors.elicit.click, idle)
    timed("first preview", preview.live.click, idle)
    timed("preview after a prior changes", lambda: session.change({"emitter.density": 2}), idle)
    preview.live.click()
    timed("first layers of a run", bar.start.click, has_rows)
    timed("cancel", bar.cancel.click, lambda: not session.running)

    if n_rows:
        session.change({"emitter.density": None})
        viewer.add_image(Looped(), contrast_limits=(0, 2000))
        timed("measure 20,000 frames of 256x256", priors.elicit.click, idle)
        with made_up(n_rows):
            timed(f"stream {n_rows:,} made-up rows", bar.start.click, idle)
        assert abs(len(session.localizations.among) / n_rows - 1) < 0.05, bar.message.text()
        workbench.go_to("Thresholds")
        assert watch.task.busy
        threshold("threshold, during the search for drift", 1)
        watch.task.cancel()
        timed("stop the search for drift", lambda: None, lambda: not watch.task.busy)
        threshold("threshold", 0.1)
        timed("next frame", lambda: viewer.dims.set_point(0, 1234), idle)
        timed("zoom in four times", zoom_in, is_sharp)
        threshold("threshold, zoomed in", 2)
        watch.drift = Drift(*np.outer([1, -1, 0.01], np.linspace(0, 1, session.run.shape[0])))
        timed("correct drift", lambda: watch.correct(True), idle)
        threshold("threshold, with drift corrected", 0.3)
        timed("filter", lambda: session.change({"filters.ranges.uncertainty_px.high": 0.15}), idle)
        path = session.run.path
        session.set_run(None)
        timed("reopen the run", lambda: bar.open(path), has_rows)
    viewer.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    with tempfile.TemporaryDirectory() as temporary:
        main(parser.parse_args().rows, Path(temporary))
