"""A realistic movie: molecules on filaments that blink in continuous time, seen through a camera.

Spots are a Gaussian core that widens with defocus, and a faint ring around it.
"""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import ConfigDict, Field, NonNegativeFloat, PositiveFloat, with_config
from scipy.special import expit


@with_config(ConfigDict(allow_inf_nan=False))
@dataclass(frozen=True)
class Scene:
    shape: tuple[int, int, int] = (400, 64, 64)  # frames, rows, columns
    pixel_size_nm: PositiveFloat = 100.0
    layout: Literal["filaments", "uniform"] = "filaments"
    density: NonNegativeFloat = 0.8  # molecules that shine per frame and square micrometre
    photons: NonNegativeFloat = 2500.0  # median, in a full frame
    photons_spread: NonNegativeFloat = 0.35
    flicker: NonNegativeFloat = 0.08  # sd of the log brightness between frames
    background: NonNegativeFloat = 40.0  # photons per pixel
    cell: NonNegativeFloat = 0.0  # photons per pixel that a cell with a sharp edge adds to it
    fading: Annotated[float, Field(ge=0, le=1)] = 0.15  # share of the background lost by the end
    sigma_nm: PositiveFloat = 120.0  # in focus
    defocus: NonNegativeFloat = 0.25  # how much wider the widest spot is
    far_halo: bool = False  # whether spots have the long, faint tail of an Airy pattern
    on_frames: PositiveFloat = 2.5  # mean length of a blink
    off_frames: NonNegativeFloat = 80.0  # mean pause between the blinks of one molecule
    blinks: Annotated[float, Field(ge=1)] = 3.0  # mean, per molecule
    step_nm: NonNegativeFloat = 0.0  # diffusion between frames, on one axis
    drift_nm: float = 0.0  # of the stage, over the whole movie
    camera: Literal["scmos", "emccd"] = "scmos"
    gain: PositiveFloat = 2.5
    offset: float = 100.0
    read_noise: NonNegativeFloat = 3.5


def simulate(scene: Scene | None = None, seed: int = 0) -> tuple[np.ndarray, pd.DataFrame]:
    """The movie in camera counts, and one row of truth per molecule and frame."""
    scene, rng = scene or Scene(), np.random.default_rng(seed)
    truth = _emissions(scene, rng)
    frames, rows, columns = scene.shape
    y, x = np.ogrid[:rows, :columns]
    glow = 1 + 0.4 * np.exp(-((y / rows - 0.4) ** 2 + (x / columns - 0.6) ** 2) / 0.15)
    in_cell = expit((0.4 * min(rows, columns) - np.hypot(y - 0.6 * rows, x - 0.4 * columns)) / 1.2)
    stack = np.empty(scene.shape, np.uint16)
    bounds = np.searchsorted(truth["frame"], np.arange(frames + 1))
    spots = truth[["x_px", "y_px", "photons", "sigma_px"]].to_numpy()
    for frame in range(frames):
        light = (scene.background * glow + scene.cell * in_cell) * (
            1 - scene.fading * frame / frames
        )
        _shine(light, spots[bounds[frame] : bounds[frame + 1]], scene.far_halo)
        electrons = rng.poisson(light)
        amplified = rng.gamma(electrons) if scene.camera == "emccd" else electrons
        counts = scene.gain * amplified + rng.normal(scene.offset, scene.read_noise, light.shape)
        stack[frame] = np.clip(np.round(counts), 0, 65535)
    return stack, truth.drop(columns="sigma_px")


def _positions(scene: Scene, count: int, rng: np.random.Generator) -> np.ndarray:
    """Molecules as x + iy, in pixels."""
    _, rows, columns = scene.shape

    def anywhere(n: int) -> np.ndarray:
        return rng.uniform(0, columns, n) + 1j * rng.uniform(0, rows, n) - (0.5 + 0.5j)

    if scene.layout == "uniform":
        return anywhere(count)
    curves = max(3, round(np.sqrt(rows * columns) * scene.pixel_size_nm / 600))
    start, bend, end = anywhere(3 * curves).reshape(3, curves)[:, rng.integers(curves, size=count)]
    s = rng.uniform(-0.1, 1.1, count)
    width = rng.normal(0, 12 / scene.pixel_size_nm, (count, 2)) @ [1, 1j]
    return (1 - s) ** 2 * start + 2 * s * (1 - s) * bend + s**2 * end + width


