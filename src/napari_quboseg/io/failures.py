"""Turn whatever a format's library raises into a sentence that names the file and the fix."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from napari_quboseg.errors import InputError
from napari_quboseg.memory import require_memory

EXTRAS = {"rasterio": "geo", "pydicom": "medical", "nibabel": "medical", "distributed": "cluster"}


@contextmanager
def needing_extras(subject: object) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        package = (error.name or "").partition(".")[0]
        if package not in EXTRAS:
            raise
        raise InputError(
            f'{subject} needs {package}. In the napari-quboseg folder, run: pip install ".[{EXTRAS[package]}]"'
        ) from None


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        with needing_extras(f"Reading {path}"):
            yield
    except (InputError, MemoryError, PermissionError):
        raise
    except Exception as error:  # Decoders meet a damaged file with every kind of error.
        raise InputError(
            f"{path} is truncated or damaged. Copy or export it again. ({str(error) or type(error).__name__})"
        ) from error


def check_room(path: Path, n_bytes: int) -> None:
    """Refuse to decode in one piece what would take over half of the free memory."""
    fix = "If it is not damaged, convert it to a tiled TIFF or to Zarr, which can be read in parts."
    require_memory(2 * n_bytes, f"Reading {path} in one piece", fix)
