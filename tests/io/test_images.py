import numpy as np
import pytest
from PIL import Image

from napari_simpa.errors import SimpaError
from napari_simpa.io import open_movie
from napari_simpa.io.files import write_new
from napari_simpa.io.images import write_image
from napari_simpa.io.movie import Movie


@pytest.mark.parametrize("shape", [(8, 9), (3, 8, 9), (5, 8, 3)])
@pytest.mark.parametrize("size", [12.5, None])
def test_ome_tiff_keeps_values_and_pixel_size(tmp_path, noise, shape, size):
    image = noise(*shape).astype("f4")
    write_image(Movie(image) if len(shape) == 3 else image, tmp_path / "a.ome.tif", size)
    movie = open_movie(tmp_path / "a.ome.tif")
    np.testing.assert_array_equal(movie[:].reshape(shape), image)
    assert movie.metadata.pixel_size_nm == size


@pytest.mark.parametrize(
    ("width", "size", "bar_px"), [(1000, 10, 200), (900, 25, 200), (64, 100, 40), (500, None, 100)]
)
def test_the_scale_bar_has_a_round_length(tmp_path, width, size, bar_px):
    write_image(np.zeros((width, width)), tmp_path / "a.png", size)
    white = (np.asarray(Image.open(tmp_path / "a.png")) == 255).all(axis=-1)
    assert white.sum(axis=1).max() == bar_px


def test_a_stack_is_no_png(tmp_path):
    with pytest.raises(SimpaError, match="one frame"):
        write_image(np.zeros((5, 8, 9)), tmp_path / "a.png", 10)
    assert not list(tmp_path.iterdir())


def test_a_name_taken_while_writing_is_not_overwritten(tmp_path):
    with pytest.raises(SimpaError, match="exists"), write_new(tmp_path / "a") as temporary:
        temporary.write_text("new")
        (tmp_path / "a").write_text("precious")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]
