"""Molecules: blinks grouped by position and kinetics, and counted."""

from napari_simpa.analysis.molecules.counting import count_molecules, group_blinks
from napari_simpa.analysis.molecules.linking import count_by_linking
from napari_simpa.analysis.molecules.result import Count, Molecules

__all__ = ["Count", "Molecules", "count_by_linking", "count_molecules", "group_blinks"]
