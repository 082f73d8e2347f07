"""The first compilation, in another process, since numba holds the GIL while it compiles."""

import atexit
import hashlib
import os
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

import numba
import platformdirs

import napari_simpa
from napari_simpa.progress import Checkpoint

_SCRIPT = """
import sys, napari_simpa.run
napari_simpa.run.warm_up(sys.argv[1])
open(sys.argv[2], "w").close()
"""


@cache
def start(model: str) -> subprocess.Popen[bytes] | None:
    """Begin to compile a model, unless that has been done for this installation."""
    if (stamp := _stamp(model)).exists():
        return None
    try:
        stamp.parent.mkdir(parents=True, exist_ok=True)
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", _SCRIPT, model, str(stamp)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except OSError:
        return None  # The kernels are then compiled at their first use.
    atexit.register(process.terminate)
    return process


def under_way(model: str) -> bool:
    process = start(model)
    return process is not None and process.poll() is None


def wait(model: str, checkpoint: Checkpoint) -> None:
    while under_way(model):
        checkpoint(0)
        time.sleep(0.1)


def _stamp(model: str) -> Path:
    """Named after whatever invalidates numba's cache."""
    package = Path(napari_simpa.__file__).parent
    newest = max(path.stat().st_mtime for path in package.rglob("*.py"))
    key = package, newest, sys.version, numba.__version__, os.environ.get("NUMBA_CACHE_DIR")
    name = f"{model}-compiled-{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}"
    return platformdirs.user_cache_path("napari-simpa", appauthor=False) / name
