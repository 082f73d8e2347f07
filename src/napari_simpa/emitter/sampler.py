"""A block's pixels and its current blinks, with the steps that fit and sample them."""

import numpy as np

from napari_simpa.emitter import background
from napari_simpa.emitter.peaks import find_peaks, matched_filter
from napari_simpa.emitter.spots import tabulate
from napari_simpa.emitter.state import BLINK, CELL_BLINKS, PAD, RATE_MAP, SEED, Rng, empty_chain
from napari_simpa.emitter.sweep import paint_all, sweep
from napari_simpa.priors import emitter as priors_of
from napari_simpa.psf import KNOTS, STEPS, width_spread
from napari_simpa.settings.emitter import EmitterPriors, Psf
import os


def P(k, d):
    return float(os.environ.get(k, d))


#                shift resize exchange split merge birth death
_LINKED = np.array(eval(os.environ.get("SH","[0.22, 0.26, 0.12, 0.15, 0.15, 0.05, 0.05]")))
_UNLINKED = np.array([0.4, 0.0, 0.0, 0.2, 0.2, 0.1, 0.1])


class Sampler:
    """`signal` and `floor` come from `camera.standardize`; `excess` is photons per unit of signal."""

    def __init__(
        self,
        signal: np.ndarray,
        floor: np.ndarray,
        excess: float,
        psf: Psf,
        priors: EmitterPriors,
        rng: Rng,
    ) -> None:
        self.excess, self.rng, self.floor = excess, rng, floor
        frames, rows, columns = signal.shape
        self.pixels = np.zeros((frames, rows + 2 * PAD, 2, columns + 2 * PAD), np.float32)
        self.residual, self.weight = (self.pixels[:, PAD:-PAD, i, PAD:-PAD] for i in (0, 1))
        self.weight[:] = usable = np.isfinite(signal)
        self.signal = signal if usable.all() else np.where(usable, signal, np.float32(0))
        self.residual[:] = self.signal
        self.background = np.zeros_like(signal)
        self.store, self.count = np.empty(CELL_BLINKS, BLINK), 0
        self.chains = empty_chain()
        self.chain = self.chains[0]
        self.chain["frames"], self.chain["rows"], self.chain["columns"] = signal.shape
        self.seeds = np.empty(0, SEED)

        bin_px = 3.2 * priors.width_px
        shape = frames, max(round(rows / bin_px), 1), max(round(columns / bin_px), 1)
        bins = background.bin_residual(self.pixels, shape)
        bins[bins == 0] = level = np.quantile(bins[:: max(frames // 4, 1)], 0.2)
        self.bins = background.lower_envelope(
            bins, float(np.sqrt(max(level + floor.mean(), 1)) / bin_px)
        )
        background.reweigh(
            self.pixels, self.signal, floor, self.background, self.bins, priors.shape_error, False
        )
        self.assume(psf, priors)

    @property
    def blinks(self) -> np.ndarray:
        return self.store[: self.count]

    def assume(self, psf: Psf, priors: EmitterPriors) -> None:
        """Go on with this spot shape and these priors."""
        self.psf, self.priors, chain = psf, priors, self.chain
        self.paint(self.blinks, 1.0)
        chain["table"], chain["radius"] = tabulate(psf.images), psf.images.shape[-1] // (2 * STEPS)
        chain["stamp_key"] = np.nan
        self.paint(self.blinks, -1.0)
        chain["sigma"] = priors.width_px
        variance = max(self.bins.mean() + self.floor.mean(), background.LEAST_VARIANCE)
        chain["noise"] = np.sqrt(variance / (chain["table"][len(KNOTS) // 2, 0, 0] ** 2).sum())
        light = priors_of.brightness(priors)
        chain["class_share"], chain["amplitude_density"] = light.class_share, light.density
        chain["role_mean"], chain["role_sd"] = light.role_mean, np.maximum(light.role_sd, 0.1)
        chain["typical"], chain["spread"] = (
            priors.photons / self.excess,
            max(priors.photons_spread, 0.15),
        )
        chain["shape_sd"] = np.clip(priors.width_spread_px / width_spread(psf), 0.05, 2.5)
        self.link(priors.linked)

    def link(self, linked: bool) -> None:
        """Let blinks last several frames, or only one."""
        frames = self.priors.blink_frames if linked else 1
        self.chain["longest"] = priors_of.MAX_FRAMES if linked else 1
        self.chain["log_length"][1:] = np.log(priors_of.lengths(self.priors)[1:]) if linked else 0
        self.chain["log_open_end"] = np.log(frames)
        self.chain["rate_zoom"] = zoom = min(P("ZOOM", 2), (RATE_MAP - 1) / (max(self.signal.shape[1:]) + 5))
        size = [int((n + 4) * zoom) + 1 for n in self.signal.shape[1:]]
        rate = np.full(size, self.priors.density / 100 / frames)
        if (mix := P("MIX", 0.8)) and self.count and not self.chain["greedy"] * 0:
            from scipy.ndimage import gaussian_filter
            b = self.blinks
            n = b["last"] - b["first"] + 1
            sure = (n > 1) | (b["amplitude"][np.arange(len(b)), b["first"]] > 6 * self.chain["noise"])
            h = np.histogram2d((b["y"] + 2.5) * zoom, (b["x"] + 2.5) * zoom, size, [(0, size[0]), (0, size[1])], weights=sure * n)[0]
            h = gaussian_filter(h, P("SM", 0.8) * zoom * self.priors.width_px)
            rate *= 1 - mix + mix * h / h.mean()
        self.chain["log_birth_rate"][: size[0], : size[1]] = np.log(rate)

    def paint(self, blinks: np.ndarray, sign: float) -> None:
        paint_all(self.chains, self.pixels.ravel(), blinks, sign)

    def hold(self, blinks: np.ndarray) -> None:
        """Put these blinks in place of the current ones."""
        self.paint(self.blinks, 1.0)
        self.store, self.count = blinks, len(blinks)
        self.paint(blinks, -1.0)

    def refresh(self, *, level: bool = True) -> None:
        """Estimate the weights again and, once most spots are fitted, the background's level."""
        if level:
            self.bins = background.smooth(self.bins + background.bin_residual(self.pixels, self.bins.shape))
        background.reweigh(
            self.pixels,
            self.signal,
            self.floor,
            self.background,
            self.bins,
            self.priors.shape_error,
            True,
        )

    def peaks(self, level: float) -> np.ndarray:
        seeds = np.zeros(self.signal.size // 8 + 1, SEED)
        return seeds[: find_peaks(self.pixels, matched_filter(self.priors.width_px), level, seeds)]

    def _sweep(self, seeds: np.ndarray, cell: tuple[int, float], idle_effort: float) -> None:
        room = 2 * (self.count + len(seeds) + 2 * CELL_BLINKS)
        if len(self.store) < 0.8 * room:
            blinks, self.store = self.blinks, np.empty(room, BLINK)
            self.store[: self.count] = blinks
        shares = _LINKED if self.chain["longest"] > 1 else _UNLINKED
        self.count = sweep(
            self.chains,
            self.pixels.ravel(),
            self.rng,
            self.store,
            self.count,
            seeds,
            shares,
            cell,
            idle_effort,
        )

    def fit(self, level: float | None) -> None:
        """One greedy pass, with births where the residual exceeds `level` standard deviations."""
        self.chain["greedy"] = 1
        seeds = self.seeds[:0] if level is None else self.peaks(level)
        self._sweep(seeds, (1, 32 * self.priors.width_px), 0.0)

    def fit_frames(self) -> None:
        """Fit each frame by itself, from nothing."""
        for level in (5.0, 4.0, 4.0):
            self.fit(level)
            self.refresh(level=False)

    def fit_blinks(self) -> None:
        """The whole multi-emitter fit."""
        for turn, level in enumerate((5.0, 4.0, 4.0, 4.0, None)):
            self.link(self.priors.linked and turn >= 2)
            self.fit(level)
            if turn < 3:
                self.refresh(level=turn > 0)

    def explore(self, sweeps: int) -> None:
        """Sample without keeping anything, and adapt to what was found."""
        self.refresh()
        self.link(self.chain["longest"] > 1)
        self.plan()
        for _ in range(sweeps):
            self.step()

    def density(self) -> float:
        """Molecules that shine in a frame, per 100 pixels."""
        frames, rows, columns = self.signal.shape
        shining = np.sum(self.blinks["last"] - self.blinks["first"] + 1) + 0.5
        return float(100 * shining / (frames * (rows + 2) * (columns + 2)))

    def plan(self) -> None:
        """Decide where the following sweeps spend their moves."""
        blinks, peaks = self.blinks, self.peaks(3.0)
        seeds = np.empty(len(blinks), SEED)
        for name in ("first", "last", "x", "y"):
            seeds[name] = blinks[name]
        seeds["effort"], peaks["effort"] = P("EB", 1.0), P("EP", 0.3)
        self.chain["crowd_effort"], self.chain["crowd_cap"] = P("EC", 16), P("CAP", 0.8)
        self.seeds = np.concatenate([seeds, peaks])

    def step(self) -> None:
        """One sweep of the sampler."""
        self.chain["greedy"] = 0
        window = int(3 * self.priors.blink_frames) if self.chain["longest"] > 1 else 1
        self._sweep(self.seeds, (window, 10 * self.priors.width_px), 1e-4)
