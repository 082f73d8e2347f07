"""The simulators of Kiagias (2019), sections 3.2.5, 4.3 and 5.2.

Each returns a float32 stack and its truth, with one row per shining molecule and frame. One seed
gives the same molecules at every noise level.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from napari_simpa.errors import SimpaError
from napari_simpa.psf import simpa

Simulation = tuple[np.ndarray, pd.DataFrame]

ON, OFF, BLEACHED = range(3)
TRANSITIONS = np.array([[0.049, 0.851, 0.1], [0.015, 0.985, 0], [0, 0, 1]])
SHARE_ON_AT_START = 0.05


@dataclass(frozen=True)
class Imaging:
    """The thesis's I, d, c, tau_b and R, and the side of a spot: 3 for SiMPa, 5 for SiMPa_X."""

    shape: tuple[int, int] = (40, 40)
    intensity: float = 8.0
    d: float = 0.3
    c: float = 0.4
    precision: float = 10.0
    radius: float = 0.0
    size: int = simpa.SIMPA

    def __post_init__(self) -> None:
        if self.size not in (simpa.SIMPA, simpa.SIMPA_X) or not 0 <= self.radius < 0.5:
            raise SimpaError("A spot's size must be 3 or 5, and a molecule's radius under 0.5.")
        if not 0 <= self.c <= (bound := simpa.c_bound(self.size)):
            raise SimpaError(f"c must lie between 0 and {bound:.4f} for spots of this size.")
        if not (self.intensity > 0 and self.precision > 0 and 0 < self.d < 1):
            raise SimpaError("Intensity and precision must be positive, and d between 0 and 1.")


THESIS = Imaging()


def draw(
    truth: pd.DataFrame, frames: int, imaging: Imaging, rng: np.random.Generator
) -> np.ndarray:
    """Image molecules that lie inside the frame. Spots add up, and replace the background."""
    stack = np.empty((frames, *imaging.shape), np.float32)
    position = truth[["y_px", "x_px"]].to_numpy(float)
    pixel = np.floor(position + 0.5).astype(int)
    y, x = (position - pixel).T
    spots = imaging.intensity * simpa.spot(x, y, imaging.c, imaging.size, imaging.radius)
    rows_of = truth.groupby("frame").indices
    size, reach = imaging.size, imaging.size // 2
    for frame, image in enumerate(stack):
        light = np.zeros(np.add(imaging.shape, 2 * reach))
        for row in rows_of.get(frame, ()):
            top, left = pixel[row]
            light[top : top + size, left : left + size] += spots[row]
        light = light[reach:-reach, reach:-reach]
        mean = np.where(light > 0, light, imaging.intensity * imaging.d)
        image[:] = rng.normal(mean, imaging.precision**-0.5)
    return stack


def independent_frames(
    frames: int = 100, molecules: int = 20, imaging: Imaging = THESIS, seed: int = 0
) -> Simulation:
    """Section 3.2.5: every frame has this many molecules, at new random places."""
    rng = np.random.default_rng(seed)
    number = np.arange(frames * molecules)
    truth = _truth(number // max(molecules, 1), number, scatter(len(number), imaging, rng))
    return draw(truth, frames, imaging, rng), truth


def switching(
    positions: np.ndarray,
    frames: int = 100,
    imaging: Imaging = THESIS,
    transitions: np.ndarray = TRANSITIONS,
    seed: int = 0,
) -> Simulation:
    """Section 4.3: molecules at positions [molecule, (x, y)] switch on and off, and bleach."""
    blinks, noise = np.random.default_rng(seed).spawn(2)
    states = np.full(len(positions), OFF)
    states[blinks.permutation(len(states))[: round(SHARE_ON_AT_START * len(states))]] = ON
    limits = np.cumsum(transitions, axis=1)[:, :-1]
    shining = []
    for _ in range(frames):
        shining.append(np.flatnonzero(states == ON))
        states = np.sum(blinks.random((len(states), 1)) >= limits[states], axis=1)
    molecule = np.concatenate(shining)
    frame = np.repeat(np.arange(frames), [len(on) for on in shining])
    truth = _truth(frame, molecule, positions[molecule])
    return draw(truth, frames, imaging, noise), truth


def circle_within_circle(frames: int = 100, imaging: Imaging = THESIS, seed: int = 0) -> Simulation:
    """Section 5.2: 602 switching molecules on two close circles. The thesis has 4730 frames."""
    angles = np.linspace(0, 2 * np.pi, 301)
    unit_circle = np.column_stack([np.cos(angles), np.sin(angles)])
    centre = (np.array(imaging.shape[::-1]) - 1) / 2
    radii = np.array([14, 14.2]) * min(imaging.shape) / 40
    positions = np.concatenate([centre + radius * unit_circle for radius in radii])
    return switching(positions, frames, imaging, seed=seed)


def scatter(count: int, imaging: Imaging, rng: np.random.Generator) -> np.ndarray:
    """Random positions [molecule, (x, y)] that keep each molecule's disc inside one pixel."""
    reach = 0.5 / simpa.size_correction(imaging.radius)
    pixels = rng.integers(imaging.shape[::-1], size=(count, 2))
    return pixels + rng.uniform(-reach, reach, (count, 2))


def _truth(frame: np.ndarray, molecule: np.ndarray, positions: np.ndarray) -> pd.DataFrame:
    x, y = positions.T
    return pd.DataFrame({"frame": frame, "x_px": x, "y_px": y, "molecule": molecule})
