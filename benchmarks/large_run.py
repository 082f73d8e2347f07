"""Time the API and the command line on a run of made-up rows.

python benchmarks/large_run.py [--rows 10000000]

The commands' times include starting Python and reading the run.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

from napari_simpa import Settings, localize, open_run
from napari_simpa.blocks import BlockResult
from napari_simpa.columns import COLUMNS
from napari_simpa.emitter import EmitterModel
from napari_simpa.report.picture import reconstruct, save_picture
from napari_simpa.run.export import export_table
from napari_simpa.settings import ThresholdSettings
from napari_simpa.simulate.blinking import Scene, simulate

FRAMES, SIDE = 20_000, 256
_BLINK_FRAMES = 3


class Looped:
    """A long movie that repeats a short one."""

    shape, ndim, dtype = (FRAMES, SIDE, SIDE), 3, np.dtype(np.uint16)
    size = FRAMES * SIDE**2

    def __init__(self) -> None:
        self._frames = simulate(Scene(shape=(50, SIDE, SIDE), density=0.1))[0]

    def __getitem__(self, key):
        first, *rest = np.index_exp[key]
        return self._frames[(np.arange(FRAMES)[first] % len(self._frames), *rest)]


def made_up(n_rows: int) -> AbstractContextManager:
    """In place of the sampler, which would take an hour to find this many."""
    per_pixel = n_rows / FRAMES / SIDE**2

    def sample(model, pixels, block, rng, checkpoint) -> BlockResult:
        frames, rows, columns = block.owned
        n = round(per_pixel * len(frames) * len(rows) * len(columns) / _BLINK_FRAMES)
        blinks = {
            "frame": frames[0] + rng.integers(max(len(frames) - _BLINK_FRAMES + 1, 1), size=n),
            "x_px": rng.uniform(columns[0], columns[-1], n),
            "y_px": rng.uniform(rows[0], rows[-1], n),
            "uncertainty_px": rng.uniform(0.05, 0.2, n),
            "probability": 1 - rng.random(n) ** 12,
            "blink": np.arange(n),
        }
        table = {name: column.repeat(_BLINK_FRAMES) for name, column in blinks.items()}
        table["frame"] += np.tile(np.arange(_BLINK_FRAMES), n) % len(frames)
        for name in ("x_px", "y_px", "uncertainty_px"):
            table[f"frame_{name}"] = table[name] + 0.1 * rng.random(n * _BLINK_FRAMES)
        for name in ("sigma_px", "photons", "background", "background_sd", "signal_to_noise"):
            table[name] = 1 + rng.random(n * _BLINK_FRAMES)
        return BlockResult(pd.DataFrame({k: v.astype(COLUMNS[k].dtype) for k, v in table.items()}))

    return patch.object(EmitterModel, "sample", sample)


def main(n_rows: int, folder: Path) -> None:
    def simpa(*arguments: object) -> None:
        command = [Path(sys.executable).with_name("simpa"), *map(str, arguments)]
        subprocess.run(command, check=True, capture_output=True, cwd=folder)

    def rethreshold() -> int:
        run.set_thresholds(ThresholdSettings(false_discovery_percent=1))
        return len(run.selection)

    with made_up(n_rows):
        run = open_run(localize(Looped(), Settings(pixel_size_nm=100), folder / "run").path)
    steps = {
        "API: read the run": lambda: run.candidates,
        "API: `localizations`": lambda: run.localizations,
        "API: another threshold": rethreshold,
        "API: render to PNG": lambda: save_picture(reconstruct(run), folder / "api.png"),
        "API: export to Parquet": lambda: export_table(run, folder / "api.parquet"),
        "`simpa render` to PNG": partial(simpa, "render", "run", "-o", "image.png"),
        "`simpa export` to HDF5": partial(simpa, "export", "run", "table.hdf5"),
        "`simpa export` to CSV": partial(simpa, "export", "run", "table.csv"),
    }
    print(f"{run.count_candidates():,} candidates\n\n| step | seconds |\n| --- | --- |")
    for name, step in steps.items():
        start = time.perf_counter()
        step()
        print(f"| {name} | {time.perf_counter() - start:.1f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    with tempfile.TemporaryDirectory() as temporary:
        main(parser.parse_args().rows, Path(temporary))
