"""Spot shapes that can be fitted: three with a formula, and a free one.

Each gives its images at `KNOTS`, and can be restated so that the shape coordinates found in a
movie become standard normal.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from napari_simpa.psf import KNOTS, STEPS, offsets, radius_for, simpa

_HARMONICS = [(order, wave) for order in (2, 1, 3) for wave in (np.cos, np.sin)] + [(4, np.cos)]
_HASTE = 1.4  # EM's steps fall short, so they are lengthened
_DEFOCUS = 0.06  # a first guess at the relative spread of widths


def _gaussian(sigma_px: float, radius_px: int) -> np.ndarray:
    y, x = (ndtr((v + 0.5) / sigma_px) - ndtr((v - 0.5) / sigma_px) for v in offsets(radius_px))
    return y * x


def _simpa(c: float, size: int) -> np.ndarray:
    y, x = offsets(radius_for(0))
    inside = np.clip(0.5 + 1e6 * (size / 2 - np.maximum(np.abs(x), np.abs(y))), 0, 1)
    distance = simpa.distances(x, y, (1, 1))[..., 0, 0]
    return inside * np.maximum(1 - c * distance, 0)


@dataclass(frozen=True)
class Formula:
    """An integrated Gaussian, SiMPa or SiMPa_X. The log of sigma, or of 1/c, is linear in shape."""

    name: str
    log_width: float
    slope: float = _DEFOCUS

    @classmethod
    def near(cls, name: str, sigma_px: float) -> "Formula":
        widths = {"gaussian": sigma_px, "simpa": 2.0, "simpa_x": 2.0}
        return cls(name, float(np.log(widths[name])))

    def images(self) -> np.ndarray:
        widths = np.exp(self.log_width + self.slope * KNOTS)
        if self.name == "gaussian":
            return np.array([_gaussian(w, radius_for(widths[-1])) for w in widths])
        size = simpa.SIMPA if self.name == "simpa" else simpa.SIMPA_X
        return np.array([_simpa(1 / w, size) for w in widths])

    def restated(self, mean: float, sd: float) -> "Formula":
        slope = min(self.slope * sd, 0.25)
        return replace(self, log_width=self.log_width + self.slope * mean, slope=slope)


@dataclass(frozen=True)
class Basis:
    """Rings, times angular harmonics: round spots, coma, astigmatism and the pixel's corners."""

    sigma_px: float

    @cached_property
    def _terms(self) -> tuple[np.ndarray, np.ndarray]:
        radius = radius_for(self.sigma_px)
        y, x = offsets(radius)
        r, angle = np.hypot(x, y) / self.sigma_px, np.arctan2(y, x)
        fade = np.clip(radius - np.hypot(x, y), 0, 1) * (np.exp(-r * r / 6) + 0.05)

        def rings(spacing: float, start: float, stop: float) -> np.ndarray:
            centres = np.arange(start, min(stop, radius / self.sigma_px), spacing)[:, None, None]
            bumps = (np.exp(-(((r + side * centres) / spacing) ** 2)) for side in (-1, 1))
            return sum(bumps) * fade / (2 * np.pi * self.sigma_px**2)

        groups = [rings(0.5, 0, 7)]
        core = _gaussian(self.sigma_px, radius)
        for order, wave in _HARMONICS:
            group = rings(0.8, 0.8, 3.5) * wave(order * angle) * np.minimum(r, 1) ** order
            for shift in (x * core, y * core):  # a shift of the whole spot is no shape
                group -= shift * (group * shift).sum((1, 2), keepdims=True) / (shift**2).sum()
            groups.append(group)
        return np.concatenate(groups), np.repeat(range(len(groups)), [len(g) for g in groups])

    @property
    def images(self) -> np.ndarray:
        return self._terms[0]

    @property
    def groups(self) -> np.ndarray:
        """Each image's harmonic. 0 is the round one."""
        return self._terms[1]

    @property
    def varying(self) -> np.ndarray:
        """Which terms may change with defocus: the round and the astigmatic ones."""
        return self.groups <= 2


POWERS = KNOTS[:, None] ** np.arange(3)


@dataclass(frozen=True)
class Free:
    """A sum over a `Basis`, with coefficients [power, term] that are quadratic in shape."""

    basis: Basis
    coefficients: np.ndarray

    @classmethod
    def like(cls, images: np.ndarray, sigma_px: float) -> "Free":
        basis = Basis(sigma_px)
        size = basis.images.shape[-1]
        margin = max(size - images.shape[-1], 0) // 2
        cut = max(images.shape[-1] - size, 0) // 2
        images = np.pad(images, [(0, 0), (margin, margin), (margin, margin)])
        images = images[:, cut : cut + size, cut : cut + size].reshape(len(KNOTS), -1)
        terms = basis.images.reshape(len(basis.images), -1)
        at_knots = np.linalg.solve(terms @ terms.T, terms @ images.T).T
        return cls(basis, np.linalg.pinv(POWERS) @ at_knots)

    def images(self) -> np.ndarray:
        return np.tensordot(POWERS @ self.coefficients, self.basis.images, 1)

    def restated(self, mean: float, sd: float) -> "Free":
        at_knots = (mean + sd * KNOTS[:, None]) ** np.arange(3) @ self.coefficients
        at_knots /= (at_knots @ self.basis.images.sum((1, 2)))[:, None] / STEPS**2
        return replace(self, coefficients=np.linalg.pinv(POWERS) @ at_knots)

    def along(self, slope: np.ndarray) -> "Free":
        """The same mean spot, varying linearly by these coefficients."""
        mean = self.coefficients[0] + self.coefficients[2]
        return replace(self, coefficients=np.stack([mean, slope, 0 * slope])).restated(0, 1)

    def improved(self, normal: np.ndarray, gradient: np.ndarray) -> "Free":
        """Solve the normal equations of a change, dropping harmonics that the data do not need.

        Each harmonic and power has a Gaussian prior of the likeliest width (MacKay 1992).
        """
        now = self.coefficients.ravel()
        group = (self.basis.groups * 3 + np.arange(3)[:, None]).ravel()
        centre = np.where(group == 0, now, 0)
        fixed = (~self.basis.varying & (np.arange(3)[:, None] > 0)).ravel()
        precision = np.full(group.max() + 1, 100.0)
        for _ in range(12):
            prior = np.where(fixed, 1e12, precision[group])
            covariance = np.linalg.inv(normal + np.diag(prior))
            best = covariance @ (gradient + normal @ now + prior * centre)
            determined = np.bincount(group, 1 - prior * np.diag(covariance))
            precision[1:] = np.clip(determined / (np.bincount(group, best**2) + 1e-12), 100, 1e9)[
                1:
            ]
        return replace(self, coefficients=(now + _HASTE * (best - now)).reshape(3, -1))
