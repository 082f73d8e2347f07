"""Pixel size, frame time and camera values, from the metadata of TIFF files."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from math import isclose, isfinite
from typing import Any

from tifffile import TiffFile, TiffPage

from napari_simpa.io.movie import Metadata

_NM = {"nm": 1.0, "nanometer": 1.0, "mm": 1e6, "millimeter": 1e6, "cm": 1e7, "centimeter": 1e7}
_NM |= dict.fromkeys(("um", "µm", "μm", r"\u00b5m", "micron", "microns", "micrometer"), 1e3)
_NM |= {"m": 1e9, "meter": 1e9, "inch": 2.54e7}
_SECONDS = {"s": 1.0, "sec": 1.0, "second": 1.0, "ms": 1e-3, "msec": 1e-3, "millisecond": 1e-3}
_SECONDS |= {"us": 1e-6, "µs": 1e-6, "microsecond": 1e-6, "min": 60.0, "minute": 60.0}


def positive(value: Any, factor: float = 1.0) -> float | None:
    try:
        number = float(value) * factor
    except (TypeError, ValueError):
        return None
    return float(f"{number:.7g}") if isfinite(number) and number > 0 else None


def pixel_size_nm(value: Any, unit: Any, across: Any = None, most: float = 2e4) -> float | None:
    """None for a printer's resolution, for oblong pixels, and for the placeholder of 1 µm."""
    size = positive(value, _NM.get(str(unit).lower(), 0))
    square = size and isclose(float(value), positive(across) or float(value), rel_tol=0.01)
    return size if size and square and 1 <= size <= most and size != 1000 else None


def seconds(value: Any, unit: Any) -> float | None:
    return positive(value, _SECONDS.get(str(unit).lower(), 0))


def tiff_metadata(tiff: TiffFile) -> Metadata:
    """From ImageJ's or MetaMorph's description, the resolution tags, or Micro-Manager's."""
    page = tiff.pages.first
    width, height = (1 / r if r else 0 for r in page.resolution)
    if (imagej := tiff.imagej_metadata) and "unit" in imagej:
        unit = imagej["unit"] if imagej.get("yunit", imagej["unit"]) == imagej["unit"] else None
        size = pixel_size_nm(width, unit, height)
    elif tiff.is_stk and (stk := tiff.stk_metadata or {}).get("SpatialCalibration"):
        size = pixel_size_nm(
            stk.get("XCalibration"), stk.get("CalibrationUnits"), stk.get("YCalibration")
        )
    elif (plane := (tiff.metaseries_metadata or {}).get("PlaneInfo", {})).get(
        "spatial-calibration-state"
    ):
        x, unit, y = (plane.get(f"spatial-calibration-{key}") for key in ("x", "units", "y"))
        size = pixel_size_nm(x, unit, y)
    else:  # Scanners and camera chips have pixels of 5 µm and more.
        size = pixel_size_nm(width, getattr(page.resolutionunit, "name", None), height, most=2e3)
    imagej, tags = imagej or {}, micromanager_tags(page)
    recorded = micromanager_metadata(tags, tags)
    interval = seconds(imagej.get("finterval"), imagej.get("tunit", "s"))
    return replace(recorded, pixel_size_nm=size or recorded.pixel_size_nm, frame_time_s=interval)


def micromanager_tags(page: TiffPage) -> dict[str, Any]:
    """What Micro-Manager recorded with this image. Version 1.4 puts it in ImageJ's Info."""
    tags = page.tags.valueof("MicroManagerMetadata")
    if tags is None and '"Core-Camera"' in (info := _imagej_info(page)):
        with suppress(ValueError):
            tags = json.loads(info, strict=False)
    return tags if isinstance(tags, dict) else {}


def _imagej_info(page: TiffPage) -> str:
    extra = page.tags.valueof("IJMetadata")
    return str(extra.get("Info", "")) if isinstance(extra, dict) else ""


def micromanager_metadata(first: dict[str, Any], last: dict[str, Any]) -> Metadata:
    """From the tags of a run's first and last images."""
    prefix = f"{first.get('Camera') or first.get('Core-Camera')}-"
    camera = {k.removeprefix(prefix): str(v) for k, v in first.items() if k.startswith(prefix)}
    amplifier = camera.get("Output_Amplifier", "") + camera.get("Port", "")
    multiplies = re.search(r"(?i)multipl|^EM\b", amplifier) and camera.get("EMSwitch") != "Off"
    cmos = "cmos" in camera.get("Description", "").lower()
    # Hamamatsu states electrons per count, before any multiplication.
    conversion = None if "EMGain" in camera else positive(camera.get("CONVERSION FACTOR COEFF"))
    start, stop = (positive(tags.get("ElapsedTime-ms")) or 0 for tags in (first, last))
    steps = frame_index(last) - frame_index(first)
    return Metadata(
        pixel_size_nm(first.get("PixelSizeUm") or first.get("PixelSize_um"), "um"),
        seconds((stop - start) / steps, "ms") if steps else None,
        "emccd" if multiplies else "scmos" if cmos else None,
        conversion and 1 / conversion,
        positive(camera.get("CONVERSION FACTOR OFFSET")),
    )


def frame_index(tags: dict[str, Any]) -> int:
    return int(tags.get("FrameIndex") or tags.get("Frame") or 0)
