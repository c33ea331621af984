"""A structure travels with a result's data, so that `relax` can follow `structure`."""

from dataclasses import replace
from typing import TYPE_CHECKING

from nuscope.model.dataset import Dataset
from nuscope.model.errors import Declined

if TYPE_CHECKING:
    from ase import Atoms

_KEY = "structure"


def carrying(data: Dataset, atoms: "Atoms") -> Dataset:
    stored = {
        "symbols": list(atoms.symbols),
        "cell": atoms.cell.array.tolist(),
        "positions": atoms.positions.tolist(),
    }
    return replace(data, vendor={_KEY: stored})


def carries(data: Dataset) -> bool:
    stored = data.vendor.get(_KEY)
    return isinstance(stored, dict) and stored.keys() == {"symbols", "cell", "positions"}


def carried(data: Dataset) -> "Atoms":
    from ase import Atoms

    if not carries(data):
        raise Declined(
            f"{data.name!r} holds no crystal structure.",
            "Run `structure` on the image, and give its result.",
        )
    return Atoms(**data.vendor[_KEY], pbc=True)
