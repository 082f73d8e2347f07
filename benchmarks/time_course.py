"""Drift error and count coverage on the referee's `pores` case and variants, over seeds.

    python benchmarks/time_course.py [VARIANT ...] [--seeds N] [--effort fast] [--keep FOLDER]

Each movie is generated, localised, corrected and counted with default settings. Plain linking is
shown at its default gap and at the gap that comes closest to the truth. `--scaling` instead times
drift and counting on tables of up to ten million localisations.
"""

import argparse
import dataclasses
import runpy
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import napari_simpa as simpa
from napari_simpa.analysis.drift import apply_drift, estimate_drift
from napari_simpa.analysis.molecules import count_by_linking, count_molecules
from napari_simpa.settings import Settings

GENERATOR = Path(__file__).parents[2] / "shared" / "referee" / "stacks.py"
VARIANTS = {
    "pores": ("pores", {}),
    "few-blinks": ("pores", {"blinks": 2}),
    "many-blinks": ("pores", {"blinks": 10}),
    "short-dark": ("pores", {"dark_frames": 40}),
    "long-dark": ("pores", {"dark_frames": 1200}),
    "sparse": ("sparse", {}),
}
GAPS = (100, 300, 1000, 2000)


def localised(name: str, seed: int, effort: str, folder: Path) -> tuple[pd.DataFrame, Path]:
    """The table of a variant, and the folder with its truth. Both are reused if they exist."""
    case = folder / f"{name}-{seed}"
    if not (case / "meta.json").exists():
        stacks, (base, changes) = runpy.run_path(str(GENERATOR)), VARIANTS[name]
        stacks["write"](dataclasses.replace(stacks["CASES"][base], **changes), case, seed)
    table = case / f"{effort}.parquet"
    if not table.exists():
        with tempfile.TemporaryDirectory() as scratch:
            run = simpa.localize(case / "stack.tif", Settings(effort=effort), Path(scratch) / "run")
            run.localizations.to_parquet(table)
    return pd.read_parquet(table), case


def score(rows: pd.DataFrame, case: Path) -> dict[str, float]:
    movie = simpa.open_movie(case / "stack.tif")
    drift, nm = estimate_drift(rows, len(movie)), movie.metadata.pixel_size_nm
    error = np.column_stack([drift.x_px, drift.y_px])
    if (case / "drift.csv").exists():
        error -= pd.read_csv(case / "drift.csv").to_numpy()
    rows = apply_drift(rows, drift)
    truth = pd.read_csv(case / "truth.csv")["molecule"].nunique()
    count = count_molecules(rows).count()
    linked = min((count_by_linking(rows, gap) for gap in GAPS), key=lambda n: abs(n - truth))
    counts = {
        "count": count.molecules,
        "low": count.low,
        "high": count.high,
        "linked": count_by_linking(rows),
        "best_linked": linked,
    }
    return {
        "drift_nm": nm * np.sqrt(error.var(axis=0).sum()),
        "stated_nm": nm * np.sqrt(2) * drift.error_px,
        "truth": truth,
        **{f"{name}_%": 100 * (value / truth - 1) for name, value in counts.items()},
        "covered": count.low <= truth <= count.high,
    }


def scaling(rows: pd.DataFrame) -> None:
    """Time both steps on copies of a table, laid side by side."""
    for size in (100_000, 1_000_000, 10_000_000):
        copies = [
            rows.assign(
                blink=rows["blink"] + k * (rows["blink"].max() + 1),
                **{name: rows[name] + 70 * (k % 20) for name in ("x_px", "frame_x_px")},
                **{name: rows[name] + 70 * (k // 20) for name in ("y_px", "frame_y_px")},
            )
            for k in range(round(size / len(rows)))
        ]
        table = pd.concat(copies).sort_values("frame", kind="stable", ignore_index=True)
        start = time.process_time()
        table = apply_drift(table, estimate_drift(table))
        middle = time.process_time()
        count = count_molecules(table).count()
        print(
            f"{len(table):>11,} rows: drift {middle - start:.0f} s, counting "
            f"{time.process_time() - middle:.0f} s of CPU, {count.molecules / len(copies):.0f} "
            "molecules a copy",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("variants", nargs="*", help=f"any of {', '.join(VARIANTS)}; default all")
    parser.add_argument("--seeds", type=int, default=4)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--effort", default="standard")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep movies and tables")
    parser.add_argument("--scaling", action="store_true")
    args = parser.parse_args()
    if not GENERATOR.exists():
        print(f"Skipped: the movie generator {GENERATOR} is absent.", file=sys.stderr)
        return
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.keep or Path(scratch)
        if args.scaling:
            scaling(localised("pores", 1, args.effort, folder)[0])
            return
        seeds = range(args.first_seed, args.first_seed + args.seeds)
        for number, (seed, name) in enumerate(product(seeds, args.variants or VARIANTS)):
            scores = {"variant": name, "seed": seed}
            scores |= score(*localised(name, seed, args.effort, folder))
            line = pd.DataFrame([scores]).round(1).to_csv(header=not number, index=False)
            print(line, end="", flush=True)


if __name__ == "__main__":
    main()
