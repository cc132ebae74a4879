"""The energy plot."""

import numpy as np
from qtpy.QtGui import QFontMetrics, QResizeEvent
from qtpy.QtWidgets import QCheckBox

from napari_quboseg.gui.parts.chart import ChartView, small_font
from napari_quboseg.gui.parts.text import tooltip
from napari_quboseg.methods.exhibits import Chart
from napari_quboseg.pipeline.energy_chart import (
    drawn_solves,
    energy_chart,
    suits_own_scales,
)
from napari_quboseg.pipeline.trace import Trace

LEFT_AXIS_PIXELS = 70
SMALL_STYLE = "QCheckBox { font-size: 8pt; } QCheckBox::indicator { width: 9px; height: 9px; }"


class EnergyView(ChartView):
    def __init__(self) -> None:
        super().__init__()
        self._trace = Trace()
        self.own_scales = QCheckBox("Own scales")
        self.own_scales.setToolTip(tooltip("Draw each solve from its highest energy, 1, to its bound or lowest, 0."))
        self.own_scales.setStyleSheet(SMALL_STYLE)
        self.own_scales.setChecked(True)
        self.own_scales.toggled.connect(self._redraw)
        self._footer.layout().addWidget(self.own_scales)  # type: ignore[union-attr]
        self._redraw()

    def show_trace(self, trace: Trace) -> None:
        if trace != self._trace:
            self._trace = trace
            self._redraw()

    def _redraw(self) -> None:
        falling = suits_own_scales(self._trace)
        self.own_scales.setVisible(falling)
        self.draw(energy_chart(self._trace, falling and self.own_scales.isChecked()))

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        self._name_stages()
        super().resizeEvent(event)

    def _render(self, chart: Chart) -> None:
        super()._render(chart)
        self._name_stages()

    def _name_stages(self) -> None:
        """Write each solve's name under it, from the last backwards, leaving out those that have no room."""
        solves, ticks, taken = drawn_solves(self._trace), [], np.inf
        pixels_per_step = max(self.width() - LEFT_AXIS_PIXELS, 1) / max(
            sum(len(each.energies) for _, each in solves), 1
        )
        end = len(self._trace.energies) + 0.5
        for start, solve in reversed(solves if len(solves) > 1 else []):
            half = QFontMetrics(small_font()).horizontalAdvance(f"{solve.stage}  ") / pixels_per_step / 2
            middle = min(start + (len(solve.energies) + 1) / 2, end - half)
            if middle + half <= taken:
                ticks.append((middle, solve.stage))
                taken = middle - half
        self.plot.getAxis("bottom").setTicks([ticks] if ticks else None)
