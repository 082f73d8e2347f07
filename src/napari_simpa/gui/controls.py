"""A fold and a drop-down list that suit a narrow, scrolling panel."""

from collections.abc import Mapping
from typing import Any

from qtpy.QtCore import QSize
from qtpy.QtWidgets import QComboBox, QWidget
from superqt import QCollapsible

_TALL = 10_000


def fold(title: str, *widgets: QWidget) -> QCollapsible:
    """Widgets folded away under a title."""
    folded = _Fold(title)
    for widget in widgets:
        folded.content().layout().addWidget(widget)  # `addWidget` would limit their height.
    return folded


class _Fold(QCollapsible):
    """Its arrow follows napari's theme, and its height follows wrapped text."""

    def __init__(self, title: str) -> None:
        super().__init__(collapsedIcon=" ", expandedIcon=" ")
        self._title = title
        self.setDuration(0)
        button = self.toggleButton()
        button.setIconSize(QSize(0, 0))
        button.setToolTip("Click to show or hide.")
        button.setStyleSheet("QPushButton {text-align: left; background: none; font-weight: bold}")
        for holder in (self, self.content()):
            holder.layout().setContentsMargins(0, 0, 0, 0)
            holder.layout().setSpacing(2)
        self.toggled.connect(self._follow)
        self._follow(False)

    def _follow(self, shown: bool) -> None:
        self.setText(f"{'▾' if shown else '▸'} {self._title}")
        self.content().setMaximumHeight(_TALL if shown else 0)


class Choice(QComboBox):
    """A drop-down list that leaves the mouse wheel to the panel, and never widens it."""

    def __init__(self, options: Mapping[str, Any] | None = None) -> None:
        super().__init__()
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(6)
        self.offer(options or {})

    def offer(self, options: Mapping[str, Any]) -> None:
        self.clear()
        for label, value in options.items():
            self.addItem(label, value)

    def wheelEvent(self, event: Any) -> None:
        event.ignore()
