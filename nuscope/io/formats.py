"""The table of formats that we read."""

from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path

from nuscope.model.dataset import Dataset
from nuscope.model.errors import NuscopeError, Unreadable


@dataclass(frozen=True)
class Contents:
    """What a reader found: every signal, the main one first, and the other files it read."""

    signals: list[Dataset]
    sidecars: list[Path] = field(default_factory=list)


@dataclass(frozen=True)
class Format:
    """`reader` is a module of this package with `read(path) -> Contents`."""

    name: str
    endings: tuple[str, ...]
    reader: str


FORMATS = (
    Format("TIFF", (".tif", ".tiff"), "tiff"),
    Format("PNG or JPEG", (".png", ".jpg", ".jpeg"), "picture"),
    Format("DigitalMicrograph", (".dm3", ".dm4"), "rosetta"),
)
SEALED_ENDINGS = (".h5", ".hdf5", ".nxs")


def format_of(path: Path) -> Format | None:
    return next((known for known in FORMATS if path.suffix.lower() in known.endings), None)


def read_raw(path: Path) -> Contents:
    """Read an instrument file."""
    known = format_of(path)
    if known is None:
        endings = " ".join(ending for each in FORMATS for ending in each.endings)
        raise Unreadable(f"{path.name} is of no format that we read.", f"We read: {endings}.")
    try:
        return import_module(f"nuscope.io.{known.reader}").read(path)
    except NuscopeError:
        raise
    except Exception as error:  # other people's parsers raise anything on damaged bytes
        raise Unreadable(
            f"{path.name} cannot be read as {known.name} ({error}).",
            "Check that the copy is complete and that its ending is right.",
        ) from error
