"""Learn the spot shape and the priors from a fixed sample of the movie, by stochastic EM.

Samplers run on a few crops. In turn they sample the molecules given the shape and the priors, and
the shape and the priors are fitted to the molecules. No spot needs to be isolated.
"""

from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np

from napari_simpa import psf as shapes
from napari_simpa.emitter import estimates, movement, spot_shape
from napari_simpa.emitter.crops import Crop, choose_crops
from napari_simpa.emitter.sampler import Sampler
from napari_simpa.io.movie import Movie
from napari_simpa.priors.emitter import mean_share
from napari_simpa.progress import Checkpoint, carry_on
from napari_simpa.psf.families import Formula, Free
from napari_simpa.settings import Settings
from napari_simpa.settings.emitter import EmitterPriors, Psf

Result = TypeVar("Result")

_SPOTS = 9000  # as many as learning needs
_FEWEST = 5  # spots in the sample, below which the first guess stands
_THREADS = 4
_FORMULA_ERROR = 0.04  # real spots have rings, which no formula here follows
# Rounds of EM: when frames are joined, when the shape's main variation is sought, and in all
_LINK, _REORIENT, _ROUNDS = 4, 5, 18
_SWEEPS, _EFFORT = 3, (3.0, 7.0)  # in a round; and as for `Sampler.adapt`


def learn(
    movie: Movie, settings: Settings, checkpoint: Checkpoint = carry_on
) -> tuple[Psf, EmitterPriors]:
    """Needs `settings.measured.camera`. The same movie always gives the same result."""
    camera = settings.measured.camera
    assert camera is not None
    with ThreadPoolExecutor(min(settings.workers or _THREADS, _THREADS)) as pool:
        crops = choose_crops(movie, camera, pixels=500_000)
        sigma_px = estimates.first_width([signal for signal, _ in crops])
        learner = _Learner(crops, camera.excess, settings.psf.shape, sigma_px, pool)
        checkpoint(0.05)
        per_pixel = np.mean([sampler.density() for sampler in learner.samplers]) / 100
        crops = choose_crops(movie, camera, pixels=_SPOTS / per_pixel)
        learner = _Learner(crops, camera.excess, settings.psf.shape, sigma_px, pool)
        if sum(sampler.clear().sum() for sampler in learner.samplers) < _FEWEST:
            return learner.psf, learner.priors.model_copy(update={"density": 1e-3})
        for turn in range(_ROUNDS):
            checkpoint(0.1 + 0.9 * turn / _ROUNDS)
            learner.advance(turn)
    return learner.psf, movement.allow_for_steps(learner.priors, learner.samplers)


