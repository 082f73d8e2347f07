"""Drift of the stage: its estimation, and its removal from a table."""

from napari_simpa.analysis.drift.path import Drift, apply_drift

__all__ = ["Drift", "apply_drift"]
