"""Accuracy and speed of the camera calibration.

python benchmarks/calibration.py poster          the poster's table, over ten seeds
python benchmarks/calibration.py dim             short, dim bleaching series, over eight seeds
python benchmarks/calibration.py speed           a 512x512x180 series, and blinking movies
python benchmarks/calibration.py cases FOLDER    FOLDER/*/stack.tif against meta.json beside it
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np

from napari_simpa.camera import calibrate, study_camera
from napari_simpa.camera.bleaching.em import Series
from napari_simpa.camera.bleaching.start import least_squares_decays, light_of
from napari_simpa.simulate.bleaching import simulate_bleaching
from napari_simpa.simulate.blinking import Scene, simulate

TRUTH = np.array([30, 10, 100])


def poster() -> None:
    errors, ratios = {"start": [], "EM": []}, {"start": [], "EM": []}
    for seed in range(10):
        series, u, k = simulate_bleaching(seed=seed)
        fit = study_camera(series).bleaching
        errors["start"].append(fit.start - TRUTH)
        errors["EM"].append(fit.noise - TRUTH)
        frames = np.arange(len(series))[:, None, None]
        clean = TRUTH[0] * u * np.exp(-k * frames)
        for name, fitted in ("start", start_light(series, fit.start)), ("EM", light(fit, frames)):
            ratios[name].append(10 * np.log10((clean**2).sum() / ((fitted - clean) ** 2).sum()))
    print("| method | gain bias, sd, rms | offset bias, sd, rms | variance bias, sd, rms | SNR |")
    print("| --- | --- | --- | --- | --- |")
    for name, rows in errors.items():
        cells = [
            f"{error.mean():.3f}, {error.std(ddof=1):.3f}, {np.sqrt(np.mean(error**2)):.3f}"
            for error in np.transpose(rows)
        ]
        print("|", " | ".join([name, *cells, f"{np.mean(ratios[name]):.1f} dB"]), "|")


def light(fit, frames: np.ndarray) -> np.ndarray:
    return fit.noise[0] * fit.u * np.exp(-fit.k * frames)


def start_light(series: np.ndarray, start: np.ndarray) -> np.ndarray:
    counts = series.reshape(len(series), -1).T.copy()
    decays = least_squares_decays(Series(counts, 0), start[1])
    return light_of(decays, len(series)).T.reshape(series.shape)


def dim() -> None:
    print("| frames | photons | read variance | gain: mean error, sd | rms of errors over stated |")
    print("| --- | --- | --- | --- | --- |")
    for frames, photons, variance in (20, (1, 10), 25), (30, (1, 10), 25), (30, (0.2, 3), 4):
        truth, fits = np.array([2, 100, variance]), []
        for seed in range(100, 108):
            series, *_ = simulate_bleaching((frames, 64, 64), *truth, photons, (0.01, 0.1), seed)
            fits.append(study_camera(series).bleaching)
        gain = np.array([fit.noise[0] for fit in fits]) / truth[0] - 1
        scores = np.sqrt(np.mean([((fit.noise - truth) / fit.errors) ** 2 for fit in fits], 0))
        cells = f"{gain.mean():+.1%}, {gain.std(ddof=1):.1%}", ", ".join(f"{s:.1f}" for s in scores)
        print(f"| {frames} | {photons[0]} to {photons[1]} | {variance} |", " | ".join(cells), "|")


def speed() -> None:
    study_camera(simulate_bleaching((180, 32, 32))[0], method="bleaching")  # compiles
    timed("bleaching", study_camera, simulate_bleaching((180, 512, 512))[0])
    tile = simulate(Scene(shape=(200, 64, 64)))[0]
    for repeats in (50, 1, 1), (1, 4, 4), (1, 8, 8):
        timed("blinking", calibrate, np.tile(tile, repeats))
    timed("blinking", calibrate, np.tile(tile[:10], (1, 32, 32)))


def timed(name: str, function, movie: np.ndarray) -> None:
    wall, cpu = time.perf_counter(), time.process_time()
    function(movie)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"{name} {movie.shape}: {wall:.1f} s, {cpu:.1f} s of CPU")


def cases(folder: Path) -> None:
    print("| case | error at background | error at a spot's peak | camera type |")
    print("| --- | --- | --- | --- |")
    paths = sorted(folder.glob("*/meta.json"))
    if not paths:
        print(f"Skipped: {folder} holds no cases.")
    for path in paths:
        truth, camera = json.loads(path.read_text()), calibrate(path.with_name("stack.tif"))
        peak = truth["photons"] / (2 * np.pi * truth["psf_sigma_px"] ** 2)
        counts = truth["gain"] * (truth["background"] + np.array([0, peak]))
        variance = (1 + truth["em"]) * truth["gain"] * counts + truth["read_noise"] ** 2
        low, high = camera.variance(truth["offset"] + counts) / variance - 1
        kind = f"{camera.kind}, {camera.sources['kind']}"
        print(f"| {path.parent.name} | {low:+.1%} | {high:+.1%} | {kind} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("what", choices=["poster", "dim", "speed", "cases"])
    parser.add_argument("folder", type=Path, nargs="?", default=Path("cases"))
    arguments = parser.parse_args()
    jobs = {"poster": poster, "dim": dim, "speed": speed, "cases": lambda: cases(arguments.folder)}
    jobs[arguments.what]()
