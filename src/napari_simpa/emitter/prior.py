"""The prior density of one blink, from the tables of `priors.emitter`."""

import math

from napari_simpa.emitter.lanes import LANES, load, spread, total
from napari_simpa.emitter.state import OUTSIDE_PX, Record
from napari_simpa.jit import inner
from napari_simpa.priors.emitter import (
    AMPLITUDE_BINS,
    ANY,
    BIN_WIDTH,
    CLASSES,
    END,
    LOG_FAINTEST,
    MIDDLE,
    ONLY,
)

LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)
MAX_SHAPE = 6.0


@inner
def role(chain: Record, blink: Record, frame: int) -> int:
    """Where a frame lies in its blink. At the block's ends that is not known."""
    if chain.longest == 1 or frame == 0 or frame == chain.frames - 1:
        return ANY
    if blink.first == blink.last:
        return ONLY
    return MIDDLE if blink.first < frame < blink.last else END


@inner
def log_brightness(chain: Record, blink: Record) -> float:
    """The density of a blink's amplitudes, summed over the molecule's brightness class."""
    dim, bright = load(chain.class_share, 0), load(chain.class_share, LANES)
    scale, result = 1.0, 0.0
    for frame in range(blink.first, blink.last + 1):
        if not blink.amplitude[frame] > 0:
            return -math.inf
        step = int((math.log(blink.amplitude[frame] / chain.typical) - LOG_FAINTEST) / BIN_WIDTH)
        step = min(max(step, 0), AMPLITUDE_BINS - 1)
        at = (role(chain, blink, frame) * AMPLITUDE_BINS + step) * CLASSES
        dim *= load(chain.amplitude_density, at)
        bright *= load(chain.amplitude_density, at + LANES)
        mass = total(dim + bright)
        # The small constant keeps clear of subnormal numbers, which are very slow.
        dim = dim * spread(1 / mass) + spread(1e-20)
        bright = bright * spread(1 / mass) + spread(1e-20)
        scale *= mass / chain.typical
        if scale < 1e-200:
            scale, result = 1.0, result + math.log(scale)
    return result + math.log(scale)


@inner
def log_prior(chain: Record, blink: Record) -> float:
    """Blinks are a Poisson process in place and starting frame, marked with the rest."""
    edge = OUTSIDE_PX
    inside = (
        -edge <= blink.x < chain.columns - 1 + edge and -edge <= blink.y < chain.rows - 1 + edge
    )
    if not (inside and abs(blink.shape) <= MAX_SHAPE):
        return -math.inf
    open_ends = (blink.first == 0) + (blink.last == chain.frames - 1)
    timing = chain.log_length[blink.last - blink.first + 1] + open_ends * chain.log_open_end
    shape = -0.5 * (blink.shape / chain.shape_sd) ** 2
    shape -= math.log(chain.shape_sd) + LOG_ROOT_TWO_PI
    place = int((blink.y + edge) * chain.rate_zoom), int((blink.x + edge) * chain.rate_zoom)
    return chain.log_birth_rate[place] + timing + shape + log_brightness(chain, blink)
