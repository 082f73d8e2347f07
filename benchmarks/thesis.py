"""The window model beside the thesis (Kiagias 2019): python benchmarks/thesis.py [MOVIE ...].

Prints Table 5.3.3's per-frame columns, the noise levels of section 5.4, the three schemes'
accuracy and speed, the error bars' coverage, and for each movie given,
how many plain spots get exactly one point.
"""

import sys
import time

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from napari_simpa import localize, open_movie
from napari_simpa.analysis.evaluate import PixelCounts, match, pixel_counts, scores
from napari_simpa.analysis.thresholds import select
from napari_simpa.settings import Settings
from napari_simpa.settings.file import update
from napari_simpa.settings.thresholds import ThresholdSettings
from napari_simpa.simulate import blinking, thesis

STACKS = 5
THRESHOLDS = {
    **{level: ThresholdSettings(scheme="fixed", level=level) for level in (0.45, 0.50, 0.55)},
    "conventional": ThresholdSettings(scheme="conventional"),
    "adaptive": ThresholdSettings(),
}
# The thesis's TN is over the pixels that never hold a molecule, so it is left out.
TABLE_5_3_3 = {
    0.45: (95.7, 9.5, 3.5),
    0.50: (90.8, 3.0, 9.2),
    0.55: (81.5, 1.2, 18.5),
    "conventional": (95.7, 3.1, 4.3),
}


def window(**changes):
    return update(Settings(model="window"), {f"window.{k}": v for k, v in changes.items()})


def circles(precision, **changes):
    """Percentages for each threshold, pooled over the stacks."""
    counts = dict.fromkeys(THRESHOLDS, 0)
    for seed in range(STACKS):
        stack, truth = thesis.circle_within_circle(100, thesis.Imaging(precision=precision), seed)
        candidates = localize(stack, window(d=0.3, **changes)).candidates
        for name, thresholds in THRESHOLDS.items():
            counts[name] += np.array(
                pixel_counts(select(candidates, thresholds), truth, stack.size)
            )
    return {name: PixelCounts(*total).percent for name, total in counts.items()}


def tp_fp(percent):
    return f"{percent['TP']:5.1f} /{percent['FP']:5.1f}"


def counting():
    by_noise = {precision: circles(precision) for precision in (np.inf, 100, 10, 1)}
    print(f"Table 5.3.3, {STACKS} stacks     TP     FP     TN     FN   thesis: TP, FP, FN")
    for name, percent in by_noise[10].items():
        figures = "".join(f"{value:7.1f}" for value in percent.values())
        print(f"{name!s:22}{figures}   {TABLE_5_3_3.get(name, '')}")
    print("\nPrecision     conventional       adaptive   (TP / FP; the thesis has only 10's)")
    for precision, table in by_noise.items():
        print(f"{precision:<14}{tp_fp(table['conventional'])}   {tp_fp(table['adaptive'])}")
    print("\nIterations    conventional")
    for iterations in (120, 400, 2000):
        print(f"{iterations:<14}{tp_fp(circles(10, iterations=iterations)['conventional'])}")


def schemes():
    print("\nScheme        Jaccard   RMSE (px)   CPU s for 30,000 iterations (thesis: over a day)")
    stack, truth = thesis.independent_frames(50, 20)
    for scheme in ("counting", "localisation", "two_stage"):
        result = scores(localize(stack, window(scheme=scheme)).localizations, truth)
        start = time.process_time()
        localize(stack[:1], window(scheme=scheme, iterations=30_000))
        seconds = time.process_time() - start
        print(f"{scheme:14}{result.jaccard:7.3f}{result.rmse_px:12.3f}{seconds:8.2f}")


def widths():
    print(
        "\nSpot sd (px)  binning   precision   recall   recall above 40 % of a full frame's light"
    )
    for sigma_nm in (70, 120, 200, 280):
        scene = blinking.Scene((100, 64, 64), 100, "uniform", 0.1, 5000, sigma_nm=sigma_nm)
        stack, truth = blinking.simulate(scene, seed=1)
        run = localize(stack, window())
        every, bright = (scores(run.localizations, t) for t in (truth, truth[truth.photons > 2000]))
        binning = run.settings.measured.window.binning
        print(f"{sigma_nm / 100:<14}{binning:7}{every.precision:12.3f}{every.recall:9.3f}", end="")
        print(f"{bright.recall:9.3f}")


def error_bars():
    print("\nMovie                 RMSE (px)   in the 95 % circle   in the 50 % circle")
    movies = {
        "circles": thesis.circle_within_circle(300, seed=10),
        "scattered": thesis.independent_frames(50, 20, seed=10),
    }
    for density in (0.1, 0.5, 1.5):
        scene = blinking.Scene((round(30 / density), 64, 64), layout="uniform", density=density)
        movies[f"{density} per square µm"] = blinking.simulate(scene, seed=10)
    for name, (stack, truth) in movies.items():
        rows, axes = localize(stack, window()).localizations, ["x_px", "y_px"]
        mine, theirs = match(rows, truth)
        errors = np.hypot(*(rows[axes].to_numpy()[mine] - truth[axes].to_numpy()[theirs]).T)
        z = errors / rows["uncertainty_px"].to_numpy()[mine]
        rmse = np.sqrt(np.mean(errors**2))
        print(f"{name:22}{rmse:9.3f}{np.mean(z < 2.448):21.1%}{np.mean(z < 1.177):21.1%}")


def plain_spots(path, frames=200):
    """Plain spots are the maxima of a difference of Gaussians that exceed 7 times its noise."""
    stack = open_movie(path)[:frames]
    run, points = localize(stack, window()), []
    for frame, image in enumerate(stack.astype(float)):
        sharp = ndimage.gaussian_filter(image, 1) - ndimage.gaussian_filter(image, 4)
        noise = 1.48 * np.median(np.abs(sharp))
        tops = np.argwhere((sharp == ndimage.maximum_filter(sharp, 7)) & (sharp > 7 * noise))
        found = KDTree(run.rows(frame)[["y_px", "x_px"]])
        points += list(found.query_ball_point(tops, 2, return_length=True))
    none, one, more = np.bincount(np.minimum(points, 2), minlength=3) / len(points)
    print(f"\n{path}: {len(points)} plain spots; points within 2 px:", end=" ")
    print(f"one {one:.1%}, none {none:.1%}, more {more:.1%}")


if __name__ == "__main__":
    counting()
    schemes()
    widths()
    error_bars()
    for path in sys.argv[1:]:
        plain_spots(path)
