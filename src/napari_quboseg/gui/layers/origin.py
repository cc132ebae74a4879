"""What a layer's file says about it. napari's own reader drops no-data and masks, so the header is read again."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from napari_quboseg.errors import InputError

if TYPE_CHECKING:
    from napari_quboseg.io.image import Header

METADATA_KEY = "quboseg"
"""Under this key a layer's metadata holds, as plain JSON, the file or the settings that it came from."""


@dataclass(frozen=True)
class Origin:
    path: str | None
    shape: tuple[int, ...]
    """Of the layer's data."""
    nodata: float | None = None
    header: "Header | None" = None
    """After `read`, the file's header if it describes the layer's array."""
    notes: tuple[str, ...] = ()
    unread: bool = False

    @classmethod
    def of(cls, layer: Any) -> Self:
        """Look at the layer alone. `read` completes the answer from the file's header."""
        ours = layer.metadata.get(METADATA_KEY, {})
        path = ours.get("source", layer.source.path)
        # Another plugin's reader is for a format that ours does not know.
        known = "source" in ours or layer.source.reader_plugin == "napari"
        nodata = ours.get("nodata")
        return cls(path and str(path), tuple(layer.data.shape), nodata, unread=known and path is not None)

    def read(self) -> Self:
        if not self.unread or self.path is None or not Path(self.path).is_file():
            return self
        from napari_quboseg.io.reading import read_header

        try:
            header = read_header(self.path)
        except InputError as error:
            return replace(self, unread=False, notes=(f"The file's no-data value, if any, is unknown. {error}",))
        nodata = header.nodata if self.nodata is None else self.nodata
        return replace(self, unread=False, nodata=nodata, header=header if header.shape == self.shape else None)
