import shutil
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image

from napari_simpa import Settings, localize
from napari_simpa.analysis.drift import Drift
from napari_simpa.io.table import Table
from napari_simpa.io.tables import write_table
from napari_simpa.report.page import write_report
from napari_simpa.report.quality import assess
from napari_simpa.run import open_results
from napari_simpa.settings.filters import FilterSettings


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_a_window_report_is_whole_and_self_contained(circles, simpa, tmp_path):
    path, truth = tmp_path / "report.html", tmp_path / "truth.csv"
    assert (
        simpa("report", circles.path, "-o", path, "--sensitivity", "--truth", truth).exit_code == 0
    )
    page = Page(path)
    for words in (
        "circles & co.tif",
        "chains agree",
        "Another seed",
        "Jaccard",
        "Kiagias",
        "Vehtari",
    ):
        assert words in page.text
    assert "Green PJ" not in page.text
    assert str(tmp_path) not in page.text
    assert len(page.links) > 10
    assert all(link.startswith("data:image/") for link in page.links)


def test_an_emitter_report(movie_path, tmp_path):
    run = localize(movie_path, Settings(effort="fast"))
    run.set_drift(Drift(*np.linspace((0, 0, 0.01), (1, 0, 0.01), run.shape[0]).T))
    write_report(run, tmp_path / "report.html")
    text = Page(tmp_path / "report.html").text
    for words in ("ADU/e-", "Typical spot", "without sampling", "Newton", "unknown"):
        assert words in text
    assert "corrected. Drift blurs" in text
    assert "Green PJ" not in text and "Vehtari" not in text


def test_user_text_stays_text(tmp_path):
    markup = "<script>{{ 7*7 }} [frc] $\\bad$</script>"
    rows = pd.DataFrame({"frame": [0, 1], "x_px": [1.0, 2], "y_px": [1.0, 2], markup: [1, 2]})
    write_table(Table(rows, (2, 8, 8)), tmp_path / "é&amp;.parquet")
    results = open_results(tmp_path / "é&amp;.parquet")
    results.set_filters(FilterSettings(ranges={markup: {"low": 0}}))
    write_report(results, tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    assert "script" not in page.tags
    assert markup in page.text and "é&amp;.parquet" in page.text
    assert "Nieuwenhuizen" not in page.text


@pytest.mark.parametrize("replaced", [False, True])
def test_diagnostics_need_the_very_movie(circles, tmp_path, replaced):
    movie = circles.movie_path
    shutil.move(movie, tmp_path / "elsewhere.tif")
    if replaced:
        tifffile.imwrite(movie, tifffile.imread(tmp_path / "elsewhere.tif")[::-1])
    circles.set_filters(FilterSettings(ranges={"frame": {"low": 99}}))
    write_report(circles, tmp_path / "report.html")
    text = Page(tmp_path / "report.html").text
    assert "movie was not found" in text and "There are none" in text


@pytest.mark.parametrize(("stated_px", "good"), [(0.1, True), (0.05, False), (0.2, None)])
def test_quality_says_whether_the_stated_uncertainty_is_true(tmp_path, stated_px, good):
    rng = np.random.default_rng(0)
    positions = rng.uniform(1, 30, (800, 2)).repeat(2, axis=0) + rng.normal(0, 0.1, (1600, 2))
    rows = pd.DataFrame(positions, columns=["x_px", "y_px"])
    rows = rows.assign(frame=rows.index, uncertainty_px=stated_px)
    write_table(Table(rows, (1600, 32, 32), 100), tmp_path / "table.parquet")
    _, precision, count, sub_pixel = assess(open_results(tmp_path / "table.parquet"))
    assert float(precision.text.split()[0]) == pytest.approx(10, rel=0.1)
    assert (precision.good, sub_pixel.good) == (good, True)
    assert count.text == "1,600 in 1,600 frames, 1 a frame."


def test_render_writes_the_image_and_leaves_the_run_alone(circles, simpa, tmp_path):
    words = "--method", "histogram", "--image-pixel", 50, "--set", "filters.ranges.frame.high=4"
    assert simpa("render", circles.path, "-o", tmp_path / "a.ome.tif", *words).exit_code == 0
    with tifffile.TiffFile(tmp_path / "a.ome.tif") as file:
        image, description = file.asarray(), file.ome_metadata
    assert image.shape == (80, 80) and 'PhysicalSizeX="0.05"' in description
    assert image.sum() == len(circles.localizations.query("frame <= 4"))
    assert open_results(circles.path).settings == circles.settings
    assert (
        simpa("render", circles.path, "-o", tmp_path / "a.png", "--colour-by-time").exit_code == 0
    )
    red, _, blue = np.asarray(Image.open(tmp_path / "a.png"), int).T
    assert (red - blue).max() > 50 and (blue - red).max() > 50


@pytest.mark.parametrize(
    ("command", "name", "words", "cause"),
    [
        ("render", "a.jpg", [], "must end in"),
        ("render", "truth.csv", [], "already exists"),
        ("render", "a.png", ["--method", "best"], "histogram"),
        ("render", "a.png", ["--image-pixel", 0.1], "too large"),
        ("render", "a.png", ["--set", "filters.ranges.photons.low=1"], "Cannot filter by"),
        ("report", "a.pdf", [], "must end in .html"),
        ("report", "a.html", ["--truth", "absent.csv"], "absent.csv"),
    ],
)
def test_bad_requests_get_one_sentence(circles, simpa, tmp_path, command, name, words, cause):
    before = set(tmp_path.iterdir())
    result = simpa(command, circles.path, "-o", tmp_path / name, *words)
    assert (result.exit_code, cause in result.stderr) == (1, True)
    assert set(tmp_path.iterdir()) == before
