"""Measure the camera from the movie that is to be analysed."""

from napari_simpa.camera.line import fit_line
from napari_simpa.camera.sample import choose_tiles, read_pairs
from napari_simpa.io.movie import Movie
from napari_simpa.progress import Checkpoint, carry_on
from napari_simpa.settings.camera import Camera, CameraSettings


def calibrate(movie: Movie, settings: CameraSettings, checkpoint: Checkpoint = carry_on) -> Camera:
    line = fit_line(choose_tiles(read_pairs(movie, checkpoint), 2_000_000), checkpoint)
    slope = max(line.slope, line.slope_error)
    offset = max(line.level - line.level_variance / slope, 0)
    excess = 2 if settings.kind == "emccd" else 1
    read_variance = line.level_variance + slope * (offset - line.level)
    return Camera(gain=slope / excess, excess=excess, offset=offset, read_variance=read_variance)
