"""What a drift means for the table that it came from."""

import pandas as pd

from napari_simpa.analysis.blinks import with_uncertainty
from napari_simpa.analysis.drift.path import Drift


def blurs(drift: Drift, rows: pd.DataFrame) -> bool:
    """Whether the drift widens a typical localisation by a tenth or more, and correcting helps."""
    return drift.blur_px > max(0.46 * _precision_px(rows), 1.5 * drift.error_px)


def describe(drift: Drift, rows: pd.DataFrame, pixel_size_nm: float | None) -> str:
    """A plain verdict on the drift and on how well it is known."""
    precision_px = _precision_px(rows)
    blur, error, precision = (
        f"{px * pixel_size_nm:.1f} nm" if pixel_size_nm else f"{px:.3f} px"
        for px in (drift.blur_px, drift.error_px, precision_px)
    )
    verdict = f"No drift was found, to within {error}."
    if drift.blur_px > 0:
        verdict = (
            f"Drift blurs positions by {blur} (rms); their own uncertainty is {precision}. "
            f"The path is known to {error}."
        )
    if drift.error_px > max(2 * precision_px, drift.blur_px / 4):
        verdict += " This estimate is unreliable: the localisations hold too little information."
    return verdict


def _precision_px(rows: pd.DataFrame) -> float:
    return float(with_uncertainty(rows)["uncertainty_px"].median())
