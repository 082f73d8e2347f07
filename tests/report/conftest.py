import pytest
import tifffile

from napari_simpa import Settings, localize
from napari_simpa.simulate.thesis import circle_within_circle


@pytest.fixture
def circles(tmp_path):
    """A finished run of the window model, with truth.csv and its movie beside it."""
    stack, truth = circle_within_circle(20)
    tifffile.imwrite(tmp_path / "circles & co.tif", stack)
    truth.to_csv(tmp_path / "truth.csv", index=False)
    settings = Settings(model="window", pixel_size_nm=100)
    return localize(tmp_path / "circles & co.tif", settings, tmp_path / "run")
