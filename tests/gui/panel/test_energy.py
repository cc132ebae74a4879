import numpy as np

from napari_quboseg.gui.panel.views.energy import EnergyView
from napari_quboseg.pipeline.energy_chart import energy_chart
from napari_quboseg.pipeline.trace import Solve, Trace


def test_each_solve_is_drawn_apart_with_its_mark_and_its_own_bound():
    trace = Trace((Solve("EM round 1", (9.0, 6.0), 5.0), Solve("Whole image", (900.0, 700.0, 500.0))))
    raw, scaled = ({series.name: series for series in energy_chart(trace, own).series} for own in (False, True))
    np.testing.assert_array_equal(raw["Energy"].y, [9, 6, np.nan, 900, 700, 500, np.nan])
    np.testing.assert_array_equal(raw["Lower bound"].y, [5, 5, *[np.nan] * 4])
    np.testing.assert_array_equal(scaled["Energy"].y, [1, 0.25, np.nan, 1, 0.5, 0, np.nan])
    assert [series.x.tolist() for series in energy_chart(trace, True).series if series.style == "rule"] == [[2.5]]


def test_stages_are_named_under_the_plot_as_far_as_there_is_room(qtbot):
    view = EnergyView()
    qtbot.addWidget(view)
    view.show_trace(Trace(tuple(Solve(f"EM round {at}", (9.0, 6.0)) for at in range(8))))
    assert not view.plot.getPlotItem().items
    view.show()

    def names(width):
        view.resize(width, 200)
        return [name for _, name in view.plot.getAxis("bottom")._tickLevels[0]]

    assert len(names(1200)) == 8
    assert names(300)[0] == "EM round 7"
    assert 1 < len(names(300)) < 5


def test_solves_that_do_not_fall_keep_their_heights(qtbot):
    view = EnergyView()
    qtbot.addWidget(view)
    view.show_trace(Trace((Solve("Cut 1", (0.01,)), Solve("Cut 2", (0.03,)))))
    energy = next(series for series in view.chart.series if series.name == "Energy")
    np.testing.assert_array_equal(energy.y, [0.01, np.nan, 0.03, np.nan])