class _Learner:
    """Starts from a fit of each frame, under priors so broad that they suit any movie."""

    def __init__(
        self, crops: list[Crop], excess: float, shape: str, sigma_px: float, pool: Executor
    ) -> None:
        self.pool, self.free = pool, shape == "learned"
        self.family: Formula | Free = Formula.near("gaussian" if self.free else shape, sigma_px)
        self.psf = shapes.from_images(self.family.images())
        self.priors = EmitterPriors(
            photons=estimates.spot_height(crops) / self.psf.images.max() * excess,
            photons_spread=0.7,
            density=0.3,
            blink_frames=2,
            width_px=shapes.width(self.psf),
            width_spread_px=shapes.width_spread(self.psf),
            flicker=0.05,
            linked=False,
        )
        rngs = np.random.default_rng(0).spawn(len(crops))
        self.samplers = [
            Sampler(*crop, excess, self.psf, self.priors, rng)
            for crop, rng in zip(crops, rngs, strict=True)
        ]
        self._each(Sampler.fit)

    @property
    def blinks(self) -> np.ndarray:
        return np.concatenate([sampler.blinks for sampler in self.samplers])

    def _each(self, work: Callable[[Sampler], Result]) -> list[Result]:
        return list(self.pool.map(work, self.samplers))

    def _update(self, **changes: Any) -> None:
        self.priors = self.priors.model_copy(update=changes)

    def _refit(self) -> None:
        self._each(lambda sampler: sampler.assume(self.psf, self.priors))
        for _ in range(2):
            self._each(Sampler.improve)

    def advance(self, turn: int) -> None:
        if turn == _LINK:
            self._refit()
            self._update(linked=movement.worth_linking(self.samplers))
            self._refit()
        self._each(lambda sampler: sampler.adapt(_EFFORT))
        for _ in range(_SWEEPS):
            self._each(Sampler.step)
        if len(self.blinks) < _FEWEST:
            return
        if self.free:
            self._fit_shape(turn)
        self._standardise()
        self._fit_priors(turn)
        if isinstance(self.family, Free) and turn == _REORIENT:
            self._reorient(self.family)
        self._each(lambda sampler: sampler.assume(self.psf, self.priors))

    def _fit_shape(self, turn: int) -> None:
        if not isinstance(self.family, Free) or turn == _REORIENT:
            self.family = Free.like(self.psf.images, shapes.width(self.psf))
            self.terms = spot_shape.term_table(self.family.basis)
        parts = self._each(lambda sampler: spot_shape.equations(sampler, self.terms))
        # The frames of a long blink repeat whatever is peculiar to its molecule.
        weight = min(3 / self.priors.blink_frames, 1)
        normal, gradient = (weight * np.sum(part, axis=0) for part in zip(*parts, strict=True))
        self.family = self.family.improved(normal, gradient)

    def _reorient(self, family: Free) -> None:
        """Let the shape coordinate start again, along the way in which the spots differ most."""
        parts = self._each(lambda sampler: spot_shape.deviations(sampler, self.terms, family))
        slope = spot_shape.main_variation(*map(np.concatenate, zip(*parts, strict=True)))
        self._restate(family.along(slope), lambda blinks: blinks["shape"].fill(0))
        self._refit()

    def _standardise(self) -> None:
        """Make the blinks' shapes standard normal, which speeds EM up (Liu, Rubin and Wu 1998)."""
        found = self.blinks["shape"]
        mean = found.sum() / (len(found) + 10)
        sd = np.sqrt((np.sum((found - mean) ** 2) + 10) / (len(found) + 10))
        light = self.family.images().sum((1, 2)) / shapes.STEPS**2

        def convert(blinks: np.ndarray) -> None:
            if self.free:
                blinks["amplitude"] *= np.interp(blinks["shape"], shapes.KNOTS, light)[:, None]
            blinks["shape"] = np.clip((blinks["shape"] - mean) / sd, -5, 5)

        self._restate(self.family.restated(mean, sd), convert)

    def _restate(self, family: Formula | Free, convert: Callable[[np.ndarray], None]) -> None:
        self.family, self.psf = family, shapes.from_images(family.images())
        self._update(width_px=shapes.width(self.psf), width_spread_px=shapes.width_spread(self.psf))
        for sampler in self.samplers:
            blinks = sampler.blinks.copy()
            with np.errstate(all="ignore"):  # amplitudes outside a blink's frames are arbitrary
                convert(blinks)
            sampler.hold(blinks, self.psf)

    def _fit_priors(self, turn: int) -> None:
        blinks, first = self.blinks, self.samplers[0]
        # Extra molecules hide a wrong shape from the residual, so trust in it must grow slowly.
        least_error = max(0.05 * 0.8**turn, 0 if self.free else _FORMULA_ERROR)
        self._update(
            density=float(np.mean([sampler.density() for sampler in self.samplers])),
            shape_error=max(estimates.shape_error(self.samplers), least_error),
        )
        if self.priors.linked:
            frames = estimates.blink_frames(blinks, len(first.signal))
            self._update(blink_frames=frames, ramp=min(1 / (frames - 1), 4.0))
        if turn % 2 == 0:
            return
        if turn > _LINK and not self.priors.linked and (alike := estimates.quantum(self.samplers)):
            self._update(photons=alike[0], photons_spread=alike[1], partial=0.02, erratic=0.005)
            return
        starts = [self.priors]
        if turn in (_LINK + 1, _LINK + 5, _LINK + 9):
            # Whole frames of uneven brightness, and parts of frames, look alike at first.
            other = self.priors.model_copy(
                update={"partial": 1.0, "erratic": 0.02, "flicker": 0.1, "photons_spread": 0.3}
            )
            photons = self.priors.photons * mean_share(self.priors) / mean_share(other)
            starts.append(other.model_copy(update={"photons": photons}))
        fits = self.pool.map(lambda start: estimates.refit_brightness(first, blinks, start), starts)
        self.priors = min(fits, key=lambda fit: fit[0])[1]
