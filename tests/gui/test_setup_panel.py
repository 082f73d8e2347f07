import shlex

import numpy as np
import pandas as pd
import tifffile
from qtpy.QtWidgets import QApplication

from napari_simpa import open_run
from napari_simpa.gui import folders, preference
from napari_simpa.gui.setup_panel import SetupPanel
from napari_simpa.settings import Region


def test_a_drawn_region_is_what_runs(workbench, viewer, session, tiff, drop, click, wait, finish):
    drop(tiff)
    session.change({"model": "window", "effort": "fast"})
    setup = workbench.go_to("Setup")
    click(setup.draw)
    viewer.layers["Region"].add_rectangles(np.array([[3.4, 9.7], [19.6, 99]]))
    wait(lambda: session.settings.roi)
    assert session.settings.roi == Region(x_px=10, y_px=4, width_px=22, height_px=16)
    rows = finish().localizations
    assert len(rows) and rows.x_px.min() > 8.5 and rows.y_px.between(2.5, 20.5).all()
    viewer.layers.remove("Region")
    assert session.settings.roi is None


def test_settings_are_saved_loaded_and_never_overwritten(dock, viewer, session, blinks, tmp_path):
    viewer.add_image(blinks[0])
    setup, path = dock(SetupPanel), tmp_path / "mine.toml"
    session.change({"effort": "fast", "roi": Region(x_px=1, y_px=2, width_px=8, height_px=9)})
    chosen = session.settings
    setup.save(path)
    session.change({"effort": "thorough", "roi": None})
    assert "Region" not in viewer.layers
    setup.attempt(lambda: setup.save(path))
    assert "already exists" in setup.message.text()
    setup.load(path)
    assert session.settings == chosen and len(viewer.layers["Region"].data) == 1


def test_the_copied_command_repeats_the_run(workbench, session, tiff, drop, finish, wait, simpa):
    drop(tiff)
    session.change({"model": "window", "effort": "fast", "frames.stop": 8, "seed": 3})
    run = finish()
    wait(lambda: not workbench.bar.runner.planning.busy)
    workbench.go_to("Setup").copy_command()
    words = shlex.split(QApplication.clipboard().text(), posix=tiff.anchor == "/")
    assert simpa(*words[1:]).exit_code == 0
    repeated = open_run(words[words.index("-o") + 1])
    assert repeated.path != run.path
    pd.testing.assert_frame_equal(repeated.localizations, run.localizations)


def test_channel_and_position_are_chosen_by_name(
    workbench, session, blinks, tmp_path, drop, settle
):
    stack = blinks[0].reshape(2, 10, 2, 28, 32)
    with tifffile.TiffWriter(path := tmp_path / "wells.ome.tif") as file:
        for name, pixels in zip(("A1", "B2"), stack, strict=True):
            about = {"axes": "TCYX", "Name": name, "Channel": {"Name": ["GFP", "Cy5"]}}
            file.write(pixels, metadata=about)
    drop(path)
    assert (session.settings.channel, session.settings.position) == ("GFP", "A1")
    setup = workbench.go_to("Setup")
    for axis, name in (("channel", "Cy5"), ("position", "B2")):
        setup.views[axis].setCurrentText(name)
        setup.views[axis].activated.emit(1)
        settle(setup)
    assert (session.settings.channel, session.settings.position) == ("Cy5", "B2")
    np.testing.assert_array_equal(session.movie[:], stack[1, :, 1])


def test_runs_avoid_a_read_only_folder(workbench, tiff, tmp_path, drop, wait, monkeypatch):
    monkeypatch.setattr(folders, "_writable", lambda _: False)
    drop(tiff)
    setup = workbench.go_to("Setup")
    wait(lambda: setup.folder_text.toolTip() == str(tmp_path / "data" / "runs" / "movie-run"))
    setup.runner.save_in(tmp_path)
    wait(lambda: setup.folder_text.toolTip() == str(tmp_path / "movie-run"))


def test_one_click_prefers_our_reader(dock, session, tiff, click, drop):
    setup = dock(SetupPanel)
    assert not preference.is_preferred()
    click(setup.prefer)
    drop(tiff)
    assert session.movie_layer.source.reader_plugin == preference.PLUGIN