def _emissions(scene: Scene, rng: np.random.Generator) -> pd.DataFrame:
    frames, rows, columns = scene.shape
    lead = 3 * scene.blinks * (scene.on_frames + scene.off_frames)  # so that it starts in balance
    area_um2 = rows * columns * (scene.pixel_size_nm / 1000) ** 2
    count = round(scene.density * area_um2 * (frames + lead) / scene.blinks / (scene.on_frames + 1))
    home = _positions(scene, count, rng)
    rate = scene.photons * rng.lognormal(0, scene.photons_spread, count)
    sigma = scene.sigma_nm * (1 + scene.defocus * rng.uniform(-1, 1, count) ** 2)

    owner = np.repeat(np.arange(count), rng.geometric(1 / scene.blinks, count))
    on = rng.exponential(scene.on_frames, len(owner))
    cycle = pd.Series(on + rng.exponential(scene.off_frames, len(owner)))
    start = (
        rng.uniform(-lead, frames, count)[owner] + (cycle.groupby(owner).cumsum() - cycle).values
    )
    touched = (np.floor(start + on) - np.floor(start) + 1).astype(int)
    blink = np.repeat(np.arange(len(owner)), touched)
    frame = np.floor(start[blink]) + np.arange(len(blink)) - (touched.cumsum() - touched)[blink]
    share = np.minimum((start + on)[blink], frame + 1) - np.maximum(start[blink], frame)
    light = rate[owner[blink]] * share * rng.lognormal(0, scene.flicker, len(blink))

    lit = pd.DataFrame({"molecule": owner[blink], "frame": frame.astype(int), "photons": light})
    lit = (
        lit[lit["frame"].between(0, frames - 1)].groupby(["molecule", "frame"]).sum().reset_index()
    )
    molecule = lit["molecule"].to_numpy()
    steps = pd.DataFrame(rng.normal(0, scene.step_nm, (len(lit), 2)))
    moved = steps.groupby(molecule).cumsum().to_numpy() @ [1, 1j]
    phase = lit["frame"].to_numpy() / frames
    drift = scene.drift_nm * phase * np.exp(1j * (0.3 + 0.8 * phase))
    place = home[molecule] + (moved + drift) / scene.pixel_size_nm
    lit = lit.assign(
        x_px=place.real, y_px=place.imag, sigma_px=sigma[molecule] / scene.pixel_size_nm
    )
    lit = lit[lit["x_px"].between(-0.5, columns - 0.5) & lit["y_px"].between(-0.5, rows - 0.5)]
    order = ["frame", "x_px", "y_px", "photons", "molecule", "sigma_px"]
    return lit.sort_values("frame", kind="stable", ignore_index=True)[order]


def _shine(light: np.ndarray, spots: np.ndarray, far_halo: bool) -> None:
    """Add spots, given as rows of x, y, photons and width, to a frame."""
    x, y, photons, sigma = spots.T[:, :, None, None]
    reach = int((16 if far_halo else 6) * sigma.max(initial=0)) + 1
    down, across = np.ogrid[-reach : reach + 1, -reach : reach + 1]
    rows, columns = np.broadcast_arrays(np.round(y) + down, np.round(x) + across)
    radius = np.hypot(rows - y, columns - x) / np.sqrt(sigma**2 + 1 / 12)
    spot = np.exp(-0.5 * radius**2) + 0.012 * np.exp(-((radius - 3.3) ** 2))
    if far_halo:
        spot += 0.5 * radius**4 / (3.3**7 + radius**7)
    spot *= photons / spot.sum((1, 2), keepdims=True)
    inside = (rows >= 0) & (rows < light.shape[0]) & (columns >= 0) & (columns < light.shape[1])
    np.add.at(light, (rows[inside].astype(int), columns[inside].astype(int)), spot[inside])
