"""Drift error and count coverage on the referee's `pores` case and variants, over seeds.

    python benchmarks/time_course.py [VARIANT ...] [--seeds N] [--effort fast] [--keep FOLDER]
    python benchmarks/time_course.py --scaling [ROWS ...] [--picasso PYTHON]

Each movie is generated, localised, corrected and counted with default settings. Plain linking is
shown at its default gap and at the gap that comes closest to the truth. `--scaling` instead times
drift and counting on copies of `pores` laid side by side. PYTHON is an interpreter with
`picassosr==0.11.3`, whose AIM and RCC are then timed on the same tables.
"""

import argparse
import dataclasses
import runpy
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import napari_simpa as simpa
from napari_simpa.analysis.drift import Drift, apply_drift, estimate_drift
from napari_simpa.analysis.molecules import count_by_linking, count_molecules
from napari_simpa.io.table import Table
from napari_simpa.io.tables import write_table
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
COPY_PX = 70
IN_PICASSO = """
import sys, time
import numpy as np
from picasso import aim, io, postprocess

locs, info = io.load_locs(sys.argv[1])
truth = np.loadtxt(sys.argv[2], delimiter=",", skiprows=1)
methods = {  # with the settings that suit this case best
    "AIM": lambda rows: aim.aim(rows, info, 500, 0.2, 1.2)[2],
    "RCC": lambda rows: postprocess.undrift(rows, info, 500, False, bool, bool)[0],
}
aim.aim(locs[::len(locs) // 5000 + 1].copy(), info, 2000)  # compiles
for name, method in methods.items():
    start = time.process_time()
    error = method(locs.copy())[["x", "y"]].to_numpy() - truth
    seconds, nm = time.process_time() - start, info[0]["Pixelsize"] * error.var(0).sum() ** 0.5
    print(f"    Picasso's {name} {seconds:.1f} s, error {nm:.1f} nm", flush=True)
"""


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


def drift_error_px(drift: Drift, case: Path) -> float:
    error = np.column_stack([drift.x_px, drift.y_px])
    if (case / "drift.csv").exists():
        error -= pd.read_csv(case / "drift.csv").to_numpy()
    return np.sqrt(error.var(axis=0).sum())


def score(rows: pd.DataFrame, case: Path) -> dict[str, float]:
    movie = simpa.open_movie(case / "stack.tif")
    drift, nm = estimate_drift(rows, len(movie)), movie.metadata.pixel_size_nm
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
        "drift_nm": nm * drift_error_px(drift, case),
        "stated_nm": nm * np.sqrt(2) * drift.error_px,
        "truth": truth,
        **{f"{name}_%": 100 * (value / truth - 1) for name, value in counts.items()},
        "covered": count.low <= truth <= count.high,
    }


def tiled(rows: pd.DataFrame, side: int) -> pd.DataFrame:
    copies = [
        rows.assign(
            blink=rows["blink"] + k * (rows["blink"].max() + 1),
            **{name: rows[name] + COPY_PX * (k % side) for name in ("x_px", "frame_x_px")},
            **{name: rows[name] + COPY_PX * (k // side) for name in ("y_px", "frame_y_px")},
        )
        for k in range(side**2)
    ]
    return pd.concat(copies).sort_values("frame", kind="stable", ignore_index=True)


def scaling(rows: pd.DataFrame, case: Path, sizes: list[int], picasso: str | None) -> None:
    """Print seconds of processor time."""
    movie = simpa.open_movie(case / "stack.tif")
    nm, truth = movie.metadata.pixel_size_nm, pd.read_csv(case / "truth.csv")["molecule"].nunique()
    count_molecules(apply_drift(rows[:500], estimate_drift(rows)))  # compiles
    for side in (max(round((size / len(rows)) ** 0.5), 1) for size in sizes):
        table, start = tiled(rows, side), time.process_time()
        drift = estimate_drift(table, len(movie))
        corrected, middle = apply_drift(table, drift), time.process_time()
        count = count_molecules(corrected).count().molecules
        print(
            f"{len(table):,} rows: drift {middle - start:.1f} s, error "
            f"{nm * drift_error_px(drift, case):.1f} nm; counting "
            f"{time.process_time() - middle:.1f} s, error {count / side**2 / truth - 1:+.1%}",
            flush=True,
        )
        if picasso:
            with tempfile.TemporaryDirectory() as scratch:
                path, shape = Path(scratch) / "table.hdf5", (len(movie), *[COPY_PX * side] * 2)
                write_table(Table(table, shape, nm), path)
                command = [picasso, "-P", "-c", IN_PICASSO, path, case / "drift.csv"]
                subprocess.run(command, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("variants", nargs="*", help=f"any of {', '.join(VARIANTS)}; default all")
    parser.add_argument("--seeds", type=int, default=4)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--effort", default="standard")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep movies and tables")
    parser.add_argument("--scaling", type=int, nargs="*", metavar="ROWS")
    parser.add_argument("--picasso")
    args = parser.parse_args()
    if not GENERATOR.exists():
        print(f"Skipped: the movie generator {GENERATOR} is absent.", file=sys.stderr)
        return
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.keep or Path(scratch)
        if args.scaling is not None:
            sizes = args.scaling or [25_000, 1_000_000]
            scaling(*localised("pores", 1, args.effort, folder), sizes, args.picasso)
            return
        seeds = range(args.first_seed, args.first_seed + args.seeds)
        for number, (seed, name) in enumerate(product(seeds, args.variants or VARIANTS)):
            scores = {"variant": name, "seed": seed}
            scores |= score(*localised(name, seed, args.effort, folder))
            line = pd.DataFrame([scores]).round(1).to_csv(header=not number, index=False)
            print(line, end="", flush=True)


if __name__ == "__main__":
    main()
