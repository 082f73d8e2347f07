import time

import numpy as np
import pandas as pd
import pytest

from napari_simpa.blocks import BlockResult, Tiling
from napari_simpa.run import runner


class Toy:
    """Reports each pixel of 1000 counts or more as a blink, with a random probability."""

    def __init__(self):
        self.sampled = []
        self.seconds = 0
        self.checkpoints = 0
        self.fail_at = None

    def tiling(self, shape):
        return Tiling(frames=4, side_px=10, margin_frames=1, margin_px=2)

    def sample(self, pixels, block, rng, checkpoint):
        assert pixels.shape == tuple(map(len, block.read))
        if block.number == self.fail_at:
            raise ZeroDivisionError("the model failed")
        for step in range(int(self.seconds * 100)):
            checkpoint(step / (self.seconds * 100))
            self.checkpoints += 1
            time.sleep(0.01)
        self.sampled.append(block.number)
        bright = pixels[block.owned.within(block.read)] >= 1000
        frame, y, x = (np.argwhere(bright) + np.array([axis.start for axis in block.owned])).T
        rows = pd.DataFrame({"frame": frame.astype("i4"), "x_px": x * 1.0, "y_px": y * 1.0})
        rows = rows.assign(blink=np.arange(len(rows)), probability=rng.uniform(0.8, 1, len(rows)))
        rows["uncertainty_px"] = 0.01
        image = bright * np.uint8(255)
        maps = {"posterior": image, "fine": image.repeat(2, axis=1).repeat(2, axis=2)}
        traces = {"by_frame": np.outer(block.owned.frames, [1, 1]), "by_block": np.ones((1, 5))}
        return BlockResult(rows, maps, traces)


@pytest.fixture
def toy(monkeypatch):
    """Stands in for the models, so that the run's own logic is tested quickly and exactly."""
    model = Toy()
    monkeypatch.setattr(runner, "build_model", lambda settings: model)
    monkeypatch.setattr(runner, "measure", lambda movie, settings, checkpoint: settings)
    return model


@pytest.fixture
def stack():
    """Cut by the toy into 3 x 2 x 3 blocks, of which the first is empty."""
    rng = np.random.default_rng(0)
    counts = rng.poisson(100, (11, 17, 23)) + 1000 * (rng.random((11, 17, 23)) < 0.05)
    counts[:4, :10, :10] = 100
    return counts.astype(np.uint16)
