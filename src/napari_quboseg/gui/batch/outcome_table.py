"""What became of each file."""

from collections.abc import Sequence

from qtpy.QtWidgets import (
    QAbstractItemView,
    QTableWidget,
    QTableWidgetItem,
)

from napari_quboseg.gui.parts.text import tooltip
from napari_quboseg.io.batch.outcome import Outcome


class OutcomeTable(QTableWidget):
    def __init__(self) -> None:
        super().__init__(0, 3)
        self.outcomes: Sequence[Outcome] = []
        self.setHorizontalHeaderLabels(["File", "Status", "Message"])
        self.setToolTip(tooltip("Double-click a row to open the image with its labels."))
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setWordWrap(False)
        self.setFixedHeight(170)
        across, down = self.horizontalHeader(), self.verticalHeader()
        assert across is not None
        assert down is not None
        across.setStretchLastSection(True)
        across.resizeSection(1, 60)
        down.hide()
        self.hide()

    def show_outcomes(self, outcomes: Sequence[Outcome]) -> None:
        earlier, self.outcomes = self.outcomes, outcomes
        self.setRowCount(len(outcomes))
        self.setVisible(bool(outcomes))
        for at, outcome in enumerate(outcomes):
            if at >= len(earlier) or outcome is not earlier[at]:
                for place, text in enumerate((outcome.input.name, outcome.status, outcome.message)):
                    cell = QTableWidgetItem(text)
                    cell.setToolTip(tooltip(f"{outcome.input}: {outcome.message or outcome.status}"))
                    self.setItem(at, place, cell)
