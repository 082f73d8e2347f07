"""Slow work, off the GUI thread."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from napari.qt.threading import thread_worker
from napari.utils.notifications import notification_manager
from qtpy.QtCore import QCoreApplication, QObject, QThreadPool, Signal

from napari_simpa.errors import SimpaError
from napari_simpa.progress import Cancelled, Checkpoint

Work = Callable[[Checkpoint], Any]
Done = Callable[[Any], Any]

# Tasks mostly wait on other threads or on the user, so they must not queue behind each other.
_POOL_THREADS = 32


class Task(QObject):
    """Does one piece of work at a time in a napari worker, and stops when its owner is deleted.

    Starting new work cancels the old, whose result is dropped. Signals arrive on the GUI thread.
    """

    busy_changed = Signal(bool)
    progressed = Signal(float)
    failed = Signal(str)
    _posted = Signal(object)

    def __init__(self, owner: QObject) -> None:
        super().__init__()
        self.busy = False
        self._closed = False
        self._next: tuple[Work, Done | None] | None = None
        self._cancelled = threading.Event()
        self._idle = threading.Event()
        self._idle.set()
        self._posted.connect(self._call)
        owner.destroyed.connect(self.close)
        QCoreApplication.instance().aboutToQuit.connect(self.close)

    @property
    def cancelled(self) -> bool:
        return self._cancelled.is_set()

    def start(self, work: Work, done: Done | None = None) -> None:
        """Call `work(checkpoint)` in a thread, then `done(result)` on the GUI thread."""
        if self._closed:
            return
        self.cancel()
        self._next = work, done
        if not self.busy:
            self.busy = True
            self.busy_changed.emit(True)
            self._advance()

    def cancel(self) -> None:
        self._next = None
        self._cancelled.set()

    def close(self) -> None:
        """Cancel for good, and wait until the thread has let go."""
        self._closed = True
        self.cancel()
        self._idle.wait()

    def post(self, function: Callable[..., Any], *arguments: Any) -> None:
        """From the work's thread, have a function called on the GUI thread."""
        self._posted.emit(partial(function, *arguments))

    def _call(self, function: Callable[[], Any]) -> None:
        if not self._closed:
            function()

    def _advance(self) -> None:
        if self._next is None:
            self.busy = False
            self.busy_changed.emit(False)
            return
        (work, done), self._next = self._next, None
        self._cancelled.clear()
        self._idle.clear()
        pool = QThreadPool.globalInstance()
        pool.setMaxThreadCount(max(pool.maxThreadCount(), _POOL_THREADS))
        # Not `worker.start()`: that waits for the event loop, which `close` may be blocking.
        self._worker = thread_worker(self._work)(work, done)
        pool.start(self._worker)

    def _checkpoint(self, fraction: float) -> None:
        if self.cancelled:
            raise Cancelled
        self.post(self.progressed.emit, float(fraction))

    def _work(self, work: Work, done: Done | None) -> None:
        try:
            self.post(self._finish, done, work(self._checkpoint))
        except Cancelled:
            self.post(self._finish, None, None)
        except Exception as error:
            self.post(self._finish, self._report, error)
        finally:
            self._idle.set()

    def _finish(self, done: Done | None, result: Any) -> None:
        self._idle.wait()
        try:
            if done is not None and not self.cancelled:
                done(result)
        finally:
            self._advance()

    def _report(self, error: Exception) -> None:
        if isinstance(error, SimpaError | OSError):
            self.failed.emit(str(error))
        else:
            self.failed.emit(f"Unexpected {type(error).__name__}: {error}")
            notification_manager.receive_error(type(error), error, error.__traceback__)
