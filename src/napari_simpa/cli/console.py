"""Notes, errors and progress. They go to standard error, which leaves the output to results."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import typer

LOG_INTERVAL_S = 30


def note(*texts: str) -> None:
    for text in texts:
        typer.echo(f"Note: {text}", err=True)


def complain(error: Exception, prefix: str = "") -> None:
    sentence = str(error) or repr(error)
    if isinstance(error, OSError) and error.strerror:
        sentence = error.strerror + (f": {error.filename}." if error.filename else ".")
    typer.echo(f"Error: {prefix}{sentence}", err=True)


class Bar:
    """A checkpoint that draws a bar on a terminal and writes a line now and then to a log."""

    def __init__(self, label: str) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn

        console = Console(stderr=True)
        self.display = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            console=console,
            transient=True,
            disable=not console.is_terminal,
        )
        self.label = label
        self._task = self.display.add_task(label, total=1)
        self._logged = time.monotonic()

    def __call__(self, fraction: float, seconds_left: float | None = None) -> None:
        text = f"{self.label} {fraction:4.0%}"
        if seconds_left is not None:
            text += f", {timedelta(seconds=round(seconds_left))} left"
        self.display.update(self._task, description=text, completed=fraction)
        if self.display.disable and time.monotonic() - self._logged > LOG_INTERVAL_S:
            self._logged = time.monotonic()
            print(text, file=sys.stderr)


@contextmanager
def progress_bar(label: str) -> Iterator[Bar]:
    bar = Bar(label)
    with bar.display:
        yield bar
