"""Named cameras, kept for the user as settings files that state only the camera."""

import re
from pathlib import Path

import platformdirs

from napari_simpa.camera.calibration import STATED
from napari_simpa.errors import SimpaError
from napari_simpa.settings import Settings
from napari_simpa.settings.camera import Camera, CameraSettings
from napari_simpa.settings.file import load, save


def folder() -> Path:
    return platformdirs.user_config_path("napari-simpa", appauthor=False) / "cameras"


def profile_names() -> list[str]:
    return sorted((path.stem for path in folder().glob("*.toml")), key=str.casefold)


def save_profile(name: str, camera: Camera, settings: CameraSettings) -> Path:
    """Keep what is known. Assumed values are left out, so that they never pass as typed."""
    if camera.sources.get("kind") == "assumed":
        raise SimpaError("Choose the camera type before saving a profile: the gain depends on it.")
    known = {n: None if camera.sources.get(n) == "assumed" else getattr(camera, n) for n in STATED}
    maps = settings.maps and str(Path(settings.maps).expanduser().absolute())
    path = _path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    save(Settings(camera=settings.model_copy(update={**known, "maps": maps})), path)
    return path


def load_profile(name: str) -> CameraSettings:
    if not (path := _path(name)).is_file():
        saved = ", ".join(profile_names()) or "none"
        raise SimpaError(f"There is no camera profile named {name!r}; saved profiles: {saved}.")
    return load(path).camera


def _path(name: str) -> Path:
    if not re.fullmatch(r"\w[\w .,+()-]{0,59}", name := name.strip()):
        raise SimpaError("A profile's name is up to 60 letters, digits, spaces and . , + - ( ).")
    return folder() / f"{name}.toml"
