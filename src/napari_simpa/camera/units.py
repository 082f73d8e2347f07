"""From camera counts to the units in which the samplers work."""

import numpy as np

from napari_simpa.camera.defects import find_padding
from napari_simpa.settings.camera import Camera


def standardize(
    pixels: np.ndarray, camera: Camera, rows: range, columns: range
) -> tuple[np.ndarray, np.ndarray]:
    """Return `signal` and `floor`, such that variance(signal) = E[signal] + floor.

    `pixels` are frames cut to `rows` and `columns`. Photons are `signal * camera.excess`. The
    signal is NaN at bad, saturated, padded and non-finite pixels. `signal + floor` is the same
    whichever camera type, offset and read variance were stated.
    """
    window = np.s_[rows.start : rows.stop, columns.start : columns.stop]

    def cut(image: np.ndarray | None, default: float) -> np.ndarray:
        shape = len(rows), len(columns)
        return np.full(shape, default, np.float32) if image is None else image[window]

    dark_variance = camera.read_variance + camera.misfit
    # Below the level at which the line reaches zero there can be no light.
    offset = camera.offset - min(dark_variance, 0) / camera.slope
    slope = camera.slope * cut(camera.relative_gain, 1)
    signal = np.subtract(pixels, offset + cut(camera.extra_offset, 0), dtype=np.float32)
    signal /= slope
    floor = np.maximum(max(dark_variance, 0) + cut(camera.extra_variance, 0), 0) / slope**2

    unusable = ~np.isfinite(signal) | find_padding(pixels) | cut(camera.bad_pixels, 0).astype(bool)
    if camera.saturation is not None:
        unusable |= pixels >= camera.saturation
    signal[unusable] = np.nan
    return signal, floor.astype(np.float32)
