from napari_simpa.gui import compiling
from napari_simpa.gui.compiling import start
from napari_simpa.progress import carry_on


def test_compiles_in_another_process_once(monkeypatch):
    monkeypatch.setattr(compiling, "start", start)
    stamp = compiling._stamp("window")
    monkeypatch.setattr(compiling, "_stamp", lambda model: stamp)
    start.cache_clear()
    assert compiling.under_way("window")
    compiling.wait("window", carry_on)
    assert start("window").returncode == 0
    start.cache_clear()
    assert start("window") is None


def test_a_run_waits_for_it_and_can_be_cancelled(
    workbench, session, tiff, drop, click, wait, monkeypatch
):
    monkeypatch.setattr(compiling, "under_way", lambda model: True)
    drop(tiff)
    click(workbench.bar.start)
    wait(lambda: "Compiling" in workbench.bar.status.text())
    click(workbench.bar.cancel)
    wait(lambda: not session.running)
    assert session.run is None
