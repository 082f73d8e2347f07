import numpy as np
import pandas as pd
import pytest
import tifffile

from napari_simpa.gui.reconstruction import ReconstructionPanel
from napari_simpa.gui.reconstruction_filters import REGIONS, FiltersPanel
from napari_simpa.gui.reconstruction_layer import ReconstructionLayer
from napari_simpa.gui.reconstruction_profile import LINE, ProfilePanel
from napari_simpa.io.table import Table
from napari_simpa.io.tables import write_table
from napari_simpa.run import open_results, run
from napari_simpa.settings import Settings
from napari_simpa.settings.file import update
from napari_simpa.simulate.thesis import circle_within_circle

N = 1000


@pytest.fixture
def results(tmp_path, session, settle):
    """A vertical filament at x = 20, and one lone, sharp localisation at (40.25, 10.5)."""
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {
            "frame": np.arange(N),
            "x_px": rng.normal(20, 0.2, N),
            "y_px": np.linspace(5, 25, N),
            "uncertainty_px": np.linspace(0.1, 0.2, N),
        }
    )
    rows.loc[0, ["x_px", "y_px", "uncertainty_px"]] = 40.25, 10.5, 0.02
    write_table(Table(rows, (N, 32, 256), 100), tmp_path / "table.parquet")
    session.set_run(open_results(tmp_path / "table.parquet"))
    settle()
    return session.run


@pytest.fixture
def image(session):
    return ReconstructionLayer.of(session)


def drawn(image):
    """The number of localisations in the layer."""
    coarsest = image.layer.data[-1]
    pixel_px = image.pyramid.pixel_px * image.layer.data[0].shape[0] / coarsest.shape[0]
    return pytest.approx(np.sum(coarsest) * pixel_px**2, abs=0.1)


def test_the_layer_follows_the_results_and_the_settings(session, image, results, settle):
    settle(image)
    assert ReconstructionLayer.of(session) is image
    assert drawn(image) == N
    session.change({"filters.ranges.frame.high": 99, "render.colour_by_time": True})
    settle(image)
    assert image.layer.rgb
    assert drawn(image) == 100
    session.viewer.layers.remove(image.layer)
    session.change({"render.method": "posterior"})
    settle(image)
    assert drawn(image) == 100
    session.set_run(None)
    assert image.layer is None


def test_the_image_grows_while_a_run_streams(session, image, tmp_path, settle):
    movie = np.tile(circle_within_circle(100)[0], (3, 1, 1))
    settings = update(Settings(model="window", workers=1), {"window.iterations": 400})
    totals = []
    for progress in run(movie, settings, tmp_path / "run"):
        if progress.stored:
            session.reload() if session.run else session.set_run(progress.run)
            settle(image)
            totals.append(len(session.localizations))
            assert drawn(image) == totals[-1]
    assert totals[0] < totals[-1]


def test_zooming_in_draws_a_sharp_spot_in_the_right_place(viewer, image, results, settle, qtbot):
    settle(image)
    layer = image.layer
    layer.contrast_limits = 0, layer.contrast_limits[1] / 2
    viewer.window.show()
    where = 100 * np.array([10.5, 40.25])
    viewer.scene.camera.center, viewer.scene.camera.zoom = tuple(where), 10

    def peak():
        viewer.screenshot(flash=False)
        return layer.get_value(where, world=True)[1]

    qtbot.waitUntil(
        lambda: peak() == pytest.approx(1 / (2 * np.pi * 0.02**2), rel=0.05), timeout=60_000
    )
    qtbot.waitUntil(lambda: layer.contrast_limits[1] == pytest.approx(peak() / 2, rel=0.15))


def test_saving(dock, results, settle, tmp_path, type_into):
    panel = dock(ReconstructionPanel)
    type_into(panel.form.editors["render.pixel_nm"], "25")
    settle(panel.image)
    for _ in range(2):
        panel.save(tmp_path / "image.ome.tif")
        settle(panel)
    assert "already exists" in panel.message.text()
    saved = tifffile.imread(tmp_path / "image.ome.tif")
    assert (saved.shape, round(saved.sum())) == ((128, 1024), N)


def test_filters_are_set_in_nanometres_and_undone(dock, session, results, settle, type_into):
    panel = dock(FiltersPanel)
    settle(panel)
    assert panel.column.currentText() == "Position uncertainty (nm)"
    type_into(panel.limits.editors["high"], "15")
    settle(panel)
    assert panel.count.text() == "Keeping 500 of 1,000 localisations."
    panel.band.setRegion((12, 15))
    settle(panel)
    assert len(session.localizations) == 300
    panel.clear()
    settle(panel)
    assert len(session.localizations) == N


def test_a_drawn_region_filters(dock, session, results, settle):
    panel = dock(FiltersPanel)
    panel.draw_regions()
    layer = session.layers.get(REGIONS)
    layer.add_ellipses(np.array([[[10, 20], [2, 30]]]))  # centre and radii, as (y, x)
    settle(panel)
    assert len(session.localizations) == pytest.approx(200, abs=3)
    layer.selected_data = {0}
    layer.remove_selected()
    settle(panel)
    assert len(session.localizations) == N


def test_a_drawn_line_is_measured(dock, session, results, settle):
    panel = dock(ProfilePanel)
    assert not panel.plot.isVisible()
    panel.draw_line()
    session.layers.get(LINE).add_lines(np.array([[[15, 17], [15, 23]]]))
    settle(panel)
    assert panel.widths.text().startswith("Width (FWHM)")
    assert float(panel.widths.text().split()[2]) == pytest.approx(47, rel=0.2)
