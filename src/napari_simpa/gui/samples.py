"""Simulated movies for napari's File > Open Sample."""

from typing import Any

import numpy as np
import pandas as pd

from napari_simpa.gui.movies import TRUTH, layer_data
from napari_simpa.gui.units import calibration
from napari_simpa.io.movie import Metadata, Movie
from napari_simpa.simulate import catalogue, thesis


def filaments() -> list[Any]:
    stack, truth, size_nm = catalogue.showcase()
    return _layers("Blinking filaments", stack, truth, Metadata(pixel_size_nm=size_nm))


def circles() -> list[Any]:
    return _layers("Circle within circle", *thesis.circle_within_circle(), Metadata())


def _layers(name: str, stack: np.ndarray, truth: pd.DataFrame, metadata: Metadata) -> list[Any]:
    movie, style, kind = layer_data(Movie(stack, metadata=metadata))
    marks = {"name": "Truth", "symbol": "cross", "size": 1, "face_color": "red", "visible": False}
    marks |= {"border_color": "red", "features": truth, **calibration(metadata.pixel_size_nm)}
    positions = truth[["frame", "y_px", "x_px"]].to_numpy(float)
    return [
        (movie, style | {"name": name, "metadata": {TRUTH: truth}}, kind),
        (positions, marks, "points"),
    ]
