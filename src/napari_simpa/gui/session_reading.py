"""Reading a session's results in the background, whenever they or the settings change."""

from qtpy.QtCore import QObject, Signal

from napari_simpa.analysis.selection import Selection
from napari_simpa.gui.tasks import Task
from napari_simpa.run import Results
from napari_simpa.settings import Settings

_ADJUSTMENTS = {
    "pixel_size_nm": "set_pixel_size",
    "thresholds": "set_thresholds",
    "filters": "set_filters",
}


class Reading(Task):
    """A reading is never cancelled for a newer one, or a streaming run would not show."""

    finished = Signal(object)

    def __init__(self, owner: QObject) -> None:
        super().__init__(owner)
        self._settings = Settings()
        self._waiting: Results | None = None
        self.busy_changed.connect(self._read_waiting)

    def request(self, results: Results | None, settings: Settings) -> None:
        """Give the results these thresholds, filters and pixel size, and select their rows."""
        self._waiting, self._settings = results, settings
        self._read_waiting()

    def follows(self, settings: Settings) -> bool:
        return not _changes(settings, self._settings)

    def _read_waiting(self) -> None:
        if self._waiting is not None and not self.busy:
            results, settings, self._waiting = self._waiting, self._settings, None
            self.start(lambda _: _read(results, settings), self.finished.emit)


def _changes(new: Settings, old: Settings) -> list[str]:
    return [name for name in _ADJUSTMENTS if getattr(new, name) != getattr(old, name)]


def _read(results: Results, settings: Settings) -> Selection:
    for name in _changes(settings, results.settings):
        getattr(results, _ADJUSTMENTS[name])(getattr(settings, name))
    return results.selection
