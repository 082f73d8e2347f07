import numpy as np
import pytest

from napari_simpa.errors import SimpaError
from napari_simpa.io.movie import as_movie
from napari_simpa.priors import window
from napari_simpa.run import measure
from napari_simpa.settings import Settings
from napari_simpa.settings.window import WindowSettings
from napari_simpa.simulate import thesis

CIRCLES = thesis.circle_within_circle(50)[0]


def measured(stack=CIRCLES, **typed):
    return measure(as_movie(stack), Settings(model="window", window=WindowSettings(**typed)))


@pytest.mark.parametrize("d", [0.15, 0.3])
def test_the_simulators_parameters_are_elicited(d):
    priors = measured(thesis.circle_within_circle(50, thesis.Imaging(d=d))[0]).measured.window
    assert priors.spots.shape == "simpa"
    assert priors.spots.slope * (1 - priors.d) == pytest.approx(0.4, abs=0.04)
    assert (priors.intensity, priors.d, priors.noise_sd) == pytest.approx((8, d, 0.316), rel=0.05)


def test_a_cameras_offset_becomes_the_baseline():
    priors = measured(100 * CIRCLES + 2000).measured.window
    assert (priors.baseline, priors.intensity) == pytest.approx((2000, 800), abs=20)


def test_the_thesis_quantiles_give_about_its_intensity():
    priors = measured(background_quantile=0.98, single_quantile=0.99, baseline=0).measured.window
    assert priors.intensity == pytest.approx(7.1, abs=0.4)


def test_dragging_a_cut_moves_it_there():
    shown = window.histogram(measured())
    assert shown.cuts[0] < 8 < shown.cuts[1]
    moved = window.histogram(measured(background_quantile=shown.quantile_at(6.0)))
    assert moved.cuts == pytest.approx([6.0, shown.cuts[1]], abs=0.05)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ({"background_quantile": 0.99, "single_quantile": 0.9}, "must be under"),
        ({"background_quantile": 0.1, "single_quantile": 0.2}, "no brighter"),
        ({"baseline": 3.0}, "above the baseline"),
    ],
)
def test_impossible_priors_are_refused(typed, cause):
    with pytest.raises(SimpaError, match=cause):
        measured(**typed)


def test_curves_are_densities_that_follow_what_is_typed():
    typed = WindowSettings(switching=True, sample_d=True, intensity=20, on_to_on=90, on_to_off=10)
    curves = {c.name: c for c in window.curves(measured().model_copy(update={"window": typed}))}
    assert len(curves) == 8
    for curve in curves.values():
        assert np.trapezoid(curve.density, curve.x) == pytest.approx(1, abs=0.01)
        assert {key.removeprefix("window.") for key in curve.setting_keys} <= set(dict(typed))
    for name, mean in {"intensity": 20, "stay_on": 0.9}.items():
        x, density = curves[name].x, curves[name].density
        assert np.average(x, weights=density) == pytest.approx(mean, rel=0.01)
