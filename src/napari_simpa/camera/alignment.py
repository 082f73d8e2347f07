"""Lay a camera's maps over a movie, whose frames are indexed [pair, 1 or 2, row, column]."""

from typing import Any

import numpy as np
from scipy import fft, ndimage

from napari_simpa.camera.line import NoiseLine
from napari_simpa.camera.split import fits_slope
from napari_simpa.errors import SimpaError
from napari_simpa.settings.camera import CameraSettings

SURE_MATCH = 8.0  # standard deviations of the correlation between unrelated images


def align_maps(
    maps: np.ndarray, pairs: np.ndarray, settings: CameraSettings
) -> tuple[np.ndarray, list[str]]:
    """Cut and, if need be, transpose the maps, so that their noisy pixels are the movie's."""
    rows, columns = pairs.shape[2:]
    sizes = f"The maps ({maps.shape[1]}x{maps.shape[2]} pixels)", f"the movie ({rows}x{columns})"
    options = [
        m for m in (maps, maps.swapaxes(1, 2)) if m.shape[1] >= rows and m.shape[2] >= columns
    ]
    if not options:
        raise SimpaError(f"{sizes[0]} are smaller than {sizes[1]}.")
    seen = np.median((np.diff(pairs, axis=1) ** 2).sum(1), 0) / 0.91  # a variance, without blinks
    scores = [_match(option[1], seen) for option in options]
    typed = settings.maps_x_px is not None or settings.maps_y_px is not None
    y, x = settings.maps_y_px or 0, settings.maps_x_px or 0
    if typed:
        fits = [s[y, x] if y < s.shape[0] and x < s.shape[1] else -np.inf for s in scores]
        if max(fits) == -np.inf:
            raise SimpaError(f"{sizes[0]} do not cover {sizes[1]} placed at column {x}, row {y}.")
    else:
        fits = [score.max() for score in scores]
    sure = max(fits) > SURE_MATCH
    best = int(np.argmax(fits if sure else np.isfinite(fits)))
    if not typed:
        y, x = map(int, np.unravel_index(scores[best].argmax(), scores[best].shape))
    cut = options[best][:, y : y + rows, x : x + columns]
    if not sure and options[best] is not maps:
        raise SimpaError(f"{sizes[0]} seem transposed, and their noise does not match {sizes[1]}.")
    if not sure and not typed and scores[best].size > 1:
        raise SimpaError(
            f"{sizes[0]} are larger than {sizes[1]}, whose noise does not show where it lies; set "
            "camera.maps_x_px and camera.maps_y_px."
        )
    loud = cut[1] > 4 * np.nanmedian(seen)
    if pairs.shape[1] == 2 and loud.sum() >= 10 and not sure and fits[best] < 2:
        raise SimpaError(
            "The maps' noisy pixels are not the movie's: is it another camera or crop?"
        )
    notes = [] if options[best] is maps else ["The maps were transposed to match the movie."]
    if scores[best].size > 1 and not typed:
        notes.append(f"The movie lies at column {x}, row {y} of the maps.")
    return cut, notes


def _match(variance: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """The correlation at each placing, in standard deviations of that of unrelated images."""
    large, small = _grain(variance), _grain(seen)
    product = fft.irfft2(fft.rfft2(large) * fft.rfft2(small, large.shape).conj(), large.shape)
    rows, columns = np.subtract(large.shape, small.shape) + 1
    return product[:rows, :columns] / small.size**0.5


def _grain(variance: np.ndarray) -> np.ndarray:
    """The pixel-to-pixel pattern of a variance image, with unit spread."""
    typical = np.median(variance[np.isfinite(variance)])
    grain = np.nan_to_num(np.log(np.maximum(variance, 0) + typical + 1e-30), posinf=0)
    grain -= ndimage.uniform_filter(grain, 3)
    return grain / (grain.std() + 1e-6)


def apply_maps(
    maps: np.ndarray, pairs: np.ndarray, line: NoiseLine, fields: dict[str, Any], notes: list[str]
) -> dict[str, Any]:
    """Even `pairs` out, put the pixels' departures in `fields` and return the typical values."""
    offset, variance, gain = maps
    stated: dict[str, Any] = {"kind": "scmos"}
    if np.isnan(gain).all():
        gain = np.ones_like(gain)
    else:
        # Noisy pixels still inflate this line's slope, so only the nearer reading is chosen.
        typical = float(np.nanmedian(gain))
        if line.sloped and not fits_slope(line, typical) and 0.7 < line.slope * typical < 1.4:
            gain = 1 / np.where(gain > 0, gain, np.inf)
            notes.append("The maps' gain was read as electrons per ADU, to match the movie.")
        stated["gain"] = float(np.nanmedian(gain))
    relative = gain / np.nanmedian(gain)
    bad = ~(np.isfinite(offset + variance + relative) & (variance > 0) & (relative > 0.1))
    quiet = ~bad & (variance <= np.nanmedian(variance) + line.level_variance)
    stated["offset"] = float(np.median(offset[quiet]))
    stated["read_variance"] = float(variance[quiet].mean())
    fields["extra_offset"] = np.where(bad, 0, offset - stated["offset"])
    fields["extra_variance"] = np.where(bad, 0, variance - stated["read_variance"])
    fields["relative_gain"] = np.where(bad, 1, relative)
    if fields["bad_pixels"] is not None:
        bad |= fields["bad_pixels"]
    fields["bad_pixels"] = bad if bad.any() else None
    # The maps' offsets may be counted from another zero, so the line's is used.
    zero = line.level - line.level_variance / line.slope if line.sloped else line.level
    pairs -= fields["extra_offset"] + zero
    pairs /= fields["relative_gain"]
    pairs += zero
    pairs[..., bad | ~quiet] = np.nan
    return stated
