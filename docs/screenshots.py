"""Make docs/images from the simulated sample, by following the tutorial.

xvfb-run -a -s "-screen 0 1366x768x24" python docs/screenshots.py
"""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

os.environ["NAPARI_CONFIG"] = ""  # napari's defaults, whatever the user's own settings are

import napari
from PIL import Image
from qtpy.QtCore import QEventLoop, QTimer
from qtpy.QtWidgets import QWidget

from napari_simpa.gui.workbench import dock_workbench

IMAGES = Path(__file__).parent / "images"


def wait(busy: Callable[[], bool] = lambda: False) -> None:
    while True:
        loop = QEventLoop()
        QTimer.singleShot(1500, loop.quit)
        loop.exec()
        if not busy():
            return


def picture(widget: QWidget) -> Image.Image:
    wait()
    with tempfile.TemporaryDirectory() as folder:
        widget.grab().save(path := f"{folder}/grab.png")
        with Image.open(path) as image:
            return image.convert("RGB")


def save(name: str, *parts: Image.Image) -> None:
    """Side by side, in 256 colours."""
    sheet = Image.new("RGB", (sum(part.width for part in parts), parts[0].height))
    for number, part in enumerate(parts):
        sheet.paste(part, (number * part.width, 0))
    few = sheet.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=2, dither=Image.Dither.NONE)
    few.save(IMAGES / f"{name}.png", optimize=True)


def main(runs: Path) -> None:
    viewer = napari.Viewer(title="SiMPa")
    workbench = dock_workbench(viewer)
    window, session = workbench.window(), workbench.session
    window.setGeometry(0, 0, 1366, 740)
    viewer.open_sample("napari-simpa", "filaments")
    workbench.bar.runner.save_in(runs)
    workbench.bar.start.click()
    wait(lambda: session.running or session.task.busy)
    workbench.go_to("Thresholds")
    wait()
    session.fit_view()
    save("workbench", picture(window))

    preview = workbench.go_to("Priors").preview
    session.change({"roi": {"x_px": 32, "y_px": 0, "width_px": 24, "height_px": 56}})
    preview.live.click()
    wait(lambda: preview.task.busy)
    spot = preview.inspection.candidates.nlargest(1, "photons").iloc[0]
    preview.show_spot(spot.y_px, spot.x_px)
    save("preview", picture(window))
    preview.live.click()
    session.change({"roi": None})

    viewer.theme = "light"
    panels = []
    for name in ("Setup", "Camera", "Quality"):
        panel = workbench.go_to(name)
        wait(lambda panel=panel: panel.task.busy)
        panels.append(picture(workbench))
    save("panels", *panels)
    viewer.close()


if __name__ == "__main__":
    IMAGES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary) / "runs")
