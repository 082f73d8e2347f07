"""The columns of a localisation table, which has one row per emitter and frame.

Frames count from 0, x is the column, y the row, and the centre of the full frame's first pixel is
(0, 0). A column that a model or a file does not know is left out.
"""

from typing import NamedTuple


class Column(NamedTuple):
    dtype: str
    label: str
    unit: str = ""


COLUMNS = {
    "frame": Column("int32", "Frame"),
    "x_px": Column("float32", "x", "px"),
    "y_px": Column("float32", "y", "px"),
    "uncertainty_px": Column("float32", "Position uncertainty", "px"),  # sd on one axis
    "sigma_px": Column("float32", "Spot width", "px"),
    "photons": Column("float32", "Brightness", "photons"),
    "background": Column("float32", "Background", "photons per pixel"),
    "background_sd": Column("float32", "Background noise", "photons per pixel"),
    # The emitter model states a probability; the window model a score, 0.75 when sure.
    "probability": Column("float32", "Probability of being real"),
    "score": Column("float32", "Score"),
    # The rows of one blink share x and y. Each frame's own estimate is kept beside them.
    "blink": Column("int64", "Blink"),
    "frame_x_px": Column("float32", "x from this frame alone", "px"),
    "frame_y_px": Column("float32", "y from this frame alone", "px"),
    "frame_uncertainty_px": Column("float32", "Uncertainty from this frame alone", "px"),
    "field_sum": Column("uint8", "Average field, summed over 5x5 pixels"),
    "signal_to_noise": Column("float32", "Signal to noise"),  # 0 where a rival explains the light
}
