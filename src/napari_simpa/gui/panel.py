"""What every panel is made of."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import napari
import numpy as np
from napari.utils.theme import get_theme
from qtpy.QtCore import Qt
from qtpy.QtGui import QShowEvent
from qtpy.QtWidgets import (
    QApplication,
    QHBoxLayout,
    QLabel,
    QProgressBar,
    QPushButton,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from napari_simpa.errors import SimpaError
from napari_simpa.gui.session import Session
from napari_simpa.gui.tasks import Task

Widget = TypeVar("Widget", bound=QWidget)
_CLICK_SLACK = 4  # screen pixels that the mouse may move


class Note(QLabel):
    """Wrapped plain text that can be copied, and takes no room while empty."""

    def __init__(self, text: str = "") -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setWordWrap(True)
        policy = self.sizePolicy()
        policy.setHorizontalPolicy(QSizePolicy.Policy.Ignored)  # a long path must not widen a dock
        self.setSizePolicy(policy)
        super().setText(text)
        if not text:
            self.hide()

    def setText(self, text: str | None) -> None:
        super().setText(text)
        self.setVisible(bool(text))


def row(*widgets: QWidget) -> QWidget:
    """Widgets side by side."""
    holder = QWidget()
    layout = QHBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for widget in widgets:
        layout.addWidget(widget)
    return holder


class Panel(QWidget):
    """A column of controls on the viewer's session, above a progress bar and a message."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__()
        self.session = Session.of(napari_viewer)
        self.viewer = self.session.viewer
        self.message = Note()
        self.progress = QProgressBar()
        self.progress.setTextVisible(False)
        self.progress.setFixedHeight(6)
        self.progress.hide()
        self._stale = True
        self._column = QVBoxLayout()
        outer = QVBoxLayout(self)
        outer.setContentsMargins(4, 4, 4, 4)
        outer.setSpacing(6)
        outer.addLayout(self._column)
        outer.addWidget(self.progress)
        outer.addWidget(self.message)
        outer.addStretch()
        self.task = self.new_task()
        self.session.movie_changed.connect(self._clear_message)

    def add(self, widget: Widget) -> Widget:
        self._column.addWidget(widget)
        return widget

    def button(self, label: str, tooltip: str, action: Callable[[], Any]) -> QPushButton:
        """A button to `add`, alone or in a `row`. A `SimpaError` from its action is shown."""
        button = QPushButton(label)
        button.setToolTip(tooltip)
        button.clicked.connect(lambda: self.attempt(action))
        return button

    def attempt(self, action: Callable[[], Any]) -> bool:
        """Whether the action succeeded. If not, the panel says why."""
        if editor := QApplication.focusWidget():
            editor.clearFocus()  # On macOS a click leaves the focus, and the typed value, pending.
        self.say("")
        try:
            action()
        except (SimpaError, OSError) as error:
            self.complain(str(error))
            return False
        return True

    def new_task(self) -> Task:
        """A task whose progress and errors this panel shows."""
        task = Task(self)
        task.busy_changed.connect(self._show_busy)
        task.progressed.connect(self._show_progress)
        task.failed.connect(self.complain)
        self.session.movie_changed.connect(task.cancel)
        self.session.closing.connect(task.close)
        return task

    def say(self, text: str) -> None:
        self.message.setStyleSheet("")
        self.message.setText(text)

    def complain(self, text: str) -> None:
        colour = get_theme(self.viewer.theme).error.as_hex()
        self.message.setStyleSheet(f"border-left: 3px solid {colour}; padding: 4px;")
        self.message.setText(text)

    def watch(self, *signals: Any) -> None:
        """Call `refresh` after any of these signals: at once if visible, else when next shown."""
        for signal in signals:
            signal.connect(self._outdate)

    def refresh(self) -> None:
        """Bring the panel up to date with the session."""

    def dismiss(self) -> None:
        """Undo what must not outlast the panel, whose dock is being closed."""
        if self._on_press in self.viewer.mouse_drag_callbacks:
            self.viewer.mouse_drag_callbacks.remove(self._on_press)

    def follow_clicks(self, action: Callable[[float, float], Any]) -> None:
        """Call `action(y_px, x_px)` after each click on the canvas that is not a drag."""
        self._on_clicked = action
        self.viewer.mouse_drag_callbacks.append(self._on_press)

    def showEvent(self, event: QShowEvent | None) -> None:
        super().showEvent(event)
        if self._stale:
            self._outdate()

    def _clear_message(self) -> None:
        self.say("")

    def _on_press(self, _viewer: Any, event: Any) -> Iterator[None]:
        pressed = np.array(event.pos)
        yield
        while event.type == "mouse_move":
            yield
        if np.abs(event.pos - pressed).max() < _CLICK_SLACK:
            self._on_clicked(*self.session.layers.to_pixels(event.position))

    def _outdate(self, *_: Any) -> None:
        self._stale = not self.isVisible()
        if not self._stale:
            self.refresh()

    def _show_busy(self, busy: bool) -> None:
        accent = get_theme(self.viewer.theme).current.as_hex()
        self.progress.setStyleSheet(f"QProgressBar::chunk {{ background: {accent} }}")
        self._show_progress(0)
        self.progress.setVisible(busy)

    def _show_progress(self, fraction: float) -> None:
        """In few steps and never animated: with software OpenGL, a repaint redraws the window."""
        self.progress.setValue(max(round(100 * fraction), 3))
