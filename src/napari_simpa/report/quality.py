"""The quality measures of a run or table, each with a sentence and a chart."""

import numpy as np
import pandas as pd

from napari_simpa.analysis import quality
from napari_simpa.errors import SimpaError
from napari_simpa.progress import Checkpoint, carry_on, part
from napari_simpa.report.findings import Chart, Finding, Length, Series, rounded
from napari_simpa.report.recording import analysed_frames, as_recorded
from napari_simpa.run import Results

_MOST_POINTS = 400
_HONEST_RATIOS = (0.7, 1.3)

Outcome = tuple[str, bool | None, Chart]


def assess(results: Results, checkpoint: Checkpoint = carry_on) -> list[Finding]:
    rows, length = results.localizations, Length.of(results.pixel_size_nm)
    if rows.empty:
        return [Finding("Localisations", "There are none: relax the thresholds or filters.", False)]
    frames = analysed_frames(results)
    checks = {
        "Resolution (FRC)": lambda: _resolution(rows, length, part(checkpoint, 0, 0.75)),
        "Precision (NeNA)": lambda: _precision(rows, length),
        "Localisations": lambda: _per_frame(rows, frames),
        "Sub-pixel positions": lambda: _sub_pixel(results),
    }
    findings = []
    for done, (title, check) in enumerate(checks.items()):
        try:
            text, good, chart = check()
            findings.append(Finding(title, text, good, (chart,)))
        except SimpaError as error:
            findings.append(Finding(title, str(error)))
        checkpoint(0.75 + 0.25 * done / (len(checks) - 1))
    return findings


def _resolution(rows: pd.DataFrame, length: Length, checkpoint: Checkpoint) -> Outcome:
    frc = quality.frc(rows, checkpoint)
    text = "Two halves of the data share too little structure to measure it."
    if frc.resolution_px:
        text = f"{length(frc.resolution_px)}, the finest detail that two halves of the data share."
    per, unit = (1000 / length.per_px, "µm") if length.unit == "nm" else (1, "px")
    frequency = frc.frequency_per_px * per
    series = [
        Series("line", frequency, frc.correlation),
        Series("line", frequency[[0, -1]], [quality.FRC_THRESHOLD] * 2, "threshold, 1/7"),
    ]
    return text, None, Chart("Ring correlation", f"Frequency (1/{unit})", "Correlation", series)


def _precision(rows: pd.DataFrame, length: Length) -> Outcome:
    nena = quality.nena(rows)
    typical, fitted = length(nena.typical_px, 2), length(nena.precision_px, 2)
    text = f"{typical} in a typical frame; {fitted} by the usual fit, which favours bright frames."
    good = None
    if nena.stated_px:
        ratio = nena.typical_px / nena.stated_px
        text += f" The stated uncertainty of one frame, {length(nena.stated_px, 2)}, "
        if ratio > _HONEST_RATIOS[1]:
            text += "is too small. Suspect overlapping molecules, vibration or the gain."
            good = False
        elif ratio < _HONEST_RATIOS[0]:
            text += "is cautious."
        else:
            text, good = f"{text}agrees.", True
    edges = nena.edges_px * length.per_px
    series = [
        Series("bars", edges, nena.counts),
        Series("line", (edges[:-1] + edges[1:]) / 2, nena.fit, "fit"),
    ]
    label = f"Step to the next frame ({length.unit})"
    return text, good, Chart("Nearest neighbours", label, "Pairs", series)


def _per_frame(rows: pd.DataFrame, frames: range) -> Outcome:
    counts = quality.per_frame(rows, frames.stop)[frames.start : frames.stop]
    edges = np.unique(np.linspace(0, len(counts), _MOST_POINTS + 1).astype(int))
    means = np.add.reduceat(counts, edges[:-1]) / np.diff(edges)
    text = f"{len(rows):,} in {len(counts):,} frames, {rounded(counts.mean())} a frame."
    series = [Series("bars", edges + frames.start, means)]
    return text, None, Chart("Localisations per frame", "Frame", "Localisations", series)


def _sub_pixel(results: Results) -> Outcome:
    results.table.require_camera_pixels("This check")
    check = quality.sub_pixel(as_recorded(results))
    text = "No part of the camera's pixel is clearly favoured."
    if not check.uniform:
        text = (
            f"They favour part of the camera's pixel (a ripple of {check.ripple:.0%}). Unless the "
            "sample itself is a grid, check the spot shape."
        )
    edges = np.linspace(-0.5, 0.5, check.counts.shape[1] + 1)
    series = [Series("bars", edges, *pair) for pair in zip(check.counts, "xy", strict=True)]
    chart = Chart("Position within the pixel", "From the pixel's centre (px)", "Blinks", series)
    return text, check.uniform, chart
