"""A sortable table that can be saved as CSV."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from qtpy.QtCore import QAbstractTableModel, Qt, Signal
from qtpy.QtWidgets import QFileDialog, QTableView

from napari_quboseg.errors import InputError
from napari_quboseg.io.tables import write_csv

# Enough to size a column by, in a table of a million rows.
ROWS_MEASURED = 50
DEGREES = ("Longitude", "Latitude")
"""Columns that are shown to about a metre."""


def _short(value: float) -> str:
    """Four figures, but an area or a position in the thousands is written out."""
    return f"{value:.0f}" if 1e3 <= abs(value) < 1e10 else f"{value:.4g}"


class Columns(QAbstractTableModel):
    """Columns of numbers or text. NaN shows as an empty cell."""

    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self.columns: dict[str, np.ndarray] = {}
        self.order = np.arange(0)

    def replace(self, columns: dict[str, Sequence[Any] | np.ndarray]) -> None:
        self.beginResetModel()
        self.columns = {name: np.asarray(values) for name, values in columns.items()}
        self.order = np.arange(max(map(len, self.columns.values()), default=0))
        self.endResetModel()

    def cells(self, row: int) -> list[Any]:
        values = (column[self.order[row]].item() for column in self.columns.values())
        return ["" if isinstance(value, float) and np.isnan(value) else value for value in values]

    def rowCount(self, parent: Any = None) -> int:
        return len(self.order)

    def columnCount(self, parent: Any = None) -> int:
        return len(self.columns)

    def data(self, index: Any, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        value = self.cells(index.row())[index.column()]
        if list(self.columns)[index.column()] in DEGREES:
            return f"{value:.5f}"
        return _short(value) if isinstance(value, float) else str(value)

    def headerData(self, section: int, orientation: Any, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        shown = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return list(self.columns)[section] if shown and section < len(self.columns) else None

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        if 0 <= column < len(self.columns):
            self.beginResetModel()
            ascending = np.argsort(list(self.columns.values())[column], kind="stable")
            self.order = ascending if order == Qt.SortOrder.AscendingOrder else ascending[::-1]
            self.endResetModel()


class Table(QTableView):
    picked = Signal(int)
    """Carries the row's place in the columns as they were given, however the table is sorted."""

    def __init__(self) -> None:
        super().__init__()
        self.content = Columns(self)
        self.setModel(self.content)
        self.setSortingEnabled(True)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setWordWrap(False)
        self.setStyleSheet("QTableView, QHeaderView { font-size: 8pt; } QHeaderView::section { padding: 2px 0; }")
        rows, selection = self.verticalHeader(), self.selectionModel()
        assert rows is not None
        assert selection is not None
        rows.hide()
        rows.setDefaultSectionSize(22)
        rows.setResizeContentsPrecision(ROWS_MEASURED)
        selection.currentRowChanged.connect(self._on_row)

    @property
    def current(self) -> int | None:
        index = self.currentIndex()
        return int(self.content.order[index.row()]) if index.isValid() else None

    def show_columns(self, columns: dict[str, Any]) -> None:
        self.sortByColumn(-1, Qt.SortOrder.AscendingOrder)
        self.content.replace(columns)
        self.resizeColumnsToContents()

    def export(self) -> str:
        """Ask for a file, write the rows as they are sorted, and return a sentence that says so."""
        if not self.content.columns:
            raise InputError("There is no table to export yet.")
        # The dialog asks before it names a file that exists.
        name, _ = QFileDialog.getSaveFileName(self, "Export table", "table.csv", "CSV (*.csv)")
        if name:
            rows = map(self.content.cells, range(self.content.rowCount()))
            write_csv(name, list(self.content.columns), rows, overwrite=True)
        return name and f"Saved {name}."

    def _on_row(self) -> None:
        if self.current is not None:
            self.picked.emit(self.current)
