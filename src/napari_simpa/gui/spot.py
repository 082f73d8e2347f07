"""What the preview knows of the spot that was clicked."""

from typing import Any

import numpy as np
import pandas as pd
from qtpy.QtWidgets import QVBoxLayout, QWidget

from napari_simpa.blocks import Inspection
from napari_simpa.gui.panel import Note
from napari_simpa.gui.plots import Plot
from napari_simpa.gui.session import Session
from napari_simpa.report.findings import Length

CLOUD = "Posterior samples"
_RADIUS_PX = 1.5
_RED = "#ff3030"


class SpotView(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.note, self.cloud = Note(), Plot(session, height=130)
        self.cloud.setToolTip("Where the samples put the molecules, measured from the spot.")
        self.cloud.setAspectLocked()
        self.cloud.invertY()
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self.note)
        column.addWidget(self.cloud)
        self.hide()

    def describe(self, inspection: Inspection, y_px: float, x_px: float) -> None:
        length = Length.of(self._session.pixel_size_nm)
        points, reach = np.empty((0, 2)), length(_RADIUS_PX)
        if "score" in inspection.candidates:
            self.note.setText(_scores(_near(inspection.candidates, y_px, x_px), reach))
        elif inspection.n_samples < 2:
            self.note.setText("To see samples, draw a smaller region on the Setup tab.")
        else:
            samples = _near(inspection.samples, y_px, x_px)
            self.note.setText(_chances(samples, inspection.n_samples, reach))
            points = samples[["y_px", "x_px"]].to_numpy(float)
        style: dict[str, Any] = {"size": 0.05, "face_color": _RED, "border_color": _RED}
        self._session.layers.show(CLOUD, points, "points", of_run=False, **style)
        y, x = (points - (y_px, x_px)).T * length.per_px
        self.cloud.clear()
        self.cloud.label(f"x ({length.unit})", f"y ({length.unit})")
        self.cloud.dots(x, y, _RED)
        self.cloud.setVisible(len(points) > 0)
        self.show()

    def clear(self) -> None:
        self._session.layers.remove(CLOUD)
        self.hide()


def _near(rows: pd.DataFrame, y_px: float, x_px: float) -> pd.DataFrame:
    return rows[np.hypot(rows["y_px"] - y_px, rows["x_px"] - x_px) <= _RADIUS_PX]


def _chances(samples: pd.DataFrame, count: int, reach: str) -> str:
    molecules = np.bincount(samples["sample"], minlength=count).clip(max=3)
    shares = np.bincount(molecules, minlength=4) / count
    text = "Molecules within {} of this spot: none {:.0%}, one {:.0%}, two {:.0%}, more {:.0%}."
    return text.format(reach, *shares)


def _scores(candidates: pd.DataFrame, reach: str) -> str:
    """The window model samples pixels and windows, so it has no cloud of molecules."""
    if candidates.empty:
        return f"There is no candidate within {reach} of this spot."
    best = candidates.loc[candidates["score"].idxmax()]
    return (
        f"The best candidate here scores {best['score']:.2f}, where a sure one gets about 0.75. "
        f"Its chance of being two molecules is {best['double_event']:.0%}."
    )
