"""Per-pixel maps of an sCMOS camera: offset (ADU), variance (ADU²) and gain (ADU/e-).

They are computed as in Huang et al., Nature Methods 10, 653 (2013), and held as one array indexed
[map, row, column]. The gain map is NaN throughout when only a dark series was recorded.
"""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tifffile
from scipy import fft, ndimage

from napari_simpa.errors import SimpaError
from napari_simpa.io.files import reading, refuse_existing, write_new
from napari_simpa.io.movie import MAX_SIDE_PX, Movie
from napari_simpa.progress import Checkpoint, carry_on, part
from napari_simpa.settings.camera import CameraSettings

FEWEST_FRAMES = 50
SURE_MATCH = 8.0  # standard deviations of the correlation between unrelated images


def compute_maps(
    dark: Movie, lit: Sequence[Movie] = (), checkpoint: Checkpoint = carry_on
) -> np.ndarray:
    """From a series in the dark and any number in steady light, each of a different brightness."""
    movies = [dark, *lit]
    for movie in movies:
        if movie.shape[1:] != dark.shape[1:]:
            raise SimpaError(f"{movie.name} has frames of another size than the dark series.")
        if len(movie) < FEWEST_FRAMES:
            raise SimpaError(
                f"{movie.name} is too short: maps need {FEWEST_FRAMES} frames or more."
            )
    steps = [part(checkpoint, n / len(movies), (n + 1) / len(movies)) for n in range(len(movies))]
    offset, variance = _moments(dark, None, steps[0])
    if not lit:
        return np.array([offset, variance, np.full_like(offset, np.nan)], np.float32)

    weighted, weights = np.zeros_like(offset), np.zeros_like(offset)
    for movie, step in zip(lit, steps[1:], strict=True):
        mean, total = _moments(movie, offset, step)
        light, typical = mean - offset, np.nanmedian(total)
        if not np.nanmedian(light) > np.nanmedian(variance) ** 0.5:
            raise SimpaError(f"{movie.name} is no brighter than the dark series.")
        if not np.nanmedian(total - variance) > 0:
            raise SimpaError(f"{movie.name} is saturated or constant, so it shows no gain.")
        weight = len(movie) / 2 / typical**2
        weighted += weight * light * (total - variance)
        weights += weight * light**2
    gain = weighted / np.maximum(weights, 1e-12)
    # A pixel's own estimate is noisy, so it is drawn to the mean as far as that noise explains it.
    centre = np.nanmedian(gain)
    scatter = (np.nanmedian(np.abs(gain - centre)) / 0.6745) ** 2
    real = max(scatter - np.nanmedian(1 / np.maximum(weights, 1e-12)), 0)
    centre = np.mean(gain[np.abs(gain - centre) <= 5 * scatter**0.5])
    shrunk = centre + (gain - centre) * real * weights / (real * weights + 1)
    return np.array([offset, variance, np.where(gain > centre / 10, shrunk, 0)], np.float32)


def _moments(movie: Movie, offset: np.ndarray | None, checkpoint: Checkpoint) -> np.ndarray:
    """Each pixel's mean and variance. Given the offset, the lamp's flicker is taken out."""
    total, squares = np.zeros((2, *movie.shape[1:]))
    pattern = None if offset is None else np.nan_to_num(movie[movie.spread(8)].mean(0) - offset)
    first = movie[0].astype(float)
    for index in range(len(movie)):
        checkpoint(index / len(movie))
        change = movie[index] - first
        if pattern is not None and pattern.sum() > 0:
            change -= pattern * (np.nansum(change) / pattern.sum())
        total += change
        squares += change**2
    count = len(movie)
    return np.array([first + total / count, (squares - total**2 / count) / (count - 1)])


def check_destination(path: str | Path) -> None:
    if Path(path).suffix.lower() not in (".tif", ".tiff"):
        raise SimpaError(f"Maps are saved as TIFF, so {Path(path).name} must end in .tif.")
    refuse_existing(path)


def save_maps(maps: np.ndarray, path: str | Path) -> None:
    check_destination(path)
    with write_new(path) as temporary:
        labels = ["offset [ADU]", "variance [ADU^2]", "gain [ADU/e-]"]
        tifffile.imwrite(temporary, maps, imagej=True, metadata={"axes": "ZYX", "Labels": labels})


def load_maps(path: str | Path) -> np.ndarray:
    """Read a TIFF or .npy file that holds offset, variance and, if known, gain."""
    path = Path(path).expanduser()
    with reading(path, "a TIFF or .npy file of camera maps"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # numpy's, about files from Python 2
        if path.suffix.lower() == ".npy":
            return _checked(path, np.load(path, "r", allow_pickle=False))
        with tifffile.TiffFile(path) as file:
            _check_shape(path, file.series[0].shape)
            return _checked(path, file.asarray())


def _check_shape(path: Path, shape: tuple[int, ...]) -> None:
    if len(shape) != 3 or shape[0] not in (2, 3) or max(shape) > MAX_SIDE_PX:
        raise SimpaError(
            f"{path.name} has the shape {shape}, but maps are two or three images: offset, "
            "variance and gain."
        )


def _checked(path: Path, stored: np.ndarray) -> np.ndarray:
    _check_shape(path, stored.shape)
    maps = np.full((3, *stored.shape[1:]), np.nan, np.float32)
    maps[: len(stored)] = stored
    if (maps[1] > 0).mean() < 0.5 or np.isfinite(maps[0]).mean() < 0.5:
        raise SimpaError(
            f"{path.name} has no offsets in its first image or variances in its second."
        )
    if (maps[2] <= 0).mean() > 0.5:
        raise SimpaError(f"{path.name} has no gains in its third image.")
    return maps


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
