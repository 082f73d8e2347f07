import threading

import numpy as np
import pandas as pd
import pytest

from napari_simpa import Settings, open_movie
from napari_simpa.analysis.drift import Drift
from napari_simpa.io.movie import as_movie
from napari_simpa.progress import Cancelled
from napari_simpa.report.convergence import check_convergence, judge_chains
from napari_simpa.report.sensitivity import Variant, check_sensitivity, judge_variants
from napari_simpa.report.trials import Trial, choose_patch
from napari_simpa.report.truth import compare_with_truth
from napari_simpa.run import measure
from napari_simpa.settings.file import update
from napari_simpa.simulate.blinking import Scene, simulate
from napari_simpa.simulate.thesis import circle_within_circle


def table(moved, by_px):
    """100 rows, of which the first few are moved."""
    return pd.DataFrame({"frame": range(100), "x_px": by_px * (np.arange(100) < moved), "y_px": 0})


@pytest.fixture
def patch(circles):
    movie = open_movie(circles.movie_path)
    return lambda changes: choose_patch(movie, update(circles.settings, changes))


@pytest.mark.parametrize(
    ("moved", "apart", "title", "advice"),
    [
        (0, 0, "✓ The chains agree", "Nothing needs changing"),
        (0, 1, "✓ The chains agree", "only if you need the parameters"),
        (10, 0, "The chains mostly agree", "Raise the effort before"),
        (30, 0, "⚠ The chains disagree", "Raise the effort."),
    ],
)
def test_each_verdict(circles, moved, apart, title, advice):
    rng, chains = np.random.default_rng(0), []
    for chain in range(4):
        rows = table(moved, chain)
        chains.append(
            Trial(
                circles.settings,
                circles.plan.job,
                rows,
                {"intensity": rng.normal(chain * apart, 1, 300)},
            )
        )
    verdict, intensity = judge_chains(chains)
    assert verdict.heading == title
    assert advice in verdict.text
    assert intensity.good == (not apart)
    assert [series.name for series in intensity.charts[0].series] == ["posterior", "prior"]


def test_chains_agree_on_an_easy_movie_and_repeat(patch):
    verdict, *parameters = check_convergence(patch({}))
    assert verdict.good
    assert float(parameters[0].text.split()[0]) == pytest.approx(8, abs=0.3)
    traces = [series.y for series in parameters[0].charts[1].series]
    assert len(np.unique(traces, axis=0)) == 4
    again = check_convergence(patch({"workers": 1}))
    assert list(map(str, again)) == list(map(str, [verdict, *parameters]))


def test_short_chains_disagree_in_a_crowd():
    crowd = as_movie(simulate(Scene(shape=(60, 24, 24), density=6))[0])
    settings = measure(crowd, update(Settings(), {"emitter.sweeps": 10}))
    verdict = check_convergence(choose_patch(crowd, settings))[0]
    assert verdict.good is False
    assert "Raise the iterations" in verdict.text
    fast = update(settings, {"effort": "fast", "emitter.sweeps": None})
    assert "does not sample" in check_convergence(choose_patch(crowd, fast))[0].text
    tried = [finding.title for finding in check_sensitivity(choose_patch(crowd, settings))[1:]]
    assert tried == ["Brightness", "Density", "Blink length", "Spot width"]


@pytest.mark.parametrize("check", [check_convergence, check_sensitivity])
def test_an_empty_patch_gives_no_verdict(patch, check):
    middle = {"roi": {"x_px": 16, "y_px": 16, "width_px": 8, "height_px": 8}}
    verdict = check(patch(middle))[0]
    assert (verdict.good, "only 0 localisations" in verdict.text) == (None, True)


def test_the_data_overrule_a_vague_prior_and_not_a_dogmatic_one(patch):
    def shift(changes):
        intensity = check_sensitivity(patch(changes))[1]
        as_set, _, shifted = (np.average(s.x[1:], weights=s.y) for s in intensity.charts[0].series)
        return shifted - as_set

    assert shift({"window.intensity_sd": 0.5}) == pytest.approx(0, abs=0.05)
    assert shift({"window.intensity_sd": 1e-4}) == pytest.approx(2e-4, abs=1e-4)


def test_the_switching_priors_are_tried_too(patch):
    brief = {"window.switching": True, "window.iterations": 20}
    assert check_sensitivity(patch(brief))[-1].title == "Switching"


@pytest.mark.parametrize(
    ("by_seed", "by_prior", "good"), [(0, 2, True), (0, 9, False), (9, 12, True), (30, 30, None)]
)
def test_a_prior_matters_if_it_changes_more_than_a_seed(circles, by_seed, by_prior, good):
    base, again, varied = (
        Trial(circles.settings, circles.plan.job, table(moved, 1), {})
        for moved in (0, by_seed, by_prior)
    )
    verdict, prior = judge_variants(base, again, [(Variant("Noise", "wider", "", {}), varied)])
    assert verdict.good is prior.good is good
    assert ("Noise" in verdict.text) == (good is False)


def test_the_patch_is_the_crowded_part_of_the_region():
    wide = as_movie(np.tile(circle_within_circle(30)[0], (1, 3, 5)))
    region = {"x_px": 20, "y_px": 10, "width_px": 170, "height_px": 100}
    settings = update(Settings(model="window"), {"roi": region})
    rows = pd.DataFrame(
        {"frame": [29, 29, 29, 0, 0, 0], "x_px": [185, 186, 30, 30, 30, 30], "y_px": 60}
    )
    _, patch = choose_patch(wide, settings, 28, rows)
    assert (patch.frames.start, patch.frames.stop) == (14, 30)
    assert (patch.roi.x_px, patch.roi.width_px) == (190 - 48, 48)
    assert patch.roi.y_px < 60 < patch.roi.y_px + 48


def test_cancelling_leaves_nothing_behind(patch, tmp_path, monkeypatch):
    def cancel(fraction):
        if list(scratch.iterdir()):
            raise Cancelled

    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    before = set(threading.enumerate())
    with pytest.raises(Cancelled):
        check_sensitivity(patch({}), cancel)
    for thread in set(threading.enumerate()) - before:
        thread.join(60)
        assert not thread.is_alive()
    assert not list(scratch.iterdir())


def test_hits_misses_and_false_points(circles, tmp_path):
    found = circles.localizations[["frame", "x_px", "y_px"]]
    extra = pd.DataFrame({"frame": [3, 99], "x_px": 20, "y_px": 20})  # the last was not analysed
    lonely = found.query("x_px > 30")
    pd.concat([found.drop(lonely.index), extra]).to_csv(tmp_path / "made.csv", index=False)
    circles.set_drift(Drift(*np.full((3, 20), 5.0)))
    (finding,), marks = compare_with_truth(circles, tmp_path / "made.csv")
    counts = {"hit": len(found) - len(lonely), "false": len(lonely), "miss": 1}
    assert marks["outcome"].value_counts().to_dict() == counts
    assert marks.query("outcome == 'miss'")["frame"].item() == 3
    assert len(finding.charts) == 2
