"""Reading and writing files, with failures told in one sentence and nothing overwritten."""

import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from napari_simpa.errors import SimpaError


def refuse_existing(path: str | Path) -> None:
    """Check that `path` can be written, before the work that would fill it."""
    path = Path(path)
    if path.exists() or path.is_symlink():
        raise SimpaError(f"{path} already exists; choose another name, as nothing is overwritten.")
    if not path.parent.is_dir():
        raise SimpaError(f"{path} cannot be written, because its folder does not exist.")


def unused(folder: Path, stem: str, suffix: str = "") -> Path:
    """The first of STEM, STEM-2, STEM-3 and so on that is free in the folder."""
    paths = (folder / f"{stem}{f'-{n}' if n > 1 else ''}{suffix}" for n in count(1))
    return next(path for path in paths if not path.exists())


@contextmanager
def write_new(path: str | Path) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which becomes `path` once it is complete."""
    path = Path(path)
    temporary = path.with_name(f".simpa-{secrets.token_hex(6)}{path.suffix}")
    try:
        refuse_existing(path)
        try:
            yield temporary
            path.touch(exist_ok=False)  # Claims the name, or fails if it was taken meanwhile.
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise SimpaError(f"{path} cannot be written: {_cause(error)}.") from error


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Blame the file for whatever a parser raises, since parsers fail in arbitrary ways."""
    try:
        yield
    except (SimpaError, MemoryError):
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise SimpaError(f"{error.filename or path} cannot be read: {_cause(error)}.") from error
    except Exception as error:
        detail = f" ({_cause(error)})" if len(_cause(error)) < 80 else ""  # Else it dumps bytes.
        raise SimpaError(f"{path.name} is cut short, damaged or not {kind}{detail}.") from error


def unfinished_line(path: Path) -> tuple[str, ...]:
    """A note if a text file's last number may have lost digits."""
    with path.open("rb") as file:
        file.seek(-1, 2)
        if file.read() in b"\r\n":
            return ()
    return (f"{path.name} ends without a line break; check that it was not cut short.",)


def natural(name: str) -> list[str | int]:
    """A sort key that puts 2 before 10."""
    return [int(p) if i % 2 else p for i, p in enumerate(re.split(r"(\d+)", name.lower()))]


def _cause(error: Exception) -> str:
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return " ".join(text.split())[:160].rstrip(".")
