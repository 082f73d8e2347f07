import napari
from napari.settings import get_settings

from napari_simpa.gui import preference
from napari_simpa.gui.session import Session


def test_simpa_gui_opens_the_movie_and_gives_preferences_back(simpa, viewer, tiff, monkeypatch):
    seen = []
    get_settings().plugins.extension2reader = {"*.tif": "napari"}
    monkeypatch.setattr(napari, "Viewer", lambda title: viewer)
    monkeypatch.setattr(napari, "run", lambda: seen.append(preference.is_preferred()))
    assert simpa("gui", tiff).exit_code == 0
    assert seen == [True] and Session.of(viewer).movie.path == tiff
    assert "Workbench (SiMPa)" in viewer.window.dock_widgets
    assert get_settings().plugins.extension2reader == {"*.tif": "napari"}


def test_simpa_gui_names_a_missing_file(simpa, tmp_path):
    result = simpa("gui", tmp_path / "absent.tif")
    assert result.exit_code == 1 and "does not exist" in result.stderr
