"""Write a file or folder so that it appears whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from napari_quboseg.errors import InputError


def check_target(path: Path, overwrite: bool) -> None:
    """Refuse a path that `atomic_path` would refuse, before any work is spent on it."""
    if path.exists() and not overwrite:
        raise InputError(f"{path} already exists. Choose another name, or ask to overwrite it.")


@contextmanager
def atomic_path(path: Path, overwrite: bool = False) -> Iterator[Path]:
    """Yield a hidden path with the same name. What is written there replaces `path` if the block succeeds."""
    check_target(path, overwrite)
    with writing(path), folder_beside(path) as folder:
        draft = Path(folder, path.name)
        yield draft
        check_target(path, overwrite)
        if path.is_dir() and draft.is_dir():
            # A folder cannot be renamed over another.
            path.rename(draft.with_name(f"old-{path.name}"))
        draft.replace(path)


def folder_beside(path: Path) -> TemporaryDirectory[str]:
    """Return a hidden scratch folder on the same disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return TemporaryDirectory(prefix=".unfinished-", dir=path.parent)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """The system's own message names no file, or the hidden draft."""
    try:
        yield
    except OSError as error:
        reason = error.strerror or error
        raise OSError(f"{path} could not be written: {reason}. Free some space, or choose another folder.") from error
