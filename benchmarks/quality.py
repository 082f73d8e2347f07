"""FRC and NeNA beside Picasso's, on the same table and split, and NeNA beside the true error.

    python benchmarks/quality.py TABLE --picasso PYTHON [--truth CSV]

TABLE is a run's folder or a Parquet table. PYTHON is that of an environment with picassosr 0.11.3.
The truth has the columns frame, x_px, y_px and molecule.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from napari_simpa.analysis.blinks import POSITION, merge_blinks
from napari_simpa.analysis.evaluate import match
from napari_simpa.analysis.molecules import group_blinks
from napari_simpa.analysis.nena import next_frame_neighbours, own_positions
from napari_simpa.analysis.quality import frc_between, nena
from napari_simpa.run import open_results

IN_PICASSO = """
import json, sys
import pandas as pd
from picasso import postprocess
rows, *halves = map(pd.read_csv, sys.argv[2:])
precision = postprocess.nena(rows, [{"Pixelsize": 1}])[1]
side = max(rows.x.max(), rows.y.max())
resolutions = []
for a, b, expected in zip(halves[::2], halves[1::2], json.loads(sys.argv[1])):
    frc = lambda grid: postprocess._frc(a, b, 1, grid, ((0, 0), (side, side)))[3]
    resolutions.append([frc(precision), frc(expected / 10) if expected > 10 * precision else None])
print(json.dumps([[precision, None], *resolutions]))
"""


def by_picasso(python: str, tables: list[pd.DataFrame], expected_px: list[float]) -> list[list]:
    """NeNA, then each FRC: on Picasso's own grid, and on a coarser one if that suits better."""
    with tempfile.TemporaryDirectory() as scratch:
        paths = [Path(scratch) / f"{number}.csv" for number in range(len(tables))]
        for rows, path in zip(tables, paths, strict=True):
            error = rows["uncertainty_px"]
            columns = {"x": rows["x_px"], "y": rows["y_px"], "lpx": error, "lpy": error}
            rows[["frame"]].assign(**columns).to_csv(path, index=False)
        command = [python, "-P", "-c", IN_PICASSO, json.dumps(expected_px), *paths]
        output = subprocess.check_output(command, text=True)
    return json.loads(output.splitlines()[-1])


def print_true_errors(own: pd.DataFrame, truth: pd.DataFrame) -> None:
    """On one axis. The median distance is scaled to the standard deviation of a Gaussian."""
    mine, theirs = match(own, truth)
    errors = np.full((len(own), 2), np.nan)
    errors[mine] = own[POSITION].to_numpy()[mine] - truth[POSITION].to_numpy()[theirs]
    molecule = np.full(len(own), np.nan)
    molecule[mine] = truth["molecule"].to_numpy()[theirs]
    pairs = np.array(next_frame_neighbours(own)[1:])
    paired = pairs[:, np.equal(*molecule[pairs])].ravel()
    for name, chosen in {"NeNA's pairs": errors[paired], "all rows": errors}.items():
        median = np.nanmedian(np.hypot(*chosen.T)) / np.sqrt(np.log(4))
        rms = np.sqrt(np.nanmean(chosen**2))
        print(f"True error of {name}: {median:.4f} px from the median, {rms:.4f} px RMS")
    scaled = errors / own[["uncertainty_px"]].to_numpy()
    earlier, later = (pd.Series(half.ravel()) for half in np.split(scaled[paired], 2))
    print(f"Correlation of consecutive frames' errors: {earlier.corr(later):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("table", type=Path)
    parser.add_argument("--picasso", required=True)
    parser.add_argument("--truth", type=Path)
    args = parser.parse_args()
    rows = open_results(args.table).localizations
    blinks, own = merge_blinks(rows), own_positions(rows)
    coins = np.random.default_rng(0).random(len(blinks)) < 0.5
    splits = {"molecule": coins[group_blinks(blinks)], "blink": coins}
    halves = {name: (blinks[half], blinks[~half]) for name, half in splits.items()}
    half = np.random.default_rng(0).random(len(own)) < 0.5
    halves["row"] = (own[half], own[~half])
    measured = nena(rows)
    ours = {"NeNA": measured.precision_px} | {
        f"FRC, split by {name}": frc_between(*pair).resolution_px for name, pair in halves.items()
    }
    tables = [own, *(half for pair in halves.values() for half in pair)]
    theirs = by_picasso(args.picasso, tables, list(ours.values())[1:])
    columns = ["Picasso (px)", "on a coarser grid (px)"]
    print(pd.DataFrame(theirs, list(ours), columns).assign(**{"ours (px)": ours}))
    print(f"Typical error {measured.typical_px:.4f} px, stated {measured.stated_px:.4f} px")
    if args.truth:
        print_true_errors(own, pd.read_csv(args.truth))


if __name__ == "__main__":
    main()
