import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from napari_simpa.camera import calibrate, standardize
from napari_simpa.camera.defects import find_padding
from napari_simpa.errors import SimpaError
from napari_simpa.io.movie import Metadata, Movie
from napari_simpa.progress import Cancelled
from napari_simpa.settings.camera import CameraSettings

EM = {"gain": 6.0, "em": True}


def whole(pixels, camera):
    return standardize(pixels, camera, *map(range, pixels.shape[1:]))


def assert_line(camera, photons, gain=2.0, em=False, read_variance=9.0, rel=0.1):
    for light in photons:
        true = (1 + em) * gain**2 * light + read_variance
        assert camera.variance(100 + gain * light) == pytest.approx(true, rel=rel)


@pytest.fixture(scope="module")
def movie(record):
    return record((300, 48, 48))


@pytest.mark.parametrize(
    "scene",
    [
        {},
        {"density": 0.06},
        {"sigma": 0.75, "density": 0.01},
        {"sigma": 0.7, "photons": 10000, "density": 0.02},
        {"background": 1},
        {"camera": EM},
        {"camera": EM, "photons": 300, "background": 3},
        {"shape": (1, 800, 800)},
        {"shape": (4, 256, 256)},
    ],
    ids=str,
)
def test_line_is_right_at_background_and_peak(record, scene):
    camera = calibrate(record(**{"shape": (300, 64, 64), **scene}))
    background = scene.get("background", 50)
    peak = background + scene.get("photons", 3000) / 10
    assert_line(camera, [background, peak], **scene.get("camera", {}))


def test_errors_cover_the_truth(record):
    cameras = [
        calibrate(record((60, 48, 48), seed), CameraSettings(kind="scmos")) for seed in range(30)
    ]
    scores = np.array([(camera.gain - 2) / camera.errors["gain"] for camera in cameras])
    assert abs(scores.mean()) < 0.6
    assert 0.65 < scores.std() < 1.4


def test_static_structure_and_fixed_pattern_are_not_noise(record):
    rng = np.random.default_rng(1)
    structure = 3000 * ndimage.gaussian_filter(1.0 * (rng.random((64, 64)) < 0.02), 1)
    pixels = record((300, 64, 64), extra=structure) + rng.normal(0, 10, (64, 64))
    camera = calibrate(pixels)
    assert_line(camera, [50, 400])
    assert camera.bad_pixels is None


def test_readout_that_mixes_neighbours(record):
    pixels = record((200, 64, 64), density=0, haze=1).astype(float)
    mixed = 0.85 * pixels + 0.15 * np.roll(pixels, 1, 2)
    assert calibrate(mixed).variance(200) == pytest.approx(209 * (0.85**2 + 0.15**2), rel=0.05)


@given(scale=st.sampled_from([1e-5, 1 / 4000, 7.0]), shift=st.floats(-50, 50))
@settings(max_examples=5)
def test_scaling_and_a_repeated_page_change_nothing(movie, scale, shift):
    scaled = (np.concatenate([movie[:1], movie]) + shift) * scale
    own, other = calibrate(movie), calibrate(scaled)
    assert other.slope / scale == pytest.approx(own.slope, rel=0.01)
    assert other.variance((200 + shift) * scale) / scale**2 == pytest.approx(
        own.variance(200), 0.01
    )


@pytest.mark.parametrize("frames", [1, 2, 100])
@pytest.mark.parametrize("background", [0, 50])
def test_blank_movie_gives_a_usable_assumed_model(record, frames, background):
    pixels = record((frames, 64, 64), density=0, haze=0, background=background)
    camera = calibrate(pixels)
    assert camera.sources["gain"] == "assumed"
    assert camera.bad_pixels is None
    signal, floor = whole(pixels, camera)
    assert signal.var() == pytest.approx(signal.mean() + floor.mean(), rel=0.25)


def test_constant_gaussian_noise_keeps_the_gain_positive(record):
    rng = np.random.default_rng(0)
    clean = record(photons=3e7, background=0, camera={"gain": 1e-4, "read_variance": 0})
    camera = calibrate(clean + rng.normal(0, 20, clean.shape))
    assert 0 < camera.gain < 0.5
    assert camera.variance(np.array([100, 300])) == pytest.approx(400, rel=0.15)


