"""The docks: the workbench, with every panel in the order of work, and three panels alone."""

from functools import partial
from pathlib import Path

import napari
from napari.utils.theme import get_theme
from qtpy.QtCore import QEvent, QSize, Qt, QTimer
from qtpy.QtWidgets import (
    QButtonGroup,
    QFrame,
    QGridLayout,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QStackedWidget,
    QVBoxLayout,
    QWidget,
)

from napari_simpa.gui.camera import CameraPanel
from napari_simpa.gui.diagnostics import DiagnosticsPanel
from napari_simpa.gui.panel import Panel
from napari_simpa.gui.priors_panel import PriorsPanel
from napari_simpa.gui.quality import QualityPanel
from napari_simpa.gui.reconstruction import ReconstructionPanel
from napari_simpa.gui.run_bar import RunBar
from napari_simpa.gui.session import Session
from napari_simpa.gui.setup_panel import SetupPanel
from napari_simpa.gui.thresholds_panel import ThresholdsPanel
from napari_simpa.gui.time_panel import TimePanel

STEPS: dict[str, tuple[type[Panel], str]] = {
    "Setup": (SetupPanel, "What to analyse, and with how much effort."),
    "Camera": (CameraPanel, "Gain, offset and noise, measured from the movie."),
    "Priors": (PriorsPanel, "What is expected of the molecules, and a live preview."),
    "Thresholds": (ThresholdsPanel, "Which candidates count as molecules."),
    "Image": (ReconstructionPanel, "The reconstruction: draw, filter, measure and save it."),
    "Time": (TimePanel, "Correct drift, and count molecules."),
    "Quality": (QualityPanel, "Resolution and precision, and the report."),
    "Diagnostics": (DiagnosticsPanel, "Whether the sampling and the priors can be trusted."),
}
# As the Plugins menu names it. `add_plugin_dock_widget` does not, and would dock a second one.
_TITLE = "Workbench (SiMPa)"
_WIDTH = 350
_TABS_IN_ROW = 4


class Dock(QWidget):
    """Some of the steps, one at a time, below the Run button if `with_run`."""

    def __init__(self, viewer: napari.Viewer, names: list[str], with_run: bool) -> None:
        super().__init__()
        self.session = Session.of(viewer)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        self.setMinimumWidth(_WIDTH)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(2, 0, 2, 0)
        layout.setSpacing(2)
        if with_run:
            self.bar = RunBar(viewer)
            layout.addWidget(self.bar)
        self.panels = {name: STEPS[name][0](viewer) for name in names}
        self._pages, self._tabs = QStackedWidget(), QButtonGroup(self)
        if len(names) > 1:
            layout.addLayout(self._tab_grid())
        layout.addWidget(self._pages, 1)
        for panel in self.panels.values():
            self._pages.addWidget(_scrolling(panel))

    def go_to(self, name: str) -> Panel:
        self._tabs.button(list(self.panels).index(name)).click()
        return self.panels[name]

    def sizeHint(self) -> QSize:
        return QSize(_WIDTH, 400)

    def changeEvent(self, event: QEvent | None) -> None:
        """napari only lets go of a closed dock's widget. Deleting it stops its work."""
        super().changeEvent(event)
        if event and event.type() == QEvent.Type.ParentChange and self.isWindow():
            QTimer.singleShot(0, partial(Dock._dismiss, self))  # The partial keeps it alive.

    def _dismiss(self) -> None:
        for panel in self.findChildren(Panel):
            panel.dismiss()
        self.deleteLater()

    def _tab_grid(self) -> QGridLayout:
        grid = QGridLayout()
        grid.setContentsMargins(4, 2, 4, 2)
        grid.setSpacing(0)
        for number, name in enumerate(self.panels):
            tab = QPushButton(name)
            tab.setToolTip(STEPS[name][1])
            tab.setCheckable(True)
            tab.setChecked(number == 0)
            self._tabs.addButton(tab, number)
            grid.addWidget(tab, *divmod(number, _TABS_IN_ROW))
        self._style_tabs()
        self.session.theme_changed.connect(self._style_tabs)
        self._tabs.idClicked.connect(self._pages.setCurrentIndex)
        self._tabs.idClicked.connect(self._stop_drawing)
        return grid

    def _stop_drawing(self) -> None:
        self.session.layers.stop_drawing()

    def _style_tabs(self) -> None:
        theme = get_theme(self.session.viewer.theme)
        line, accent = theme.foreground.as_hex(), theme.current.as_hex()
        for tab in self._tabs.buttons():
            tab.setStyleSheet(
                "QPushButton { background: transparent; border-radius: 0; padding: 4px 2px;"
                f"border-bottom: 3px solid {line} }}"
                f"QPushButton:hover, QPushButton:checked {{ background: {line} }}"
                f"QPushButton:checked {{ border-color: {accent} }}"
            )


class Workbench(Dock):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer, list(STEPS), with_run=True)


class RunDock(Dock):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer, ["Setup"], with_run=True)


class CameraDock(Dock):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer, ["Camera"], with_run=False)


class PriorsDock(Dock):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer, ["Priors"], with_run=False)


class ThresholdsDock(Dock):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer, ["Thresholds"], with_run=False)


def dock_workbench(viewer: napari.Viewer) -> Workbench:
    """The viewer's workbench, opened if need be."""
    if _TITLE not in viewer.window.dock_widgets:
        viewer.window.add_dock_widget(Workbench(viewer), name=_TITLE, area="right")
    return viewer.window.dock_widgets[_TITLE]


def open_results(path: str | Path) -> None:
    """Show a run's folder or a table in the current viewer."""
    dock_workbench(napari.current_viewer()).bar.open(Path(path))


def _scrolling(panel: Panel) -> QWidget:
    """The controls scroll, while the progress and the message stay in view below them."""
    area = QScrollArea()
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAsNeeded)
    area.setWidgetResizable(True)
    area.setWidget(panel)
    page = QWidget()
    column = QVBoxLayout(page)
    column.setContentsMargins(0, 0, 0, 0)
    for widget in (area, panel.progress, panel.message):
        column.addWidget(widget)
    return page
