"""One writer for every format."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from napari_quboseg.atomic import atomic_path, check_target
from napari_quboseg.errors import InputError, needing_extras
from napari_quboseg.io.georeference import placing_files, sidecar_of
from napari_quboseg.io.image import UNKNOWN, ImageFile, Layout
from napari_quboseg.io.kinds import NPY, TIFF, WRITERS, ZARR, Kind, is_zarr, suffix_of
from napari_quboseg.io.spool import computed


def write_labels(path: str | os.PathLike[str], labels: Any, *, overwrite: bool = False, narrow: bool = True) -> None:
    """Write labels in the format that the suffix names. The file appears whole or not at all.

    `labels` is a NumPy or dask array, or `image.labelled(array)` to keep an image's axes and its place in the world.
    With `narrow`, they are stored in the smallest type that holds every id.
    """
    path = Path(path)
    if not isinstance(labels, ImageFile):
        labels = ImageFile(data=labels, axes="TZYX"[-labels.ndim :].rjust(labels.ndim, UNKNOWN))
    check_output(path, labels, overwrite)
    if UNKNOWN in labels.axes and writer_for(path) not in (TIFF, NPY):
        raise InputError(f"{path} cannot hold labels of shape {labels.data.shape} on these axes. Use .tif.")
    labels = in_writing_order(path, replace(labels, data=_narrowed(labels.data)) if narrow else labels)
    with computed(labels.data, path) as data, atomic_path(path, overwrite) as draft:
        writer_for(path).module.write(draft, replace(labels, data=data))
        if path.exists() and overwrite:
            _remove_sidecars(path)
        # A format may need a sidecar, which goes first so that the labels never appear without their place.
        for sidecar in set(draft.parent.iterdir()) - {draft}:
            check_target(path.with_name(sidecar.name), overwrite)
            sidecar.replace(path.with_name(sidecar.name))


def in_writing_order(path: Path, labels: ImageFile) -> ImageFile:
    """Return the labels with time first, for a format that names its axes."""
    if not labels.time_axis or writer_for(path) == NPY:
        return labels
    return replace(labels, data=np.moveaxis(labels.data, labels.time_axis, 0), axes="T" + labels.axes.replace("T", ""))


def writer_for(path: Path) -> Kind:
    if (kind := WRITERS.get(suffix_of(path))) is None:
        raise InputError(f"Labels cannot be written as {path.name}. End the name with one of {', '.join(WRITERS)}.")
    return kind


def check_output(path: Path, image: Layout, overwrite: bool) -> None:
    """Refuse a file that cannot hold the labels of this image, before any work is spent on them."""
    kind = writer_for(path)
    check_target(path, overwrite)
    if path.is_dir() and not (kind == ZARR and is_zarr(path)):
        raise InputError(f"{path} is a folder, and will not be replaced. Choose another name.")
    if image.n_spatial not in (2, 3):
        return
    with needing_extras(f"Writing {path}"):
        module = kind.module
        if hasattr(module, "check"):
            module.check(path, image)


def check_writable(folder: Path) -> None:
    """Refuse a folder that can be neither written to nor made."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        reason = "read-only" if nearest.is_dir() else "a file"
        raise InputError(f"Nothing can be written in {nearest}, which is {reason}. Choose another folder.")


def _remove_sidecars(path: Path) -> None:
    """GDAL would give new labels the place and the overviews of those that they replace."""
    if sidecar_of(path) in placing_files(path):
        sidecar_of(path).unlink()
    path.with_name(f"{path.name}.ovr").unlink(missing_ok=True)


def _narrowed(labels: Any) -> Any:
    """Return the labels in the smallest type that holds every id, of those that all the formats know."""
    if labels.dtype.kind not in "biu" or labels.ndim < 2:
        raise InputError(f"Labels must be whole numbers in 2D or more, not {labels.dtype} of shape {labels.shape}.")
    if labels.dtype == np.uint8:
        return labels
    if isinstance(labels, np.ndarray):
        low, high = int(labels.min()), int(labels.max())
    else:
        # Finding the ids of lazy labels would mean computing them twice.
        low, high = (0, 1) if labels.dtype == bool else (np.iinfo(labels.dtype).min, np.iinfo(labels.dtype).max)
    types = (np.uint8, np.uint16, np.uint32, np.int32, np.int64, np.uint64)
    dtype = next(dtype for dtype in types if np.iinfo(dtype).min <= low and high <= np.iinfo(dtype).max)
    return labels if labels.dtype == dtype else labels.astype(dtype)
