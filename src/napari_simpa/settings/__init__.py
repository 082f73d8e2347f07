"""One frozen tree of settings, from which the GUI's forms and the CLI derive."""

from typing import Literal

from pydantic import field_validator

from napari_simpa.settings.base import Section, option
from napari_simpa.settings.camera import Camera, CameraSettings
from napari_simpa.settings.emitter import EmitterPriors, EmitterSettings, Psf, PsfSettings
from napari_simpa.settings.filters import FilterSettings
from napari_simpa.settings.render import RenderSettings
from napari_simpa.settings.thresholds import ThresholdSettings
from napari_simpa.settings.window import WindowPriors, WindowSettings

SMALLEST_PIXEL_NM = 1  # A smaller number was meant in µm.


class Frames(Section):
    start: int = option(0, "First frame", "Frames count from 0.", ge=0)
    stop: int | None = option(None, "Stop before frame", "By default, the movie's end.", gt=0)


class Region(Section):
    x_px: int = option(..., "Left", "The region's first column.", unit="px", ge=0)
    y_px: int = option(..., "Top", "The region's first row.", unit="px", ge=0)
    width_px: int = option(..., "Width", "Its number of columns.", unit="px", ge=3)
    height_px: int = option(..., "Height", "Its number of rows.", unit="px", ge=3)


class Measured(Section):
    """What was measured from a movie. `inputs` has a digest of what each part came from."""

    inputs: dict[str, str] = {}  # noqa: RUF012
    camera: Camera | None = None
    psf: Psf | None = None
    emitter: EmitterPriors | None = None
    window: WindowPriors | None = None


class Settings(Section):
    model: Literal["emitter", "window"] = option(
        "emitter", "Model", "Emitter suits real movies. Window is the thesis's 3x3 scheme."
    )
    effort: Literal["fast", "standard", "thorough"] = option(
        "standard", "Effort", "More effort separates crowded molecules better."
    )
    pixel_size_nm: float | None = option(
        None, "Pixel size", "In the sample. By default, the movie's own.", unit="nm", gt=0
    )
    seed: int = option(0, "Seed", "The same seed gives the same table.", expert=True, ge=0)
    workers: int | None = option(
        None, "Threads", "By default, one per core.", expert=True, ge=1, le=1024
    )
    # Never saved or loaded: opening a file must not send a movie anywhere.
    scheduler: str | None = option(
        None, "Cluster", "A Dask scheduler's address.", expert=True, exclude=True
    )
    channel: str | None = option(None, "Channel", "For a file with several channels.")
    position: str | None = option(None, "Position", "For a file with several stage positions.")
    frames: Frames = Frames()
    roi: Region | None = None
    camera: CameraSettings = CameraSettings()
    psf: PsfSettings = PsfSettings()
    emitter: EmitterSettings = EmitterSettings()
    window: WindowSettings = WindowSettings()
    thresholds: ThresholdSettings = ThresholdSettings()
    filters: FilterSettings = FilterSettings()
    render: RenderSettings = RenderSettings()
    measured: Measured = Measured()

    @field_validator("pixel_size_nm")
    @classmethod
    def _in_nanometres(cls, size: float | None) -> float | None:
        if size is not None and size < SMALLEST_PIXEL_NM:
            raise ValueError(f"it is in nm, so {size:g} µm is written {size * 1000:g}")
        return size
