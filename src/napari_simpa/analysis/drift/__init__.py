"""Drift of the stage: its estimation, and its removal from a table."""

from napari_simpa.analysis.drift.estimate import estimate_drift
from napari_simpa.analysis.drift.path import Drift, apply_drift
from napari_simpa.analysis.drift.verdict import blurs, describe

__all__ = ["Drift", "apply_drift", "blurs", "describe", "estimate_drift"]
