"""Markov switching on "Circle within circle": python benchmarks/switching.py."""

import time
import tracemalloc

import numpy as np

from napari_simpa import localize
from napari_simpa.analysis.evaluate import PixelCounts, pixel_counts
from napari_simpa.analysis.thresholds import select
from napari_simpa.settings import Settings
from napari_simpa.settings.file import update
from napari_simpa.settings.thresholds import ThresholdSettings
from napari_simpa.simulate.thesis import circle_within_circle
from napari_simpa.window.durations import durations, merged_count

SETTINGS = update(Settings(model="window"), {"window.switching": True, "window.d": 0.3})
THRESHOLDS = {
    "adaptive": ThresholdSettings(),
    "conventional": ThresholdSettings(scheme="conventional"),
    "0.5": ThresholdSettings(scheme="fixed", level=0.5),
}


def report(title, runs_and_truths):
    print(title)
    for name, thresholds in THRESHOLDS.items():
        counts = [
            pixel_counts(select(run.candidates, thresholds), truth, np.prod(run.shape))
            for run, truth in runs_and_truths
        ]
        percent = PixelCounts(*np.sum(counts, axis=0)).percent
        print(f"  {name:14}TP {percent['TP']:5.1f} %   FP {percent['FP']:4.1f} %")


def timed(stack, settings):
    start = time.process_time()
    run = localize(stack, settings)
    print(f"  {time.process_time() - start:.1f} s of CPU")
    return run


def main():
    stack, truth = circle_within_circle(4730)
    stretches = []
    for first in range(400, 490, 9):
        known = truth[truth.frame.between(first, first + 8)]
        run = localize(stack[first : first + 9], SETTINGS)
        stretches.append((run, known.assign(frame=known.frame - first)))
    report("Ten stretches of nine frames, from frame 400", stretches)

    print("Frames 400 to 408, 35,000 iterations")
    run = timed(stack[400:409], update(SETTINGS, {"window.iterations": 35_000}))
    spells = durations(run.map("average_field"))
    print(
        f"  E(On) {spells.expected_on:.2f}, E(Off) {spells.expected_off:.2f} (thesis: 1.20, 3.16)"
    )
    merged, true = merged_count(run.localizations, spells.reappearance_frames), stretches[0][1]
    print(f"  {len(run.localizations)} rows, {merged} merged; {true.molecule.nunique()} molecules")

    print("All 4,730 frames")
    report("  accuracy", [(timed(stack, SETTINGS), truth)])
    for frames in (500, 2000):
        tracemalloc.start()
        localize(stack[:frames], update(SETTINGS, {"effort": "fast"}))
        print(f"Peak memory for {frames} frames: {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")
        tracemalloc.stop()


if __name__ == "__main__":
    main()
