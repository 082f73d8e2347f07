"""The window model behind the interface that `run` calls."""

import numpy as np
import pandas as pd

from napari_simpa.blocks import MAPS, Block, BlockResult, Tiling
from napari_simpa.progress import Checkpoint
from napari_simpa.settings import Settings
from napari_simpa.window import spots
from napari_simpa.window.levelling import level


class WindowModel:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def tiling(self, shape: tuple[int, int, int]) -> Tiling:
        return Tiling(16, 128, 0, 8)

    def sample(
        self, pixels: np.ndarray, block: Block, rng: np.random.Generator, checkpoint: Checkpoint
    ) -> BlockResult:
        checkpoint(0)
        tops = np.array([spots.find(*level(frame)[::2]) for frame in pixels])
        tops = tops[block.owned.within(block.read)]
        frame, y, x = (np.argwhere(tops) + [axis.start for axis in block.owned]).T
        rows = pd.DataFrame({"frame": frame, "x_px": x, "y_px": y, "uncertainty_px": 0.29})
        rows = rows.assign(score=0.75, field_sum=9, signal_to_noise=9.0)
        return BlockResult(rows, dict.fromkeys(MAPS, tops * np.uint8(191)))
