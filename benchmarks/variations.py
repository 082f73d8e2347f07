"""The emitter model's defaults on simulated movies that vary one thing each.

    python benchmarks/variations.py [NAME ...] [--seed N] [--effort fast]

Each is also run frame by frame. Molecules in the faintest quarter are optional, pairs lie within
250 nm, and efficiency is 100 - hypot(100 - Jaccard in %, RMSE in nm).
"""

import argparse
import time
from dataclasses import replace

import numpy as np
import pandas as pd

import napari_simpa as simpa
from napari_simpa.analysis.evaluate import match
from napari_simpa.settings import Settings
from napari_simpa.settings.file import update
from napari_simpa.simulate.blinking import Scene, simulate

BASE = Scene(shape=(200, 48, 48), density=1.0)
SCENES = {
    "base": BASE,
    "blinks of 0.2 frames": replace(BASE, on_frames=0.2, photons=12_000),
    "blinks of 50 frames": replace(BASE, shape=(600, 48, 48), on_frames=50, off_frames=500),
    "steps of 5 nm": replace(BASE, step_nm=5),
    "steps of 20 nm": replace(BASE, step_nm=20),
    "steps of 100 nm": replace(BASE, step_nm=100),
    "deep defocus": replace(BASE, defocus=1.0, density=0.5),
    "flicker": replace(BASE, flicker=0.4, photons_spread=0.7),
    "60 nm pixels": replace(BASE, shape=(200, 80, 80), pixel_size_nm=60, background=15),
    "170 nm pixels": replace(BASE, shape=(200, 32, 32), pixel_size_nm=170, background=110),
    "dark EMCCD": replace(BASE, camera="emccd", background=2, photons=500, gain=20),
    "very bright, with far halos": replace(BASE, photons=40_000, far_halo=True),
    "a cell's edge": replace(BASE, cell=100),
    "a bright background that fades": replace(BASE, background=200, cell=200, fading=0.8),
    "fiducial": BASE,
    "hot pixels": BASE,
    "blank": replace(BASE, density=0),
    "blank, hot pixels": replace(BASE, density=0),
}


def make(name, seed):
    scene, rng = SCENES[name], np.random.default_rng(seed)
    movie, truth = simulate(scene, seed)
    if "hot" in name:
        for row, column in rng.integers(0, 48, (5, 2)):
            movie[:, row, column] += rng.poisson(rng.uniform(100, 2000), len(movie)).astype("u2")
    if name == "fiducial":
        y, x = np.indices(movie.shape[1:])
        spot = np.exp(-((x - 30.3) ** 2 + (y - 12.6) ** 2) / (2 * 1.3**2))
        movie += (scene.gain * rng.poisson(spot / spot.sum() * 60_000, movie.shape)).astype("u2")
        bead = {"frame": range(len(movie)), "x_px": 30.3, "y_px": 12.6, "photons": 60_000}
        truth = pd.concat([truth, pd.DataFrame(bead)]).sort_values("frame", ignore_index=True)
    return movie, truth


def score(found, truth, nm):
    if truth.empty:
        return {"false": len(found)}
    mine, theirs = match(found, truth, 250 / nm)
    wanted = (truth["photons"] >= truth["photons"].quantile(0.25)).to_numpy()
    false, mine, theirs = len(found) - len(mine), mine[wanted[theirs]], theirs[wanted[theirs]]
    squared = sum(
        (found[a].to_numpy()[mine] - truth[a].to_numpy()[theirs]) ** 2 for a in ("x_px", "y_px")
    )
    jaccard, rmse = 100 * len(mine) / (wanted.sum() + false), nm * np.sqrt(squared.mean())
    return {
        "efficiency": 100 - np.hypot(100 - jaccard, rmse),
        "jaccard": jaccard,
        "rmse_nm": rmse,
        "coverage_95": 100
        * np.mean(squared < 5.991 * found["uncertainty_px"].to_numpy()[mine] ** 2),
        "false": false,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", default=list(SCENES))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--effort", default="standard")
    arguments, table = parser.parse_args(), {}
    for name in arguments.names:
        movie, truth = make(name, arguments.seed)
        start, nm = time.perf_counter(), SCENES[name].pixel_size_nm
        run = simpa.localize(movie, Settings(effort=arguments.effort))
        table[name] = score(run.localizations, truth, nm) | {"seconds": time.perf_counter() - start}
        single = simpa.localize(movie, update(run.settings, {"emitter.frame_by_frame": True}))
        table[name]["frame_by_frame"] = score(single.localizations, truth, nm).get("efficiency")
        print(name, run.settings.measured.emitter, table[name], flush=True)
    print(pd.DataFrame(table).T.astype(float).round(1).to_string())


if __name__ == "__main__":
    main()
