"""The noise line of a bleaching series, free of the bias that fitting each pixel brings.

A decay fitted to a few dim frames follows their noise. Pixels then seem to differ more in
brightness than they do, and noise seems to grow less with it. Here the frames on either side of
each frame give a level and a variance, and the decay fitted to the other half of the frames (the
even or the odd ones) is the instrument of their regression.
"""

import numpy as np

from napari_simpa.camera.bleaching.em import Series, State
from napari_simpa.camera.bleaching.start import least_squares_decays, light_of


def noise_line(state: State) -> tuple[np.ndarray, np.ndarray]:
    """The gain and the variance at the state's offset, and their standard errors."""
    series, (gain, offset, variance) = state.series, state.noise
    frames = series.counts.shape[1]

    def moments(run: slice) -> np.ndarray:
        """Each pixel's sums [pixel, (guide, 1), (level, 1, square)]."""
        light = series.counts[run] - offset
        residual, guide = light - light_of(state.decays[run], frames), np.empty(light.shape)
        for first in (0, 1):
            half = np.ascontiguousarray(series.counts[run, first::2])
            decays = least_squares_decays(Series(half, 0), offset)
            guide[:, first::2] = light_of(decays, half.shape[1])
        guide, level = guide[:, 1:-1], (light[:, 2:] + light[:, :-2]) / 2
        square = (residual[:, 2:] - residual[:, :-2]) ** 2 / 2
        weight = (gain * guide + variance + gain**2) ** -2
        instruments = np.stack([weight * guide, weight], 1)
        return instruments @ np.stack([level, np.ones_like(level), square], 2)

    sums = np.concatenate(series.map(moments))
    inverse = np.linalg.inv(sums[..., :2].sum(0))
    line = inverse @ sums[..., 2].sum(0)
    influence = (sums[..., 2] - sums[..., :2] @ line) @ inverse.T
    return line, np.linalg.norm(influence, axis=0)
