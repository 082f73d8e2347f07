"""A block's pixels and its current blinks, with the steps that fit and sample them."""

import numpy as np
from scipy.ndimage import gaussian_filter

from napari_simpa.emitter.background import Background
from napari_simpa.emitter.peaks import find_peaks, matched_filter
from napari_simpa.emitter.spots import tabulate
from napari_simpa.emitter.state import (
    BLINK,
    CELL_BLINKS,
    OUTSIDE_PX,
    PAD,
    RATE_MAP,
    SEED,
    Rng,
    empty_chain,
)
from napari_simpa.emitter.sweep import paint_all, sweep
from napari_simpa.priors.emitter import MAX_FRAMES, brightness, lengths
from napari_simpa.psf import KNOTS, radius, width_spread
from napari_simpa.settings.emitter import EmitterPriors, Psf

# How often to try: shift, resize, exchange, split, merge, birth, death
_LINKED = np.array([0.22, 0.23, 0.14, 0.155, 0.155, 0.05, 0.05])
_UNLINKED = np.array([0.4, 0.0, 0.0, 0.2, 0.2, 0.1, 0.1])
_PEAK_EFFORT = 0.3  # for a peak of the residual, against a blink
_BRIGHT = 1.3  # standard deviations, from which a blink may well be two
_IDLE_EFFORT = 1e-5  # moves in a sweep for each pixel
_LOCAL_SHARE = 0.8  # of the birth rate that follows where molecules have been seen


