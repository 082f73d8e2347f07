import pytest

from napari_simpa.gui.plots import Plot


@pytest.mark.parametrize("top", [0.04, 4e10])
def test_ticks_keep_their_unit_when_a_plot_is_drawn_again(session, qtbot, top):
    qtbot.addWidget(plot := Plot(session, "Frame", "Drift (px)"))
    plot.show()
    plot.setYRange(0, top)
    plot.label("Frame", "Drift (px)")
    assert plot.getAxis("left").autoSIPrefixScale == 1