@pytest.mark.parametrize(("camera", "kind"), [({"gain": 2.0}, "scmos"), (EM, "emccd")])
def test_skewness_tells_the_camera_type(record, camera, kind):
    found = calibrate(record((400, 64, 64), camera=camera))
    assert (found.kind, found.sources["kind"]) == (kind, "measured")
    assert found.gain == pytest.approx(camera["gain"], rel=0.08)
    assert found.sources["offset"] == found.sources["read_variance"] == "assumed"
    assert not found.notes


def test_a_crowd_leaves_the_camera_type_assumed(record):
    assert calibrate(record(density=0.06)).sources["kind"] == "assumed"


@given(
    st.builds(
        CameraSettings,
        kind=st.sampled_from([None, "emccd", "scmos"]),
        gain=st.none() | st.floats(0.1, 50),
        offset=st.none() | st.floats(-100, 500),
        read_variance=st.none() | st.floats(0, 1000),
    )
)
@settings(max_examples=25)
def test_what_the_sampler_sees_does_not_depend_on_typed_values(movie, typed):
    short = movie[:60]
    signal, floor = whole(short, calibrate(short))
    other, other_floor = whole(short, calibrate(short, typed))
    assert (other_floor >= 0).all()
    np.testing.assert_allclose(other + other_floor, signal + floor, rtol=1e-4, atol=1e-3)


def test_true_values_are_kept_without_remark(movie):
    camera = calibrate(movie, CameraSettings(gain=2, offset=100, read_variance=9))
    assert (camera.gain, camera.offset, camera.read_variance) == (2, 100, 9)
    assert not camera.notes


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ({"gain": 0.5}, "electrons per ADU"),
        ({"offset": 0}, "offset of 0 ADU contradicts"),
        ({"offset": 400}, "darkest parts"),
        ({"read_variance": 900}, "read variance of 900"),
        ({"kind": "emccd"}, "factor of 2"),
    ],
)
def test_contradictions_are_pointed_out(movie, typed, words):
    camera = calibrate(movie, CameraSettings(**typed))
    assert any(words in note for note in camera.notes)
    assert camera.offset == pytest.approx(100, abs=15)


def test_metadata_is_used_unless_it_is_wrong(movie):
    right = calibrate(Movie(movie, metadata=Metadata(camera_kind="scmos", gain=2, offset=100)))
    assert [right.sources[name] for name in ("kind", "gain", "offset")] == ["file"] * 3
    wrong = calibrate(Movie(movie, metadata=Metadata(gain=20)))
    assert wrong.gain == pytest.approx(2, rel=0.1)
    assert "The file's gain" in wrong.notes[0]


@pytest.mark.parametrize("scene", [{}, {"density": 0, "haze": 0}, {"shape": (6, 48, 48)}], ids=str)
def test_hot_and_dead_pixels_are_masked_but_light_is_not(record, scene):
    y, x = np.indices((48, 48))
    extra = 20000 * np.exp(-((y - 30) ** 2 + (x - 30) ** 2) / (2 * 0.7**2))  # a fiducial
    extra += 150 * np.exp(-((y - 10) ** 2 + (x - 35) ** 2) / (2 * 0.8**2))  # a molecule left on
    expected = np.zeros((48, 48), bool)
    for place in (5, 5), (5, 6), (0, 20), (47, 47):
        extra[place], expected[place] = 1500, True
    pixels = record(**scene, extra=extra)
    for place, value in ((20, 9), 0), ((40, 12), 65535):
        pixels[:, *place], expected[place] = value, True
    camera = calibrate(pixels)
    np.testing.assert_array_equal(camera.bad_pixels, expected)
    assert camera.variance(200) == pytest.approx(209, rel=0.2)
    signal, _ = standardize(pixels[:, 4:8, 2:9], camera, range(4, 8), range(2, 9))
    assert (np.isnan(signal) == expected[4:8, 2:9]).all()


def test_noisy_pixels_get_their_own_variance(record):
    variance = np.full((48, 48), 9.0)
    variance[5::9, 4::8] = 900
    camera = calibrate(record((300, 48, 48), camera={"read_variance": variance}))
    assert camera.extra_variance[variance > 9].mean() == pytest.approx(891, rel=0.25)
    assert np.count_nonzero(camera.extra_variance[variance == 9]) <= 1
    assert_line(camera, [50, 300])


