"""Reconstructions and maps as OME-TIFF, with their values, or as PNG, with a scale bar."""

from math import floor, log10, prod
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from napari_simpa.errors import SimpaError
from napari_simpa.io.files import write_new

SUFFIXES = (".tif", ".tiff", ".png")
_SMALLEST_PICTURE_PX = 256


def write_image(
    image: Any,
    path: str | Path,
    pixel_size_nm: float | None,
    *,
    colormap: Any = "inferno",
    limits: tuple[float, float] | None = None,
    pixel_px: float = 1.0,
) -> None:
    """Write a 2D image, a lazy (frame, row, column) stack, or uint8 RGB, to a new file.

    `pixel_size_nm` is that of this image's pixels. If it is unknown, a PNG's scale bar is in
    camera pixels, of which one of this image's spans `pixel_px`. `colormap` (matplotlib's) and
    `limits` colour a PNG; by default the brightest 0.5 % of the non-zero pixels saturate.
    """
    path = Path(path)
    if path.suffix.lower() not in SUFFIXES:
        raise SimpaError(f"{path.name} is not the name of an image: it must end in .tif or .png.")
    rgb = len(image.shape) == 3 and image.shape[-1] == 3 and image.dtype == np.uint8
    with write_new(path) as temporary:
        if path.suffix.lower() != ".png":
            _write_ome_tiff(image, temporary, pixel_size_nm, rgb)
        elif rgb or len(image.shape) == 2:
            colours = image if rgb else _colour(np.asarray(image), colormap, limits)
            _write_png(np.asarray(colours), temporary, pixel_size_nm, pixel_px)
        else:
            raise SimpaError(f"{path.name} can hold one frame only; save a stack as .ome.tif.")


def _write_ome_tiff(image: Any, path: Path, pixel_size_nm: float | None, rgb: bool) -> None:
    stack = len(image.shape) == 3 and not rgb
    metadata: dict[str, Any] = {"axes": "YXS" if rgb else "TYX" if stack else "YX"}
    scale: dict[str, Any] = {}
    if pixel_size_nm:
        metadata |= dict.fromkeys(("PhysicalSizeX", "PhysicalSizeY"), pixel_size_nm / 1e3)
        scale = {"resolution": (1e7 / pixel_size_nm,) * 2, "resolutionunit": "centimeter"}
    tifffile.imwrite(
        path,
        (np.asarray(image[t]) for t in range(image.shape[0])) if stack else np.asarray(image),
        shape=image.shape,
        dtype=image.dtype,
        photometric="rgb" if rgb else "minisblack",
        bigtiff=prod(image.shape) * image.dtype.itemsize > 2**31,
        compression="zlib" if stack else None,  # Maps are mostly zeros.
        ome=True,
        metadata=metadata,
        **scale,
    )


def white_level(image: np.ndarray) -> float:
    """The value above which the brightest 0.5 % of the lit pixels lie."""
    lit = image[np.isfinite(image) & (image > 0)]
    return float(np.percentile(lit, 99.5)) if lit.size else 1.0


def _colour(image: np.ndarray, colormap: Any, limits: tuple[float, float] | None) -> np.ndarray:
    from matplotlib import colormaps

    low, high = limits or (0.0, white_level(image))
    scaled = np.nan_to_num((image.astype("f4") - low) / (high - low))
    return colormaps.get_cmap(colormap)(scaled, bytes=True)[..., :3]


def _write_png(rgb: np.ndarray, path: Path, pixel_size_nm: float | None, pixel_px: float) -> None:
    from matplotlib import get_data_path
    from PIL import Image, ImageDraw, ImageFont

    zoom = -(-_SMALLEST_PICTURE_PX // max(rgb.shape[:2]))  # Leaves room for the bar's label.
    picture = Image.fromarray(rgb.repeat(zoom, 0).repeat(zoom, 1))
    width, height = picture.size
    pixel = (pixel_size_nm or pixel_px) / zoom
    length = _round_down(width * pixel / 4)
    label = f"{length:g} px"
    if pixel_size_nm:
        label = f"{length:g} nm" if length < 1000 else f"{length / 1000:g} µm"
    em = max(16, min(width, height) // 26)
    right, bottom = width - min(em, width // 8), height - min(em, height // 8)
    left, top = right - max(1, round(length / pixel)), bottom - em // 3
    draw = ImageDraw.Draw(picture)
    draw.rectangle((left - 1, top - 1, right, bottom), "white", "black")
    font = ImageFont.truetype(Path(get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"), em)
    draw.text((right, top - 2), label, "white", font, "rd", stroke_width=1, stroke_fill="black")
    picture.save(path, "PNG")


def _round_down(value: float) -> float:
    """To 1, 2 or 5 times a power of ten."""
    power = 10.0 ** floor(log10(value))
    return next((step * power for step in (5, 2) if step * power <= value), power)
