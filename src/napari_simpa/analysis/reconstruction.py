"""The super-resolved image of a table: its pixel and its colours."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from napari_simpa.analysis.render import Extent, render
from napari_simpa.errors import SimpaError
from napari_simpa.settings.render import RenderSettings

_USUAL_MAGNIFICATION = 10
_USUAL_LARGEST_SIDE = 8192


@dataclass(frozen=True, eq=False)
class Reconstruction:
    """`shape` is the movie's, and `pixel_size_nm` the camera's."""

    rows: pd.DataFrame
    shape: tuple[int, int, int]
    pixel_size_nm: float | None
    settings: RenderSettings

    @property
    def extent(self) -> Extent:
        return Extent.of_frame(self.shape)

    @property
    def pixel_px(self) -> float:
        """The image's pixel in camera pixels: the chosen one, or one that suits a file."""
        pixel_nm, magnification = self.settings.pixel_nm, self.settings.magnification
        if pixel_nm and magnification:
            raise SimpaError("Give the image's pixel or a magnification, not both.")
        if pixel_nm is None:
            fitting = max(_USUAL_LARGEST_SIDE // max(self.shape[1:]), 1)
            return 1 / (magnification or min(_USUAL_MAGNIFICATION, fitting))
        if self.pixel_size_nm is None:
            raise SimpaError(
                "The camera's pixel size is unknown: state it, or choose a magnification instead."
            )
        return pixel_nm / self.pixel_size_nm

    @property
    def is_continuous(self) -> bool:
        """Whether there is more to see than `pixel_px` shows."""
        chosen = self.settings.pixel_nm or self.settings.magnification
        return not chosen and self.settings.method != "histogram" and "uncertainty_px" in self.rows

    def image(self, extent: Extent | None = None, pixel_px: float | None = None) -> np.ndarray:
        """Localisations per pixel, with a last axis of red, green and blue if coloured by time."""
        extent, pixel_px = extent or self.extent, pixel_px or self.pixel_px
        return render(self.rows, extent, pixel_px, self.settings.method, self._tints)

    @cached_property
    def _tints(self) -> np.ndarray | None:
        """Each row's colour. Its channels sum to 1, so that colour conserves localisations too."""
        if not self.settings.colour_by_time:
            return None
        from matplotlib import colormaps  # slow to import, and seldom needed

        frames = self.rows["frame"].to_numpy()
        first, last = (frames.min(), frames.max()) if len(frames) else (0, 0)
        palette = colormaps["turbo"](np.linspace(0.1, 0.9, 256))[:, :3].astype(np.float32)
        palette /= palette.sum(axis=1, keepdims=True)
        return palette[((frames - first) * (255 / max(last - first, 1))).astype(np.uint8)]
