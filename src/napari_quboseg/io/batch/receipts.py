"""How a rerun knows what is done. Each output has a hidden receipt of what went into it, and of what came out."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from napari_quboseg import __version__
from napari_quboseg.atomic import atomic_path
from napari_quboseg.io.georeference import mask_file_of, placing_files
from napari_quboseg.io.kinds import entries_of, is_dicom, is_zarr
from napari_quboseg.settings import Record

FOLDER = ".quboseg"
# Reading more than this only to recognise a file would rival the work that is saved.
HASHED_BYTES = 2**28


class Receipt(Record):
    work: str
    """The digest of the settings and the inputs."""
    outputs: str
    seconds: float
    message: str
    pixels: Mapping[int, int]

    def save(self, output: Path) -> None:
        with atomic_path(receipt_of(output), overwrite=True) as draft:
            draft.write_text(self.model_dump_json(), encoding="utf-8")


def receipt_of(output: Path) -> Path:
    return output.parent / FOLDER / f"{output.name}.json"


def valid_receipt(work: str, outputs: list[Path]) -> Receipt | None:
    """Return the receipt if this very work made the outputs, and they have not changed since."""
    try:
        receipt = Receipt.model_validate_json(receipt_of(outputs[0]).read_bytes())
    except (OSError, ValueError):
        return None
    return receipt if receipt.work == work and receipt.outputs == digest(None, outputs) else None


def digest(settings: object, paths: Iterable[Path | None]) -> str:
    """Return a digest of some settings and files. It holds no name, so a folder of results can be moved or shared."""
    document = [__version__, settings, [None if path is None else _fingerprint(path) for path in paths]]
    return hashlib.sha256(json.dumps(document).encode()).hexdigest()


def _fingerprint(path: Path) -> list[object]:
    files = sorted(filter(Path.is_file, _files_of(path)))
    statuses = [file.stat() for file in files]
    if sum(status.st_size for status in statuses) > HASHED_BYTES:
        return [(status.st_size, status.st_mtime_ns) for status in statuses]
    # A chunk's name says where its pixels go.
    names = [str(file.relative_to(path)) if path.is_dir() else "" for file in files]
    return [*names, *(hashlib.sha256(file.read_bytes()).hexdigest() for file in files)]


def _files_of(path: Path) -> Iterable[Path]:
    """Return all that is read for an image, and nothing else that happens to lie in its folder."""
    if path.is_dir():
        return path.rglob("*") if is_zarr(path) else filter(is_dicom, entries_of(path))
    return [path, mask_file_of(path), *placing_files(path)]
