"""The fixed, bounded part of a movie from which the camera is measured."""

import numpy as np

from napari_simpa.errors import SimpaError
from napari_simpa.io.movie import Movie
from napari_simpa.progress import Checkpoint

PAIR_PIXELS = 8_000_000
FEWEST_PAIRS = 2
MOST_PAIRS = 1000
TILE_PX = 128


def read_pairs(movie: Movie, checkpoint: Checkpoint) -> np.ndarray:
    """Consecutive frames from all over the movie, indexed [pair, 2, row, column].

    Repeated and blank pages are left out. A movie with one usable frame gives [1, 1, row, column].
    """
    frames, rows, columns = movie.shape
    wanted = int(np.clip(PAIR_PIXELS // (rows * columns), FEWEST_PAIRS, MOST_PAIRS))
    step = 2 if frames >= 2 * wanted else 1  # short movies need every difference
    starts = np.arange(0, max(frames - 1, 1), step)
    starts = starts[np.unique(np.linspace(0, len(starts) - 1, wanted).round().astype(int))]
    pairs, lone = [], None
    for done, start in enumerate(starts):
        checkpoint(done / len(starts))
        with np.errstate(over="ignore"):
            pair = movie[int(start) : int(start) + 2].astype(np.float32)
        pair[np.isinf(pair)] = np.nan
        lit = [frame for frame in pair if np.fmax.reduce(frame, None) > np.fmin.reduce(frame, None)]
        if len(lit) == 2 and (np.abs(pair[0] - pair[1]) > 0).any():
            pairs.append(pair)
        elif lit:
            lone = lit[0]
    if pairs:
        return np.stack(pairs)
    if lone is None:
        raise SimpaError("The movie is constant or saturated, so it shows no noise to calibrate.")
    return lone[None, None]


def choose_tiles(pairs: np.ndarray, pixels: int) -> np.ndarray:
    """Cut `pairs` down to about this many pixels, favouring the tiles with most contrast."""
    count, _, rows, columns = pairs.shape
    if count * rows * columns <= pixels:
        return pairs
    height, width = (side // -(-side // TILE_PX) for side in (rows, columns))
    tiles = [
        pair[:, y : y + height, x : x + width]
        for pair in pairs
        for y in range(0, rows - height + 1, height)
        for x in range(0, columns - width + 1, width)
    ]
    contrast = [np.nan_to_num(np.fmax.reduce(tile.sum(0), None), nan=-np.inf) for tile in tiles]
    order = np.argsort(contrast)[::-1]
    wanted = min(pixels // (height * width), len(tiles))
    ranks = np.arange(wanted) + (np.linspace(0, 1, wanted) ** 3 * (len(tiles) - wanted)).astype(int)
    return np.stack([tiles[index] for index in np.sort(order[ranks])])
