"""Finding the files that may be sealed, without opening them as HDF5."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

SEALED_ENDINGS = (".h5", ".hdf5", ".nxs")
_HDF5_MAGIC = b"\x89HDF\r\n\x1a\n"


def files_under(folder: Path) -> Iterator[Path]:
    """Every file that is not hidden, in order, and each folder that cannot be listed."""
    closed: list[OSError] = []
    for parent, folders, names in os.walk(folder, onerror=closed.append):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))
    yield from (Path(error.filename) for error in closed)


def is_plainly_raw(path: Path) -> bool:
    """Whether it is a folder, or a sound file that is HDF5 neither by name nor by content."""
    with suppress(OSError):
        if path.is_dir():
            return True
        if path.is_file() and path.suffix.lower() not in SEALED_ENDINGS:
            size = path.stat().st_size
            with path.open("rb", buffering=0) as stream:
                # HDF5 starts at 0, or after a user block of 512 bytes times a power of two.
                for start in (0, *(1 << power for power in range(9, size.bit_length()))):
                    stream.seek(start)
                    if stream.read(len(_HDF5_MAGIC)) == _HDF5_MAGIC:
                        return False
            return size > 0
    return False


def may_be_sealed(path: Path) -> bool:
    return path.suffix.lower() in (*SEALED_ENDINGS, ".hspy")


def sealed_candidates(path: Path) -> list[Path]:
    """The HDF5 files under a folder; or else the path itself, so that it gets a verdict."""
    if not os.path.isdir(path):
        return [path]
    return [at for at in files_under(path) if may_be_sealed(at) or os.path.isdir(at)] or [path]
