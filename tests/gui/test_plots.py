import numpy as np
import pytest

from napari_simpa.gui.plots import Plot


@pytest.mark.parametrize("top", [0.04, 4e10])
def test_ticks_keep_their_unit_when_a_plot_is_drawn_again(session, qtbot, top):
    qtbot.addWidget(plot := Plot(session, "Frame", "Drift (px)"))
    plot.show()
    plot.setYRange(0, top)
    plot.label("Frame", "Drift (px)")
    assert plot.getAxis("left").autoSIPrefixScale == 1


@pytest.mark.parametrize("span", [(0, 85_000), (0.0001244, 0.0001249), (0, 1)])
def test_a_narrow_plot_s_numbers_do_not_overlap(session, qtbot, span):
    qtbot.addWidget(plot := Plot(session))
    axis, size = plot.getAxis("bottom"), 150
    ((spacing, values),) = axis.tickValues(*span, size)
    widest = max(map(plot.fontMetrics().horizontalAdvance, axis.tickStrings(values, 1, spacing)))
    assert values and (np.diff(values) / np.ptp(span) * size > widest).all()
