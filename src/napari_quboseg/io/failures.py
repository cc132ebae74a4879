"""Turn whatever a format's library raises into a sentence that names the file and the fix."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from napari_quboseg.errors import InputError, needing_extras
from napari_quboseg.memory import require_memory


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
