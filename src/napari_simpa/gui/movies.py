"""From a movie to an image layer, and from any reader's image layer to a movie."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Image, Layer

from napari_simpa.errors import SimpaError
from napari_simpa.gui.layers import is_result
from napari_simpa.gui.units import calibration, pixel_size_of
from napari_simpa.io import open_movie
from napari_simpa.io.movie import COLOUR, Movie, as_movie

TRUTH = "simpa_truth"  # the key of a sample's true positions, in its layer's metadata
_CONTRAST_SAMPLE = 200_000


def layer_data(movie: Movie) -> tuple[Movie, dict[str, Any], str]:
    name = " ".join(filter(None, [movie.name, movie.position, movie.channel]))
    style = {"name": name, "rgb": False, "axis_labels": ("frame", "y", "x")}
    style |= calibration(movie.metadata.pixel_size_nm)
    step = 1 + movie.shape[1] * movie.shape[2] // _CONTRAST_SAMPLE
    frames = (movie[frame].ravel()[::step] for frame in movie.spread(3))
    finite = (frame[np.isfinite(frame)] for frame in frames)
    if levels := [np.percentile(frame, [2, 50, 99.9]) for frame in finite if frame.size]:
        black, median, white = np.median(levels, axis=0)  # The first frame is often far brighter.
        # Spots leave room for the reconstruction over them, and noise stays dark.
        white = median + max(1.5 * (white - median), 6 * (median - black))
        style["contrast_limits"] = black, white if white > black else black + 1
    return movie, style, "image"


def is_movie(layer: Layer) -> bool:
    return isinstance(layer, Image) and not is_result(layer)


def has_frames(layer: Image) -> bool:
    return layer.ndim > 2 and layer.data.shape[0] > 1


def movie_of(layer: Image) -> Movie:
    """The layer's pixels, with what its file or its scale says about them."""
    if isinstance(layer.data, Movie):
        return as_movie(layer.data)
    if layer.rgb:
        raise SimpaError(f"{layer.name} {COLOUR}.")
    movie = as_movie(layer.data)
    if layer.source.path:
        with suppress(SimpaError):  # Another reader may know formats that ours does not.
            ours = open_movie(Path(layer.source.path))
            if ours.shape == movie.shape and ours.fingerprint == movie.fingerprint:
                movie = replace(ours, data=movie.data, notes=(*ours.notes, *movie.notes))
    size = pixel_size_of(layer) or movie.metadata.pixel_size_nm
    return replace(movie, metadata=replace(movie.metadata, pixel_size_nm=size))
