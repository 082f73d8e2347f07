import numpy as np
import pytest

from napari_simpa.camera import calibrate, compute_maps, load_maps, save_maps, standardize
from napari_simpa.errors import SimpaError
from napari_simpa.io.movie import Movie
from napari_simpa.settings.camera import CameraSettings

SHAPE = 56, 64


@pytest.fixture(scope="module")
def chip():
    rng = np.random.default_rng(3)
    variance = np.where(rng.random(SHAPE) < 0.02, 1500, rng.uniform(4, 14, SHAPE))
    return np.float32([rng.normal(100, 4, SHAPE), variance, rng.normal(2, 0.1, SHAPE)])


@pytest.fixture(scope="module")
def film(record, chip):
    camera = dict(zip(("offset", "read_variance", "gain"), chip, strict=True))
    return lambda frames, **scene: record((frames, *SHAPE), camera=camera, **scene)


def stored(tmp_path, maps, **more):
    np.save(tmp_path / "maps.npy", maps)
    return CameraSettings(maps=str(tmp_path / "maps.npy"), **more)


def test_maps_are_recovered_despite_flicker(film, chip, tmp_path):
    flicker = np.random.default_rng(0).uniform(0, 60, (1000, 1, 1))
    dark, dim, bright = (
        Movie(film(1000, density=0, background=level, extra=extra, seed=level))
        for level, extra in ((0, 0), (200, 0), (800, flicker))
    )
    save_maps(compute_maps(dark, [dim, bright]), tmp_path / "maps.tif")
    offset, variance, gain = load_maps(tmp_path / "maps.tif")
    assert np.std(offset - chip[0]) < 0.3
    assert np.std(variance / chip[1]) < 0.06
    assert gain.mean() == pytest.approx(2, rel=0.02)
    assert np.std(gain - chip[2]) < 0.07
    assert np.isnan(compute_maps(dark)[2]).all()
    with pytest.raises(SimpaError, match="no brighter"):
        compute_maps(dark, [dark])
    with pytest.raises(SimpaError, match="too short"):
        compute_maps(Movie(dark[:5]))


def test_maps_even_the_pixels_out(film, chip, tmp_path):
    camera = calibrate(film(200), stored(tmp_path, chip))
    assert set(camera.sources.values()) == {"maps"}
    assert not camera.notes
    signal, floor = standardize(film(300, density=0, haze=0), camera, *map(range, SHAPE))
    assert signal.mean() * camera.excess == pytest.approx(50, rel=0.05)
    assert signal.mean(0).std() < 0.7
    assert np.abs(signal.var(0) / (signal.mean(0) + floor) - 1).max() < 0.4


def test_transposed_larger_and_inverted_maps_are_fitted_to_the_movie(film, chip, tmp_path):
    odd = np.float32([chip[0], chip[1], 1 / chip[2]]).swapaxes(1, 2)
    camera = calibrate(film(200)[:, 5:45, 11:51], stored(tmp_path, odd))
    np.testing.assert_allclose(camera.offset + camera.extra_offset, chip[0, 5:45, 11:51], 1e-5)
    assert camera.gain == pytest.approx(2, rel=0.01)
    for words in ("transposed", "column 11, row 5", "electrons per ADU"):
        assert any(words in note for note in camera.notes)


def test_maps_that_do_not_fit_are_refused(film, chip, tmp_path):
    pixels, flat = film(100), np.ones((3, 80, 80)) * np.reshape([100, 9, 2], (3, 1, 1))
    for maps, words in [
        (chip[:, :40], "smaller"),
        (flat, "maps_x_px"),
        (chip[:, ::-1], "another camera"),
        (chip[0], "two or three images"),
        (np.array([{}, {}, {}]), "not a TIFF or .npy"),
    ]:
        with pytest.raises(SimpaError, match=words):
            calibrate(pixels, stored(tmp_path, maps))
    assert calibrate(pixels, stored(tmp_path, flat, maps_x_px=3)).extra_offset.shape == SHAPE
    with pytest.raises(SimpaError, match="do not cover"):
        calibrate(pixels, stored(tmp_path, flat, maps_x_px=30))
