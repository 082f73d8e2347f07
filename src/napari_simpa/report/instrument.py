"""What a run measured of the microscope: its camera and its spot shape."""

import numpy as np

from napari_simpa import psf
from napari_simpa.camera.summary import describe
from napari_simpa.priors import window
from napari_simpa.report.findings import Chart, Finding, Length, Series
from napari_simpa.run import Run


def camera(run: Run) -> list[Finding]:
    measured = run.settings.measured.camera
    if measured is None or run.settings.model == "window":
        return [Finding("Not used", "The window model works on the camera's raw counts.")]
    lines = (line.rpartition(": ") for line in describe(measured))
    findings = [Finding(title or "Note", text) for title, _, text in lines]
    return findings + [Finding("Note", note) for note in measured.notes]


def spot_shape(run: Run) -> list[Finding]:
    settings, length = run.settings, Length.of(run.pixel_size_nm)
    if settings.model == "window":
        priors = window.in_force(settings)
        shape = "SiMPa" if priors.spots.shape == "simpa" else "Gaussian"
        text = (
            f"{length(priors.spots.width_px)} wide (standard deviation), closest to a {shape} spot."
        )
        binning = f" Pixels were binned {priors.binning}×{priors.binning}." * (priors.binning > 1)
        return [Finding("Typical spot", text + binning)]
    measured = settings.measured.psf
    assert measured
    images, widths = measured.images, measured.sigma_px
    middle = images.shape[-1] // 2
    x = (np.arange(images.shape[-1]) - middle) / psf.STEPS * length.per_px
    named = {"typical": len(images) // 2, "sharpest": 0, "widest": -1}
    series = [Series("line", x, images[k, middle], name) for name, k in named.items()]
    chart = Chart("Section through the spot", f"x ({length.unit})", "Share of the light", series)
    text = (
        f"{length(widths[len(widths) // 2])} wide (standard deviation), ranging from "
        f"{length(widths[0])} to {length(widths[-1])}. Shape: {settings.psf.shape}."
    )
    return [Finding("Typical spot", text, charts=(chart,))]


def spot_strip(run: Run) -> np.ndarray | None:
    """The emitter model's spots side by side, from the sharpest to the widest."""
    measured = run.settings.measured.psf
    if run.settings.model == "window" or measured is None:
        return None
    return np.hstack(list(measured.images))
