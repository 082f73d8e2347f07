"""Set up everything in .venv, then run the demo or the checks. Needs only Python 3.11 and pip.

python start.py demo [options of `simpa demo`]
python start.py test [options of pytest]
"""

import ctypes.util
import hashlib
import os
import shlex
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
EXTRAS = {"demo": "all", "test": "all,cluster,test"}

# The shared libraries that Qt and OpenGL need on Linux, and their packages in Debian and Ubuntu.
LIBRARIES = {
    "EGL": "libegl1",
    "GL": "libgl1",
    "dbus-1": "libdbus-1-3",
    "fontconfig": "libfontconfig1",
    "glib-2.0": "libglib2.0-0",
    "xcb-cursor": "libxcb-cursor0",
    "xcb-icccm": "libxcb-icccm4",
    "xcb-keysyms": "libxcb-keysyms1",
    "xcb-randr": "libxcb-randr0",
    "xcb-shape": "libxcb-shape0",
    "xcb-xfixes": "libxcb-xfixes0",
    "xkbcommon-x11": "libxkbcommon-x11-0",
}


def call(*command, **options):
    print("+", shlex.join(map(str, command)), flush=True)
    return subprocess.run(command, check=False, **options).returncode


def require(*command, **options):
    if call(*command, **options):
        sys.exit("Set-up stopped, because the command above failed.")


def install_project(extras):
    """Install once for each version of pyproject.toml."""
    recipe = (ROOT / "pyproject.toml").read_bytes() + extras.encode() + bytes(ROOT)
    stamp = VENV / f"installed-{hashlib.sha256(recipe).hexdigest()[:16]}"
    if stamp.exists():
        return
    venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    require(BIN / "python", "-m", "pip", "install", "--editable", f".[{extras}]", cwd=ROOT)
    stamp.touch()


def install_graphics(virtual_screen):
    """Add the system packages that Qt lacks, and Xvfb with Mesa's software renderer if asked."""
    missing = [name for library, name in LIBRARIES.items() if not ctypes.util.find_library(library)]
    if virtual_screen:
        if not (shutil.which("xvfb-run") and shutil.which("xauth")):
            missing += ["xvfb", "xauth"]
        if not any(Path("/usr").glob("lib*/**/dri/swrast_dri.so")):
            missing.append("libgl1-mesa-dri")
    if not missing:
        return
    sudo = [] if os.geteuid() == 0 else ["sudo"]
    if not all(map(shutil.which, [*sudo, "apt-get"])):
        print("Qt may fail without these system packages (Debian's names):", *missing, flush=True)
        return
    apt = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "--quiet"]
    call(*apt, "update")
    require(*apt, "install", "--yes", "--no-install-recommends", *missing)


def check(pytest_options, headless):
    screen = ["xvfb-run", "--auto-servernum", "-s", "-screen 0 1920x1200x24"] if headless else []
    checks = {
        "ruff": [BIN / "ruff", "check"],
        "ruff format": [BIN / "ruff", "format", "--check"],
        "mypy": [BIN / "mypy"],
        "import-linter": [BIN / "lint-imports"],
        "pytest": [*screen, BIN / "pytest", "-n", "auto", "--maxprocesses=4", *pytest_options],
    }
    failed = [name for name, command in checks.items() if call(*command, cwd=ROOT)]
    print(f"Failed: {', '.join(failed)}." if failed else "All checks passed.")
    return 1 if failed else 0


def main(job=None, *options):
    if job not in EXTRAS:
        return __doc__
    if sys.version_info < (3, 11):  # noqa: UP036
        return "napari-simpa needs Python 3.11 or newer."
    linux = sys.platform == "linux"
    headless = linux and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
    if linux and (job == "test" or not headless):
        install_graphics(virtual_screen=headless)
    install_project(EXTRAS[job])
    return check(options, headless) if job == "test" else call(BIN / "simpa", "demo", *options)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
