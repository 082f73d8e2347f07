"""Fitting the free spot shape to what the samplers leave in the residual."""

import numpy as np
from scipy.spatial import KDTree

from napari_simpa.emitter.matching import stacked, unroll
from napari_simpa.emitter.sampler import Sampler
from napari_simpa.emitter.spots import tabulate
from napari_simpa.emitter.state import PAD, Record
from napari_simpa.jit import kernel
from napari_simpa.psf import KNOTS, STEPS
from napari_simpa.psf.families import POWERS, Basis, Free

_CELL_PX = 8  # the background is free to change from one such square to the next
_OUTER_RING = 6  # with the first term, this one covers a spot
_CLEAREST = 400  # spots in each crop from which the main variation is found


def term_table(basis: Basis) -> np.ndarray:
    """The pixels of each term, indexed [sub-pixel y, sub-pixel x, row, column, term]."""
    side = basis.images.shape[-1] // STEPS
    table = tabulate(basis.images.astype(np.float32))[..., :side, :side]
    return np.ascontiguousarray(np.moveaxis(table, 0, -1))


def _spots(sampler: Sampler, side: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows; their powers of shape; and their top, left, sub-pixel y and x, in padded pixels."""
    rows = unroll(sampler.blinks, len(sampler.signal))[0]
    powers = np.stack([np.interp(rows["shape"], KNOTS, power) for power in POWERS.T], 1)
    powers[:, 1] = rows["shape"]
    fine = np.round((np.stack([rows["y"], rows["x"]], 1) + PAD) * STEPS).astype(np.int64)
    return rows, powers, np.concatenate([fine // STEPS + 1 - side // 2, fine % STEPS], 1)


@kernel
def _draw_terms(design: np.ndarray, table: np.ndarray, places: Record, factors: np.ndarray) -> None:
    """Add to `design` [row, column, power, term] the image that each coefficient makes."""
    for i in range(len(places)):
        top, left, fine_y, fine_x = places[i]
        for y in range(table.shape[2]):
            for x in range(table.shape[3]):
                source = table[fine_y, fine_x, y, x]
                for power in range(factors.shape[1]):
                    target, factor = design[top + y, left + x, power], factors[i, power]
                    for term in range(len(source)):
                        target[term] += factor * source[term]


def equations(sampler: Sampler, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The normal equations of a change to the spot's coefficients, the background being free."""
    rows, powers, places = _spots(sampler, table.shape[2])
    factors = (powers * rows["amplitude"][:, None]).astype(np.float32)
    residuals, weights = sampler.pixels[:, :, 0], sampler.pixels[:, :, 1]
    height, width = weights.shape[1:]
    design = np.zeros((height, width, POWERS.shape[1], table.shape[-1]), np.float32)
    flat, summed = (
        design.reshape(height * width, -1),
        np.zeros_like(design).reshape(height * width, -1),
    )
    normal, gradient = np.zeros(2 * flat.shape[1:]), np.zeros(flat.shape[1])
    for frame, (residual, weight) in enumerate(zip(residuals, weights, strict=True)):
        here = rows["frame"] == frame
        _draw_terms(design, table, places[here], factors[here])
        lit = np.flatnonzero(flat[:, 0] + flat[:, _OUTER_RING])
        root = np.sqrt(weight.ravel()[lit])[:, None]
        scaled, flat[lit] = flat[lit] * root, 0
        normal += scaled.T @ scaled
        gradient += (residual.ravel()[lit] * root[:, 0]) @ scaled
        summed[lit] += scaled * root

    def by_cell(image: np.ndarray) -> np.ndarray:
        image = np.add.reduceat(image.reshape(height, width, -1), range(0, height, _CELL_PX))
        return np.add.reduceat(image, range(0, width, _CELL_PX), 1).reshape(-1, image.shape[-1])

    cells = by_cell(summed)
    shared = (cells / (by_cell(weights.sum(0)) + 1e-20)).T
    return normal - shared @ cells, gradient - shared @ by_cell((weights * residuals).sum(0))[:, 0]


def deviations(sampler: Sampler, table: np.ndarray, family: Free) -> tuple[np.ndarray, np.ndarray]:
    """For each of the clearest spots, the normal equations of its difference from the typical."""
    side = table.shape[2]
    rows, powers, places = _spots(sampler, side)
    points = stacked(rows)
    room = KDTree(points).query(points, [2])[0][:, 0] / sampler.priors.width_px
    merit = np.minimum(rows["amplitude"], sampler.chain["typical"]) * np.minimum(room, 4) ** 2
    best = np.argsort(-merit)[: min(_CLEAREST, len(rows) // 2)]
    rows, powers, (top, left, fine_y, fine_x) = rows[best], powers[best], places[best].T
    down, across = np.indices((side, side)).reshape(2, -1)
    residual, weight = (
        sampler.pixels[rows["frame"][:, None], top[:, None] + down, i, left[:, None] + across]
        for i in (0, 1)
    )
    root = np.sqrt(weight)[..., None]
    terms = table[fine_y, fine_x].reshape(len(rows), side**2, table.shape[-1]) * root
    terms = terms.astype(float) * rows["amplitude"][:, None, None]
    seen = residual[..., None] * root + terms @ (powers[:, 1:] @ family.coefficients[1:])[..., None]
    free = np.linalg.qr(np.concatenate([terms @ family.coefficients[0, :, None], root], 2))[0]
    terms -= free @ (free.mT @ terms)  # brightness and background are not shape
    terms *= family.basis.varying
    return terms.mT @ terms, (terms.mT @ seen)[..., 0]


def main_variation(normals: np.ndarray, gradients: np.ndarray) -> np.ndarray:
    """The coefficients of one standard deviation along the way in which spots differ most.

    EM alone stays with whichever variation it starts from. Defocus may show mostly in the width,
    in the rings or as astigmatism, so this principal component gives EM its start.
    """
    strength = np.trace(normals, axis1=1, axis2=2) + 1e-20
    values, vectors = np.linalg.eigh(normals.sum(0) / strength.sum())
    whitening = (vectors / np.sqrt(np.abs(values) + 1e-30))[:, values > 3e-3 * values[-1]]
    mean = whitening @ whitening.T @ gradients.sum(0) / strength.sum()
    scores = (gradients - normals @ mean) @ whitening / np.sqrt(strength)[:, None]
    length = np.linalg.norm(scores, axis=1, keepdims=True)
    scores *= np.minimum(1, np.quantile(length, 0.75) / (length + 1e-20))  # unresolved pairs
    variances, directions = np.linalg.eigh(scores.T @ scores / len(scores))
    excess = max(variances[-1] - np.median(variances), 0)
    return whitening @ directions[:, -1] * np.sqrt(excess / strength.mean())
