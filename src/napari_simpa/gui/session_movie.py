"""The image layer that a session analyses."""

from napari.layers import Image

from napari_simpa.errors import SimpaError
from napari_simpa.gui.layers import calibration
from napari_simpa.gui.movies import movie_of
from napari_simpa.io.movie import Movie


class MovieLayer:
    """A layer with its movie, or the `problem` with it. A typed size never passes for its own."""

    def __init__(self, layer: Image) -> None:
        self.layer, self.data = layer, layer.data
        self.movie: Movie | None = None
        self.problem = ""
        self.typed_size_nm: float | None = None
        self._own_grid = {"scale": tuple(layer.scale), "units": layer.units}
        try:
            self.movie = movie_of(layer)
        except SimpaError as error:
            self.problem = str(error)

    def show_size(self, size_nm: float | None) -> None:
        """Scale the layer by this pixel size, or else as it came."""
        for key, values in (calibration(size_nm, 2) if size_nm else self._own_grid).items():
            current = tuple(getattr(self.layer, key))
            if current[-2:] != values[-2:]:
                setattr(self.layer, key, (*current[:-2], *values[-2:]))


def has_frames(layer: Image) -> bool:
    return layer.ndim > 2 and layer.data.shape[0] > 1