class Sampler:
    """`signal` and `floor` come from `camera.standardize`; photons are `signal * excess`."""

    def __init__(
        self,
        signal: np.ndarray,
        floor: np.ndarray,
        excess: float,
        psf: Psf,
        priors: EmitterPriors,
        rng: Rng,
    ) -> None:
        self.floor, self.excess, self.rng = floor, excess, rng
        frames, rows, columns = signal.shape
        self.pixels = np.zeros((frames, rows + 2 * PAD, 2, columns + 2 * PAD), np.float32)
        self.residual, self.weight = (self.pixels[:, PAD:-PAD, i, PAD:-PAD] for i in (0, 1))
        self.weight[:] = usable = np.isfinite(signal)
        self.signal = signal if usable.all() else np.where(usable, signal, np.float32(0))
        self.residual[:] = self.signal
        self.background = Background(self.pixels, self.signal, floor, excess, psf, priors)

        self.store, self.count = np.empty(0, BLINK), 0
        self.seeds = np.empty(0, SEED)
        self.chains = empty_chain()
        self.chain = self.chains[0]
        self.chain["frames"], self.chain["rows"], self.chain["columns"] = signal.shape
        self.assume(psf, priors)

    @property
    def blinks(self) -> np.ndarray:
        return self.store[: self.count]

    def hold(self, blinks: np.ndarray, psf: Psf | None = None) -> None:
        """Put these blinks, and this spot shape, in place of the current ones."""
        paint_all(self.chains, self.pixels.ravel(), self.blinks, 1.0)
        if psf is not None:
            self.psf, self.chain["stamp_key"] = psf, np.nan
            self.chain["table"] = tabulate(psf.images)
            self.chain["radius"] = radius(psf)
        self.store, self.count = blinks, len(blinks)
        paint_all(self.chains, self.pixels.ravel(), blinks, -1.0)

    def assume(self, psf: Psf, priors: EmitterPriors) -> None:
        """Go on with this spot shape and these priors."""
        self.hold(self.blinks, psf)
        self.priors, chain, light = priors, self.chain, brightness(priors)
        self.background.assume(psf, priors)
        variance = self.background.variance()
        chain["noise"] = np.sqrt(variance / np.sum(chain["table"][len(KNOTS) // 2, 0, 0] ** 2))
        chain["sigma"] = priors.width_px
        chain["shape_sd"] = np.clip(priors.width_spread_px / width_spread(psf), 0.05, 2.5)
        chain["class_share"], chain["amplitude_density"] = light.class_share, light.density
        chain["role_mean"], chain["role_sd"] = light.role_mean, light.role_sd
        chain["typical"] = priors.photons / self.excess
        chain["spread"] = max(priors.photons_spread, 0.15)
        self.link(priors.linked)

    def link(self, linked: bool) -> None:
        """Let blinks last several frames, or only one. Also sets their birth rate."""
        self.linked, chain = linked, self.chain
        frames = self.priors.blink_frames if linked else 1
        chain["longest"], chain["log_open_end"] = MAX_FRAMES if linked else 1, np.log(frames)
        chain["log_length"][1:] = np.log(lengths(self.priors)[1:]) if linked else 0
        rate = self.priors.density / 100 / frames * self._relative_density()
        chain["log_birth_rate"][: rate.shape[0], : rate.shape[1]] = np.log(rate)

    def _relative_density(self) -> np.ndarray:
        """Where clear blinks lie, blurred by about a spot so that it holds no finer structure."""
        extent = np.array(self.signal.shape[1:]) - 1 + 2 * OUTSIDE_PX
        self.chain["rate_zoom"] = zoom = min(
            1.5 / self.priors.width_px, (RATE_MAP - 1) / extent.max()
        )
        shape, blinks = (extent * zoom).astype(int) + 1, self.blinks
        frames = np.minimum(blinks["last"] - blinks["first"] + 1, 2 * self.priors.blink_frames)
        clear = self.clear()
        if not clear.any():
            return np.ones(shape)
        row, column = (((blinks[axis] + OUTSIDE_PX) * zoom).astype(int) for axis in "yx")
        seen = np.bincount(row * shape[1] + column, clear * frames, shape.prod()).reshape(shape)
        seen = gaussian_filter(seen, 0.8 * self.priors.width_px * zoom, truncate=3)
        return 1 - _LOCAL_SHARE + _LOCAL_SHARE * seen / seen.mean()

    def clear(self) -> np.ndarray:
        """Which blinks cannot be noise."""
        blinks = self.blinks
        opening = blinks["amplitude"][np.arange(len(blinks)), blinks["first"]]
        return (blinks["last"] > blinks["first"]) | (opening > 6 * self.chain["noise"])

    def density(self) -> float:
        """Molecules that shine in a frame, per 100 pixels."""
        frames, rows, columns = self.signal.shape
        shining = np.sum(self.blinks["last"] - self.blinks["first"] + 1) + 0.5
        return float(100 * shining / (frames * (rows + 2) * (columns + 2)))

    def peaks(self, level: float) -> np.ndarray:
        """Seeds where the residual looks like a spot, by `level` standard deviations."""
        seeds = np.zeros(self.signal.size // 16 + 16, SEED)
        return seeds[: find_peaks(self.pixels, matched_filter(self.priors.width_px), level, seeds)]

    def _sweep(self, seeds: np.ndarray, cell: tuple[int, float], idle_effort: float) -> None:
        needed = int(1.25 * (self.count + self.chain["greedy"] * len(seeds))) + 2 * CELL_BLINKS
        if len(self.store) < needed:
            blinks, self.store = self.blinks, np.empty(2 * needed, BLINK)
            self.store[: self.count] = blinks
        state = self.chains, self.pixels.ravel(), self.rng, self.store, self.count
        self.count = sweep(*state, seeds, _LINKED if self.linked else _UNLINKED, cell, idle_effort)

    def improve(self, level: float | None = None) -> None:
        """One greedy pass, with births at the peaks above `level`."""
        self.chain["greedy"] = 1
        seeds = self.seeds[:0] if level is None else self.peaks(level)
        self._sweep(seeds, (1, 32 * self.priors.width_px), 0.0)

    def fit(self) -> None:
        """The multi-emitter fit: frame by frame from nothing, and then as blinks."""
        self.link(False)
        self.improve(4.0)
        self.background.reweigh()  # too many spots are still missing to judge the background
        self.improve(4.0)
        self.background.refresh()
        self.link(self.priors.linked)
        self.improve()
        self.background.refresh()
        self.improve(4.0)
        self.improve()

    def adapt(self, effort: tuple[float, float], wanted: tuple[slice, ...] | None = None) -> None:
        """Update all that sampling holds fixed: background, weights, birth rate and seeds.

        `effort` is the moves in a sweep for a blink alone and for one in a crowd. Less is spent
        outside the `wanted` frames, rows and columns.
        """
        self.background.refresh()
        self.link(self.linked)
        blinks, peaks = self.blinks, self.peaks(3.0)
        seeds = np.empty(len(blinks), SEED)
        for name in ("first", "last", "x", "y"):
            seeds[name] = blinks[name]
        long = np.maximum((blinks["last"] - blinks["first"] + 1) / 8, 1)  # more ways to be wrong
        seeds["effort"], peaks["effort"] = effort[0] * np.sqrt(long), _PEAK_EFFORT * effort[0]
        seeds["suspicion"] = self._too_bright()
        self.chain["crowd_effort"] = effort[1] / effort[0] - 1
        self.seeds = seeds = np.concatenate([seeds, peaks])
        if wanted:
            frames, rows, columns = wanted
            outside = (seeds["last"] < frames.start) | (seeds["first"] >= frames.stop)
            for axis, span in (("y", rows), ("x", columns)):
                outside |= (seeds[axis] < span.start - 1.5) | (seeds[axis] > span.stop + 0.5)
            seeds["effort"][outside] *= 0.3

    def _too_bright(self) -> np.ndarray:
        """From 0 to 1, how far each blink's brightest frame exceeds what one molecule gives."""
        blinks, frame = self.blinks, np.arange(MAX_FRAMES)
        lit = (blinks["first"][:, None] <= frame) & (frame <= blinks["last"][:, None])
        peak = np.max(blinks["amplitude"], 1, where=lit, initial=1e-3) / self.chain["typical"]
        z = np.log(peak) / np.hypot(self.priors.photons_spread, self.priors.flicker)
        return np.clip(z - _BRIGHT, 0, 1)

    def step(self) -> None:
        """One sweep of the sampler."""
        self.chain["greedy"] = 0
        frames = int(3 * self.priors.blink_frames) if self.linked else 1
        self._sweep(self.seeds, (frames, 10 * self.priors.width_px), _IDLE_EFFORT)