def test_saturated_counts_are_left_out(movie):
    assert calibrate(movie).saturation == 65535
    clipped = np.minimum(movie, 900)
    camera = calibrate(clipped)
    assert camera.saturation == 900
    assert (np.isnan(whole(clipped, camera)[0]) == (clipped == 900)).all()
    assert_line(camera, [50, 300])


def test_missing_values_and_counts_below_the_offset(movie):
    pixels = movie - 190.0
    pixels[3], pixels[:, 7, 7], pixels[9, 1, 1] = 0, np.nan, np.inf
    camera = calibrate(pixels)
    assert camera.variance(10) == pytest.approx(209, rel=0.05)
    missing = ~np.isfinite(pixels)
    missing[3] = True
    assert (np.isnan(whole(pixels, camera)[0]) == missing).all()


def test_the_margins_of_an_aligned_movie_are_left_out(movie):
    pixels = movie.copy()
    for frame, image in enumerate(pixels):
        edge = 1 + frame // 30
        image[:, :edge], image[:, edge] = 0, image[:, edge] * (1 - frame % 30 / 31)
    camera = calibrate(pixels)
    assert_line(camera, [50, 400])
    assert "Margins of zeros" in "".join(camera.notes)
    margin = np.arange(48) <= 1 + np.arange(300)[:, None, None] // 30
    assert (np.isnan(whole(pixels, camera)[0]) == margin).all()


def test_black_around_a_bright_cell_is_data():
    y, x = np.ogrid[-64:64, -64:64]
    cell = np.random.default_rng(0).poisson(500 * np.exp(-((np.hypot(y, x) / 35) ** 8)))
    assert (cell == 0).mean() > 0.5 and not find_padding(cell).any()


@pytest.mark.parametrize("background", [0, 0.05, 1, 3])
def test_zeros_between_photons_are_data(record, background):
    counter = {"gain": 1, "offset": 0, "read_variance": 0}
    assert not find_padding(record((20, 48, 48), camera=counter, background=background)).any()


def test_hopeless_movies_are_refused(movie):
    for pixels, words in [
        (np.full((9, 32, 32), 7), "constant"),
        (np.minimum(movie, 180), "saturated"),
        (movie[:1, :10, :10], "too short"),
        (movie[:, :5], "too small"),
    ]:
        with pytest.raises(SimpaError, match=words):
            calibrate(pixels)


def test_a_long_movie_is_sampled_and_can_be_cancelled(movie):
    class Endless:
        shape, dtype, read = (5_000_000, 48, 48), movie.dtype, 0

        def __getitem__(self, key):
            self.read += 1
            return movie[np.r_[key] % len(movie)].squeeze()

    def cancel(fraction):
        if fraction > 0.5:
            raise Cancelled

    endless = Endless()
    assert calibrate(Movie(endless)) == calibrate(Movie(Endless()))
    assert endless.read < 1100
    with pytest.raises(Cancelled):
        calibrate(movie, None, cancel)


def test_real_movies(shared):
    real = shared / "data/real"
    assert calibrate(real / "scmos/sample.dax").gain == pytest.approx(2.1, rel=0.12)
    span = np.ptp(tifffile.imread(real / "tubulin-dense.tif"))
    raw, scaled = (calibrate(real / f"tubulin-dense{end}.tif") for end in ("", "-normalised"))
    assert scaled.slope * span == pytest.approx(raw.slope, rel=0.1)


def test_typed_values_stand_in_where_nothing_can_be_measured(movie):
    camera = calibrate(
        movie[:, :5], CameraSettings(kind="emccd", gain=3, offset=90, read_variance=4)
    )
    assert camera.variance(100) == 64
    assert "unchecked" in camera.notes[0]


def test_tiny_and_noiseless_movies_get_an_assumed_model(movie):
    noiseless = ndimage.gaussian_filter(1e4 * (movie[:30] > 600), (0, 2, 2), truncate=8) + 10
    for pixels in movie[:1, :16, :16], noiseless:
        camera = calibrate(pixels)
        assert camera.sources["gain"] == "assumed"
        assert 1 < np.ptp(whole(pixels, camera)[0]) < 1e5


def test_photon_counting_in_the_dark_has_no_dead_pixels(record):
    counting = {"gain": 1, "offset": 0, "read_variance": 0}
    camera = calibrate(record((40, 64, 64), camera=counting, background=0, density=0.002))
    assert camera.bad_pixels is None
