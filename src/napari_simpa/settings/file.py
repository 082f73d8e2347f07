"""Settings as a TOML file, and changed by TOML's dotted keys."""

import difflib
import io
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, get_args

import numpy as np
import tomli_w
from pydantic import ValidationError

from napari_simpa.errors import SimpaError
from napari_simpa.settings import Section, Settings

FORMAT = 1
MAX_BYTES = 10_000_000


def load(path: str | Path) -> Settings:
    """Read a settings file, or that of a run's folder. Keys left out take their defaults."""
    path = Path(path)
    if path.is_dir():
        path /= "settings.toml"
    tree = _read(path)
    if (version := tree.pop("format", FORMAT)) != FORMAT:
        raise SimpaError(f"{path} has format {version!r}, and this version reads format {FORMAT}.")
    tree.pop("scheduler", None)  # Opening a file must not send a movie anywhere.
    measured = [value for key, value in flatten(tree) if key.startswith("measured.")]
    arrays = [name for name in measured if isinstance(name, str) and name.endswith(".npy")]
    if not all((path.parent / name).is_file() for name in arrays):
        del tree["measured"]  # The file travelled without its arrays, so they are measured again.
    return _validate(tree, path)


def _read(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise SimpaError(f"The settings file {path} does not exist.")
    if path.stat().st_size > MAX_BYTES:
        raise SimpaError(f"{path} is larger than 10 MB, so it is not a settings file.")
    try:
        text = path.read_text(encoding="utf-8-sig")
        tree = tomllib.loads(text)
    except OSError as error:
        raise SimpaError(f"{path} cannot be read: {error.strerror}.") from error
    except UnicodeDecodeError:
        raise SimpaError(f"{path} is not UTF-8 text; save it with that encoding.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1] if place else ""
        quoted = f" in {line[:80]!r}" if line else ""
        raise SimpaError(f"{path} is not valid TOML: {error}{quoted}.") from None
    if not text.strip():
        raise SimpaError(f"The settings file {path} is empty.")
    return tree


def save(settings: Settings, path: str | Path) -> None:
    """Write a new settings file, with its arrays in a folder beside it."""
    path = Path(path)
    if path.exists():
        raise SimpaError(f"{path} already exists; choose another name.")
    text, arrays = dump(settings)
    try:
        for name, content in arrays.items():
            array_path = path.parent / name
            array_path.parent.mkdir(exist_ok=True)
            array_path.write_bytes(content)  # Named by its content, so nothing else is replaced.
        with path.open("xb") as file:
            file.write(text)
    except OSError as error:
        raise SimpaError(f"{path} cannot be written: {error.strerror}.") from error


def dump(settings: Settings) -> tuple[bytes, dict[str, bytes]]:
    """The content of a settings file, and of the array files that it names."""
    arrays: dict[str, np.ndarray] = {}
    tree = settings.model_dump(exclude_none=True, context=arrays)
    files = {name: io.BytesIO() for name in arrays}
    for name, array in arrays.items():
        np.save(files[name], array, allow_pickle=False)
    text = tomli_w.dumps({"format": FORMAT, **tree})
    return text.encode(), {name: file.getvalue() for name, file in files.items()}


def revised(path: Path, sections: Mapping[str, Any]) -> bytes:
    """A settings file's content with some top-level values replaced. No array is touched."""
    return tomli_w.dumps(_without_none(_read(path) | dict(sections))).encode()


def _without_none(tree: Any) -> Any:
    """TOML has no None: a key is left out instead."""
    if not isinstance(tree, dict):
        return tree
    return {key: _without_none(value) for key, value in tree.items() if value is not None}


def update(settings: Settings, changes: Mapping[str, Any]) -> Settings:
    """A validated copy with the values at dotted keys, such as "window.d", replaced."""
    tree = dict(settings)
    for key, value in changes.items():
        *parents, leaf = key.split(".")
        branch = tree
        for name in parents:
            child = branch.get(name)
            branch[name] = branch = dict(child) if isinstance(child, Section | dict) else {}
        branch[leaf] = value
    return _validate(tree)


def parse_assignment(text: str) -> tuple[str, Any]:
    """Split KEY=VALUE. The value is TOML, a bare word, or "auto" for one left to be measured."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise SimpaError(f"A setting is given as KEY=VALUE, such as window.d=0.3, not {text!r}.")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key, None if value.lower() == "auto" else value


def flatten(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The dotted keys and values of a nested dictionary."""
    for name, value in tree.items():
        if isinstance(value, dict):
            yield from flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def differences(settings: Settings, reference: Settings) -> dict[str, Any]:
    """The choices of `settings` that are not those of `reference`, by dotted key."""
    new, old = (
        dict(flatten(each.model_dump(mode="json", exclude={"measured"}, exclude_none=True)))
        for each in (settings, reference)
    )
    return {key: new.get(key) for key in new | old if new.get(key) != old.get(key)}


def _validate(tree: dict[str, Any], path: Path | None = None) -> Settings:
    folder = path.parent if path else Path()
    try:
        settings = Settings.model_validate(tree, context=folder)
    except ValidationError as error:
        cause = _explain(error.errors()[0])
        raise SimpaError(f"In {path}, the {cause}." if path else f"The {cause}.") from None
    if (maps := settings.camera.maps) and not Path(maps).is_absolute():
        return update(settings, {"camera.maps": str((folder / Path(maps).expanduser()).absolute())})
    return settings


def _explain(error: Mapping[str, Any]) -> str:
    key = ".".join(map(str, error["loc"]))
    if error["type"] == "extra_forbidden":
        key = next(flatten({key: error["input"]}), (key,))[0]
        nearest = difflib.get_close_matches(key.lower(), _keys(Settings), n=1)
        return f"setting {key} is unknown" + "".join(f"; the nearest is {k}" for k in nearest)
    if error["type"] == "missing":
        return f"setting {key} is missing"
    if error["msg"].startswith("Input should"):
        return f"setting {key} {error['msg'].removeprefix('Input ')}, not {error['input']!r}"
    cause = error["msg"].removeprefix("Value error, ").rstrip(".")
    return f"setting {key} is not valid: {cause[:1].lower()}{cause[1:]}"


def _keys(section: type[Section], prefix: str = "") -> list[str]:
    keys = []
    for name, field in section.model_fields.items():
        keys.append(prefix + name)
        for kind in (field.annotation, *get_args(field.annotation)):
            if hasattr(kind, "model_fields"):
                keys += _keys(kind, f"{prefix}{name}.")  # type: ignore[arg-type]
    return keys
