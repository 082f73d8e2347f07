import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from napari_simpa.camera import study_camera
from napari_simpa.camera.bleaching import fit_bleaching
from napari_simpa.camera.bleaching.em import Series, State, climb
from napari_simpa.camera.bleaching.start import least_squares_decays
from napari_simpa.errors import SimpaError
from napari_simpa.io.movie import Movie
from napari_simpa.settings.camera import CameraSettings
from napari_simpa.simulate.bleaching import simulate_bleaching

SMOOTH = {"gain": 2, "offset": 100, "read_variance": 25, "photons": (5, 200), "rates": (2e-3, 0.03)}


@given(
    mean=st.floats(0.01, 5000),
    gain=st.floats(0.3, 50),
    variance=st.floats(0.5, 2000),
    surprise=st.floats(-5, 5),
)
def test_e_step_matches_the_full_sum(mean, gain, variance, surprise):
    count = np.float32(gain * mean + surprise * (gain**2 * mean + variance) ** 0.5)
    series = Series(np.array([[count]]), 0)
    state = State(series, np.array([[gain * mean, 0]]), np.array([gain, 0, variance]))
    q = np.arange(8000)
    terms = stats.poisson.logpmf(q, mean) + stats.norm.logpdf(count, gain * q, variance**0.5)
    assert state.log_likelihood == pytest.approx(special.logsumexp(terms), abs=1e-4)
    assert state.sums[0, 1] == pytest.approx(special.softmax(terms) @ q, abs=1e-3)


@pytest.mark.parametrize("camera", [{}, SMOOTH], ids=["comb", "smooth"])
def test_em_never_lowers_the_likelihood_and_newton_is_faster(camera):
    counts = simulate_bleaching((60, 8, 8), **camera)[0].reshape(60, -1).T.copy()
    series = Series(counts, 0.25)
    noise = np.array([camera.get("gain", 30) * 1.2, camera.get("offset", 10) - 8, 200])
    states = [State(series, least_squares_decays(series, noise[1]), noise)]
    for _ in range(30):
        states.append(states[-1].em_step())
    plain = [state.log_likelihood for state in states]
    fast = [state.log_likelihood for state in (states[0], *climb(states[0], 30))]
    assert (np.diff(plain) > -1e-6).all()
    assert (np.diff(fast) > -1e-6).all()
    assert plain[0] + 10 < plain[-1] < fast[-1] + 1


def test_poster_setting_is_recognised_and_recovered():
    series, u, k = simulate_bleaching(seed=11)
    study = study_camera(series)
    camera, fit = study.camera, study.bleaching
    assert study.method == "bleaching"
    assert set(camera.sources.values()) == {"measured"}
    assert not camera.notes
    found = np.array([camera.gain, camera.offset, camera.read_variance])
    errors = np.array([camera.errors[name] for name in ("gain", "offset", "read_variance")])
    assert (np.abs(found - [30, 10, 100]) < 4 * errors).all()
    assert (errors < [0.02, 0.2, 0.5]).all()
    assert np.std(fit.u - u) < 0.8
    assert np.std(fit.k - k) < 1e-3


def test_errors_cover_the_truth_when_single_photons_do_not_show():
    series = (simulate_bleaching((80, 20, 20), **SMOOTH, seed=seed)[0] for seed in range(10))
    fits = [fit_bleaching(Movie(each)) for each in series]
    scores = [(fit.noise - [2, 100, 25]) / fit.errors for fit in fits]
    assert 0.6 < np.sqrt(np.mean(np.square(scores))) < 1.5


def test_a_short_dim_series_gives_the_gain():
    """The likelihood's own maximum lies 15 % lower."""
    dim = SMOOTH | {"photons": (1, 10), "rates": (0.01, 0.1)}
    series = (simulate_bleaching((24, 48, 48), **dim, seed=seed)[0] for seed in range(6))
    fits = [fit_bleaching(Movie(each)) for each in series]
    assert np.mean([fit.noise[0] for fit in fits]) == pytest.approx(2, rel=0.05)
    scores = [(fit.noise - [2, 100, 25]) / fit.errors for fit in fits]
    assert 0.5 < np.sqrt(np.mean(np.square(scores))) < 1.5


def test_a_series_too_dim_for_the_blinking_method_is_recognised():
    series = simulate_bleaching((20, 64, 64), **SMOOTH | {"photons": (1, 10)})[0]
    assert study_camera(series, method="blinking").camera.sources["gain"] == "assumed"
    assert study_camera(series).camera.gain == pytest.approx(2, rel=0.15)


@pytest.mark.parametrize("seed", range(3))
def test_a_sinking_baseline_gives_no_gain(seed):
    dark = np.random.default_rng(seed).normal(100, 3, (40, 32, 32))
    study = study_camera(dark - np.linspace(0, 3, 40)[:, None, None])
    assert (study.method, study.camera.sources["gain"]) == ("blinking", "assumed")


def test_counts_in_the_thousands_with_bad_pixels():
    series = simulate_bleaching((100, 32, 32), 0.5, 100, 100, (1000, 5000))[0].round()
    series[:, 3, 3], series[5, 4, 4] = 0, np.nan
    study = study_camera(series, method="bleaching")
    assert study.camera.gain == pytest.approx(0.5, rel=0.03)
    assert np.argwhere(np.isnan(study.bleaching.u)).tolist() == [[3, 3], [4, 4]]


def test_a_wrong_typed_offset_is_pointed_out():
    series = simulate_bleaching((80, 32, 32), **SMOOTH)[0]
    camera = study_camera(series, CameraSettings(offset=50), "bleaching").camera
    assert camera.offset == pytest.approx(100, abs=1)
    assert any("offset of 50" in note for note in camera.notes)


def test_blinking_is_not_taken_for_bleaching(record):
    fading = record((100, 24, 24), extra=np.linspace(80, 0, 100)[:, None, None], density=0.01)
    assert study_camera(fading).bleaching is None
    forced = study_camera(fading, method="bleaching")
    assert forced.method == "blinking"
    assert forced.camera.slope == pytest.approx(2, rel=0.2)
    assert any("single decays" in note for note in forced.camera.notes)


def test_short_series_is_refused():
    with pytest.raises(SimpaError, match="too short"):
        study_camera(simulate_bleaching((8, 32, 32))[0], method="bleaching")
