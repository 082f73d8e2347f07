"""Per-pixel maps of an sCMOS camera: offset (ADU), variance (ADU²) and gain (ADU/e-).

They are computed as in Huang et al., Nature Methods 10, 653 (2013), and held as one array indexed
[map, row, column]. The gain map is NaN throughout when only a dark series was recorded.
"""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tifffile

from napari_simpa.errors import SimpaError
from napari_simpa.io.files import reading, refuse_existing, write_new
from napari_simpa.io.movie import MAX_SIDE_PX, Movie
from napari_simpa.progress import Checkpoint, carry_on, part

FEWEST_FRAMES = 50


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
