"""Learn the spot shape and the priors from a fixed sample of the movie, by stochastic EM.

Samplers run on a few crops. In turn they sample the molecules given the shape and the priors, and
the shape and priors are fitted to the molecules. No spot needs to be isolated.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from scipy.ndimage import uniform_filter

from napari_simpa import psf as shapes
from napari_simpa.blocks import Box
from napari_simpa.camera import standardize
from napari_simpa.emitter import estimates, spot_shape
from napari_simpa.emitter.sampler import P, Sampler
from napari_simpa.io.movie import Movie
from napari_simpa.progress import Checkpoint, carry_on
from napari_simpa.psf.families import Formula, Free
from napari_simpa.settings import Settings
from napari_simpa.settings.camera import Camera
from napari_simpa.settings.emitter import EmitterPriors, Psf

_STRETCHES, _FRAMES, _SIDE_PX = 4, 24, 128  # the largest sample
_SPOTS = 8000  # as many as learning needs
_FEWEST = 12  # clear spots, below which the first guess stands
_ROUNDS, _UNLINKED_ROUNDS = int(P("ROUNDS",14)), 4


def learn(
    movie: Movie, settings: Settings, checkpoint: Checkpoint = carry_on
) -> tuple[Psf, EmitterPriors]:
    camera = settings.measured.camera
    assert camera is not None
    crops = _crops(movie, camera, _SIDE_PX, _STRETCHES)
    sigma_px = estimates.first_width([signal for signal, _ in crops])
    name = settings.psf.shape
    family: Any = Formula.near("gaussian" if name == "learned" else name, sigma_px)
    psf = shapes.from_images(family.images())
    with ThreadPoolExecutor(min(settings.workers or _STRETCHES, _STRETCHES)) as pool:

        def each(work: Callable[[Sampler], Any]) -> list[Any]:
            return list(pool.map(work, samplers))

        samplers, priors = _start(crops, camera, psf)
        spots = sum(len(found) for found in each(lambda sampler: sampler.peaks(6.0)))
        if spots < _FEWEST:
            return psf, priors.model_copy(update={"density": 1e-3})
        side = int(
            np.clip(max(crops[0][0].shape[1:]) * np.sqrt(_SPOTS / 1.6 / spots), 40, _SIDE_PX)
        )
        stretches = int(np.clip(_STRETCHES * _SPOTS / 1.6 / spots // 2 * 2, _STRETCHES, 16))
        samplers, priors = _start(_crops(movie, camera, side, stretches), camera, psf)
        each(lambda sampler: sampler.fit_frames())
        for turn in range(_ROUNDS):
            checkpoint(turn / _ROUNDS)
            if turn == _UNLINKED_ROUNDS:
                each(lambda sampler: (sampler.fit(None), sampler.fit(None)))
                step_px, linked = estimates.movement(samplers)
                priors = priors.model_copy(
                    update={"step_px": step_px, "linked": linked}
                )
                each(
                    lambda sampler, priors=priors: (
                        sampler.link(priors.linked),
                        sampler.fit(None),
                        sampler.fit(None),
                    )
                )
            each(lambda sampler: sampler.explore(int(P("LS", 4))))
            blinks = np.concatenate([sampler.blinks for sampler in samplers])
            if len(blinks) == 0:
                break
            if name == "learned":
                if turn in (0, 2):
                    family = Free.like(psf.images, shapes.width(psf))
                    table = spot_shape.term_table(family.basis)
                equations = each(
                    lambda sampler, table=table: spot_shape.equations(sampler, table)
                )
                family = family.improved(*map(sum, zip(*equations, strict=True)))
            family, psf = _standardise(family, samplers, blinks)
            if name == "learned" and turn in (int(P("PCA", 2)), int(P("PCA2", -1))):
                found = [spot_shape.deviations(sampler, table, family) for sampler in samplers]
                slope = spot_shape.main_variation(*map(np.concatenate, zip(*found, strict=True)))
                family = Free(family.basis, np.stack([family.coefficients[0] + family.coefficients[2], slope, 0 * slope])).restated(0, 1)
                psf = shapes.from_images(family.images())
                for sampler in samplers:
                    blinks_ = sampler.blinks.copy(); blinks_["shape"] = 0
                    sampler.hold(blinks_); sampler.assume(psf, priors); sampler.fit(None); sampler.fit(None)
            priors = _update(priors, psf, samplers, blinks, turn)
            each(lambda sampler, psf=psf, priors=priors: sampler.assume(psf, priors))
            if P("V", 0):
                print(
                    turn,
                    len(blinks),
                    np.round(psf.sigma_px, 3),
                    {k: round(v, 3) for k, v in priors.model_dump().items()},
                    samplers[0].bins.mean(),
                )
    return psf, priors


def _crops(
    movie: Movie, camera: Camera, side: int, stretches: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """The signal and floor of stretches spread over the movie, each where most is going on."""
    length, height, width = movie.shape
    frames = min(_FRAMES, length)
    stretches = min(stretches, length // frames)
    crops = []
    for start in ((np.arange(stretches) + 0.5) * length / stretches - frames / 2).astype(int):
        top = left = 0
        if max(height, width) > side:
            first, last = (
                np.nan_to_num(movie[start + i].astype(np.float32)) for i in (0, frames - 1)
            )
            change = uniform_filter(first - last if frames > 1 else first, 3)
            busy = uniform_filter(np.abs(change - uniform_filter(change, 9)), side, mode="constant")
            centre = np.unravel_index(np.argmax(busy), busy.shape)
            top, left = np.maximum(
                np.minimum(np.subtract(centre, side // 2), [height - side, width - side]), 0
            )
        box = Box(
            range(start, start + frames),
            range(height)[top : top + side],
            range(width)[left : left + side],
        )
        crops.append(standardize(movie[box.slices], camera, box.rows, box.columns))
    return crops


def _start(
    crops: list[tuple[np.ndarray, np.ndarray]], camera: Camera, psf: Psf
) -> tuple[list[Sampler], EmitterPriors]:
    """Empty samplers, under priors so broad that they fit any movie."""
    signal, floor = crops[0]
    level, peak = np.nanquantile(signal, [0.5, 0.998])
    height = max(peak - level, 4 * np.sqrt(max(level + floor.mean(), 1)))
    priors = EmitterPriors(
        photons=height / psf.images[2].max() * camera.excess,
        photons_spread=0.7,
        density=0.3,
        blink_frames=2,
        width_px=shapes.width(psf),
        width_spread_px=shapes.width_spread(psf),
        linked=False,
    )
    rngs = np.random.default_rng(0).spawn(len(crops))
    return [
        Sampler(*crop, camera.excess, psf, priors, rng)
        for crop, rng in zip(crops, rngs, strict=True)
    ], priors


def _standardise(family: Any, samplers: list[Sampler], blinks: np.ndarray) -> tuple[Any, Psf]:
    """Restate the shapes so that the blinks' are standard normal, which speeds EM up (Liu et al. 1998)."""
    mean = np.sum(blinks["shape"]) / (len(blinks) + 10)
    sd = np.sqrt((np.sum((blinks["shape"] - mean) ** 2) + 10) / (len(blinks) + 10))
    light = (
        family.images().sum((1, 2)) / shapes.STEPS**2 if isinstance(family, Free) else np.ones(5)
    )
    family = family.restated(mean, sd)
    for sampler in samplers:
        sampler.paint(sampler.blinks, 1.0)
        sampler.blinks["amplitude"] *= np.interp(sampler.blinks["shape"], shapes.KNOTS, light)[
            :, None
        ]
        sampler.blinks["shape"] = np.clip((sampler.blinks["shape"] - mean) / sd, -5, 5)
        sampler.paint(sampler.blinks, -1.0)
    return family, shapes.from_images(family.images())


def _update(
    priors: EmitterPriors, psf: Psf, samplers: list[Sampler], blinks: np.ndarray, turn: int
) -> EmitterPriors:
    changes = {
        "width_px": shapes.width(psf),
        "width_spread_px": shapes.width_spread(psf),
        "density": float(np.mean([sampler.density() for sampler in samplers])),
        "shape_error": max(estimates.shape_error(samplers), 0.05 * 0.8**turn, P("SE", 0.01)),
    }
    if priors.linked:
        changes["blink_frames"] = estimates.blink_frames(blinks, len(samplers[0].signal))
    priors = priors.model_copy(update=changes)
    if not priors.linked and turn < P("ISOT", 99):
        blinks = np.concatenate([estimates.isolated(sampler) for sampler in samplers])
    return estimates.refit_brightness(samplers[0], blinks, priors) if turn % 2 else priors
