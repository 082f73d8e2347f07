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
    """`shape` is the movie's, and `pixel_size_nm` the camera's. `kept` marks the rows to draw."""

    rows: pd.DataFrame
    shape: tuple[int, int, int]
    pixel_size_nm: float | None
    settings: RenderSettings
    kept: np.ndarray | None = None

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

    def image(
        self,
        extent: Extent | None = None,
        pixel_px: float | None = None,
        change: np.ndarray | None = None,
    ) -> np.ndarray:
        """Localisations per pixel, with a last axis of red, green and blue if coloured by time."""
        extent, pixel_px = extent or self.extent, pixel_px or self.pixel_px
        times = self.kept if change is None else change
        return render(self.rows, extent, pixel_px, self.settings.method, times, self._colours)

    def change_from(self, old: "Reconstruction") -> np.ndarray | None:
        """The rows to add (1) to the old image and to take away (-1), if that saves work."""
        if old.rows is not self.rows or self.kept is None or old.kept is None:
            return None
        if self._drawing != old._drawing:
            return None
        change = np.subtract(self.kept, old.kept, dtype=np.int8)
        return change if np.count_nonzero(change) < np.count_nonzero(self.kept) else None

    @property
    def _drawing(self) -> tuple[object, ...]:
        frames = self.settings.colour_by_time and self._frames
        return self.shape, self.pixel_size_nm, self.settings, frames

    @cached_property
    def _frames(self) -> tuple[int, int]:
        """The first and the last that are drawn."""
        frames, kept = self.rows["frame"].to_numpy(), True if self.kept is None else self.kept
        last = frames.max(where=kept, initial=0)
        return frames.min(where=kept, initial=last), last

    @cached_property
    def _colours(self) -> np.ndarray | None:
        """Each frame's. Its channels sum to 1, so that colour conserves localisations too."""
        if not self.settings.colour_by_time:
            return None
        from matplotlib import colormaps  # slow to import, and seldom needed

        first, last = self._frames
        progress = (np.arange(last + 1) - first) / max(last - first, 1)
        colours = colormaps["turbo"](0.1 + 0.8 * progress)[:, :3]
        return colours / colours.sum(axis=1, keepdims=True)
