"""The emitter model on the referee's cases, with its time, beside Picasso's.

    python benchmarks/accuracy.py [CASE ...] [--seed N] [--effort fast standard] [--picasso PYTHON]

The model gets the movie and the pixel size. `photons` is stated with the true camera type.
PYTHON is an interpreter with `picassosr==0.11.3`, which needs an environment of its own. Times are
of analysis on two threads, with the movie already measured and start-up left out.
"""

import argparse
import json
import runpy
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

import napari_simpa as simpa
from napari_simpa.analysis.thresholds import select
from napari_simpa.run import measure, warm_up
from napari_simpa.settings import Settings, ThresholdSettings
from napari_simpa.settings.file import update

SHARED = Path(__file__).parents[2] / "shared"
CASES = ["sparse", "dense", "dim", "crowded", "flashes", "wide", "tubes", "airy", "eye"]
SHOWN = ["efficiency", "jaccard", "rmse_nm", "coverage_95", "coverage_low", "coverage_50"]


def folder_of(name, seed, scratch):
    if (SHARED / "data" / "scored" / name).exists():
        return SHARED / "data" / "scored" / name
    if not (folder := scratch / f"{name}-{seed}").exists():
        stacks = runpy.run_path(str(SHARED / "referee" / "stacks.py"))
        stacks["write"](stacks["CASES"][name], folder, seed)
    return folder


def measure_case(case, efforts, picasso, table):
    """Yield a line of figures for each effort."""
    referee = runpy.run_path(str(SHARED / "referee" / "score.py"))["score"]
    meta = json.loads((case / "meta.json").read_text())

    def score(rows):
        rows.assign(**{"uncertainty_xy [nm]": rows["uncertainty_px"] * meta["pixel_nm"]}).to_csv(
            table, index=False
        )
        return referee(case, table)

    peer = {}
    if picasso:
        command = [picasso, SHARED / "referee" / "picasso_baseline.py", case, table]
        seconds = float(subprocess.run(command, capture_output=True, check=True).stdout.split()[-1])
        peer = {"picasso": referee(case, table)["efficiency"], "picasso_s": seconds}
    movie, start = simpa.open_movie(case / "stack.tif"), time.perf_counter()
    settings = measure(movie, Settings(pixel_size_nm=meta["pixel_nm"], workers=2))
    measuring = time.perf_counter() - start
    for effort in efforts:
        start = time.perf_counter()
        run = simpa.localize(movie, update(settings, {"effort": effort}))
        seconds, found = time.perf_counter() - start, score(run.localizations)
        true_excess = 2 if meta["em"] else 1
        line = {name: found[name] for name in SHOWN} | {
            "calibration": score(run.candidates)["calibration_error"],
            "photons": found["photons_percent"] * true_excess / settings.measured.camera.excess,
        }
        for percent in (1, 5, 10):
            kept = select(run.candidates, ThresholdSettings(false_discovery_percent=percent))
            line[f"false_{percent}"] = 100 - score(kept)["precision"]
        yield effort, line | {"measure_s": measuring, "seconds": seconds} | peer


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", default=CASES)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--effort", nargs="+", default=["standard", "fast"])
    parser.add_argument("--picasso")
    arguments, lines = parser.parse_args(), {}
    if not SHARED.exists():
        sys.exit(f"Skipped: the referee's cases are not in {SHARED}.")
    warm_up("emitter")
    with tempfile.TemporaryDirectory() as name:
        for case in arguments.cases:
            folder, table = folder_of(case, arguments.seed, Path(name)), Path(name) / "found.csv"
            for effort, line in measure_case(folder, arguments.effort, arguments.picasso, table):
                lines[effort, case] = line
            print(case, "done", file=sys.stderr)
    print(pd.DataFrame(lines).T.sort_index(level=0, sort_remaining=False).round(2).to_string())


if __name__ == "__main__":
    main()
