"""Saving: sealed HDF5, or an export chosen by the file's ending."""

from collections.abc import Sequence
from pathlib import Path

from nuscope.io.formats import SEALED_ENDINGS
from nuscope.io.tables import write_csv
from nuscope.model.caller import PathLike, locate
from nuscope.model.dataset import Dataset
from nuscope.model.errors import InvalidArgument
from nuscope.model.result import Result
from nuscope.seal.identity import own_identity
from nuscope.seal.writing import write_sealed


def save(
    content: Dataset | Result | Sequence[Dataset], path: PathLike, *, overwrite: bool = False
) -> Path:
    """Seal datasets or a result, signed if the user has an identity; other endings export."""
    target = locate(path)
    whole = [content] if isinstance(content, Dataset) else content
    if not isinstance(whole, Result) and not (
        isinstance(whole, Sequence) and whole and all(isinstance(d, Dataset) for d in whole)
    ):
        raise InvalidArgument(
            f"A {type(content).__name__} cannot be saved.", "Give a Dataset or a Result."
        )
    if target.suffix.lower() in SEALED_ENDINGS:
        return write_sealed(whole, target, own_identity(), overwrite=overwrite)[0]
    if target.suffix.lower() == ".csv" and isinstance(whole, Result):
        write_csv(whole, target, overwrite=overwrite)
        return target
    raise InvalidArgument(
        f"These data cannot be saved as {target.name}.", "End the name in .h5, or .csv for a table."
    )
