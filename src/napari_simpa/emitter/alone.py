"""Where each frame alone puts a spot, apart from the other frames of its blink."""

import numpy as np

from napari_simpa.emitter.gaussian import advance, approximate, find_mode, position_variance
from napari_simpa.emitter.moves.groups import ONE, ZERO
from napari_simpa.emitter.sampler import Sampler
from napari_simpa.emitter.spots import paint
from napari_simpa.emitter.state import BLINK, Record
from napari_simpa.jit import kernel


def each_frame_alone(sampler: Sampler, rows: np.ndarray) -> np.ndarray:
    """The rows' x, y and variance on one axis. The sampler then holds the rows, as blinks."""
    spots = np.empty(len(rows), BLINK)
    spots["first"] = spots["last"] = rows["frame"]
    spots["amplitude"][np.arange(len(spots)), spots["first"]] = rows["amplitude"]
    for name in ("x", "y", "shape"):
        spots[name] = rows[name]
    sampler.hold(spots)
    return _refit(sampler.chains, sampler.pixels.ravel(), spots)


@kernel
def _refit(chains: Record, pixels: np.ndarray, spots: Record) -> np.ndarray:
    """One Gauss-Newton step for each spot, with the others held fixed."""
    chain, alone = chains[0], np.empty((len(spots), 3))
    chain.stride, chain.shape_damping, chain.looseness = chain.sigma, 0, 4.0
    for i in range(len(spots)):
        chain.new[0] = spots[i]
        paint(chain, pixels, ZERO, spots[i], 1.0)
        approximate(chain, pixels, ZERO, chain.new, ONE)
        find_mode(chain, chain.new)
        advance(chain, chain.new, ONE)
        paint(chain, pixels, ZERO, spots[i], -1.0)
        alone[i, 0], alone[i, 1] = chain.new[0].x, chain.new[0].y
        alone[i, 2] = position_variance(chain)
    return alone
