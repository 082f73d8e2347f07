"""A tick box for a special view of the layers, such as the preview."""

from collections.abc import Callable, Iterable
from typing import Any

from napari.layers import Layer
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QCheckBox

from napari_simpa.gui.panel import Panel


class ViewSwitch(QCheckBox):
    """Calls `begin` when ticked, and is unticked if that fails.

    The view ends when another begins, and with the movie or the run. What it hid then comes back.
    """

    ended = Signal()

    def __init__(self, panel: Panel, label: str, tooltip: str, begin: Callable[[], Any]) -> None:
        super().__init__(label)
        self.setToolTip(tooltip)
        self._panel, self._begin = panel, begin
        self._hidden: list[Layer] = []
        self.toggled.connect(self._follow)
        panel.session.view_claimed.connect(self._give_way)

    def hide_layers(self, layers: Iterable[Layer]) -> None:
        for layer in layers:
            if layer.visible:
                layer.visible = False
                self._hidden.append(layer)

    def end(self) -> None:
        self.setChecked(False)

    def _give_way(self, claimant: object) -> None:
        if claimant is not self:
            self.end()

    def _follow(self, ticked: bool) -> None:
        if ticked:
            self._panel.session.view_claimed.emit(self)
            if not self._panel.attempt(self._begin):
                self.end()
        else:
            while self._hidden:
                self._hidden.pop().visible = True
            self.ended.emit()
