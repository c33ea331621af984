"""Finding the files under a folder that may be sealed."""

import os
from collections.abc import Iterator
from pathlib import Path

SEALED_ENDINGS = (".h5", ".hdf5", ".nxs")


def files_under(folder: Path) -> Iterator[Path]:
    """Every file that is not hidden, in order, and each folder that cannot be listed."""
    closed: list[OSError] = []
    for parent, folders, names in os.walk(folder, onerror=closed.append):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))
    yield from (Path(error.filename) for error in closed)


def may_be_sealed(path: Path) -> bool:
    return path.suffix.lower() in (*SEALED_ENDINGS, ".hspy")


def sealed_candidates(path: Path) -> list[Path]:
    """The HDF5 files under a folder; or else the path itself, so that it gets a verdict."""
    if not os.path.isdir(path):
        return [path]
    return [at for at in files_under(path) if may_be_sealed(at) or os.path.isdir(at)] or [path]
