"""Short runs on one small patch of a movie, to be compared with each other."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.ndimage import uniform_filter

from napari_simpa.analysis.render import Extent, render
from napari_simpa.blocks import Box
from napari_simpa.io.movie import Movie
from napari_simpa.priors import emitter, window
from napari_simpa.priors.curve import PriorCurve
from napari_simpa.progress import Checkpoint, carry_on
from napari_simpa.report.findings import Finding
from napari_simpa.run import measure, run
from napari_simpa.run.plan import job_box
from napari_simpa.settings import Settings
from napari_simpa.settings.file import update

_SIDE_PX = 48
_FRAMES = 16
_FEWEST_ROWS = 20


class Patch(NamedTuple):
    """A movie, and measured settings whose frames and region are a small part of it."""

    movie: Movie
    settings: Settings


class Trial(NamedTuple):
    """`rows` passed the thresholds. `traces` are those of the patch's middle frame."""

    settings: Settings
    box: Box
    rows: pd.DataFrame
    traces: dict[str, np.ndarray]

    @property
    def curves(self) -> dict[str, PriorCurve]:
        priors = window if self.settings.model == "window" else emitter
        return {curve.name: curve for curve in priors.curves(self.settings)}


def choose_patch(
    movie: Movie,
    settings: Settings,
    frame: int | None = None,
    rows: pd.DataFrame | None = None,
    checkpoint: Checkpoint = carry_on,
) -> Patch:
    """A few frames around `frame`, where `rows` are most crowded.

    The patch lies within the settings' frames and region, by default in their middle.
    """
    job = job_box(movie.shape, settings)
    frames = _around(job.frames, frame, _FRAMES)
    row = column = None
    if rows is not None and len(rows := rows[rows["frame"].between(frames[0], frames[-1])]):
        extent = Extent(job.columns[0] - 0.5, job.rows[0] - 0.5, len(job.columns), len(job.rows))
        step = _SIDE_PX // 6
        crowding = uniform_filter(render(rows, extent, step, "histogram"), 5, mode="constant")
        down, across = np.unravel_index(crowding.argmax(), crowding.shape)
        row = job.rows[0] + int((down + 0.5) * step)
        column = job.columns[0] + int((across + 0.5) * step)
    y, x = _around(job.rows, row, _SIDE_PX), _around(job.columns, column, _SIDE_PX)
    changes = {
        "frames": {"start": frames.start, "stop": frames.stop},
        "roi": {"x_px": x.start, "y_px": y.start, "width_px": len(x), "height_px": len(y)},
        "scheduler": None,
    }
    return Patch(movie, measure(movie, update(settings, changes), checkpoint))


def describe(box: Box) -> str:
    frames, rows, columns = box
    return (
        f"{len(columns)}×{len(rows)} pixels at x = {columns[0]}, y = {rows[0]}, "
        f"frames {frames[0]:,} to {frames[-1]:,}"
    )


def too_few(trial: Trial) -> Finding | None:
    if len(trial.rows) >= _FEWEST_ROWS:
        return None
    found = f"There are only {len(trial.rows)} localisations in {describe(trial.box)}."
    return Finding("No verdict", f"{found} Choose a busier frame or region.")


def run_trials(movie: Movie, plans: list[Settings], checkpoint: Checkpoint) -> list[Trial]:
    """Run each of these settings, side by side, leaving nothing on disk."""
    fractions = np.zeros(len(plans))

    def trial(number: int) -> Trial:
        settings = plans[number]
        checkpoint(fractions.mean())
        with (
            TemporaryDirectory(prefix="simpa-") as folder,
            closing(run(movie, settings, folder)) as steps,
        ):
            for progress in steps:
                fractions[number] = progress.fraction if progress.run else 0
                checkpoint(fractions.mean())
            result = progress.run
            assert result
            frames = result.plan.job.frames
            traces = result.traces(frames[len(frames) // 2])
            return Trial(result.settings, result.plan.job, result.uncorrected, traces)

    with ThreadPoolExecutor(plans[0].workers or os.cpu_count()) as pool:
        return list(pool.map(trial, range(len(plans))))


def _around(axis: range, middle: int | None, size: int) -> range:
    place = len(axis) // 2 if middle is None else middle - axis.start
    start = max(min(place - size // 2, len(axis) - size), 0)
    return axis[start : start + size]
