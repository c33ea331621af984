"""Recording steps in the provenance of datasets and results."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from nuscope.model.arrays import freeze
from nuscope.model.dataset import Dataset
from nuscope.model.jsonable import plain
from nuscope.model.provenance import FROM_MEMORY, UNTRACKED_EDIT, Digest, Item, Provenance, Step
from nuscope.model.result import Result
from nuscope.seal.content import BACKGROUND_BYTES, ContentDigest
from nuscope.seal.privacy import without_folders


def file_item(path: Path, role: str = "file") -> Item:
    """A raw file, named by its SHA-256 and its name alone: folders are nobody's business."""
    stream = path.open("rb")
    large = path.stat().st_size > BACKGROUND_BYTES
    digest = Digest(lambda: _sha256(stream), background=True) if large else Digest(_sha256(stream))
    return Item(role, path.name, digest, status="unsealed")


def folder_item(folder: Path, members: Sequence[Path]) -> Item:
    """A folder, named by the SHA-256 of what `sha256sum` prints for the files read from it."""

    def digest() -> str:
        listing = hashlib.sha256()
        for member in members:
            name = member.relative_to(folder) if member.is_relative_to(folder) else member.name
            own = _sha256(member.open("rb")).removeprefix("sha256:")
            listing.update(os.fsencode(f"{own}  {Path(name).as_posix()}\n"))
        return f"sha256:{listing.hexdigest()}"

    large = sum(member.stat().st_size for member in members) > BACKGROUND_BYTES
    known = Digest(digest, background=True) if large else Digest(digest())
    return Item("file", folder.name, known, status="unsealed")


def _sha256(stream: BinaryIO) -> str:
    digest = hashlib.sha256()
    with stream:
        while block := stream.read(4 << 20):
            digest.update(block)
    return f"sha256:{digest.hexdigest()}"


def up_to_date(content: Dataset | Result) -> Provenance:
    """The history of `content` as it is now, owning up to any change that no step made."""
    content.check()
    history, digest = content.provenance, ContentDigest(content)
    if history.head is not None and digest.same_as(history.head.digest):
        return history
    if isinstance(content, Dataset):
        made: tuple[Item, ...] = (Item("data", content.name, digest),)
    else:
        held = (Item("data", each.name, ContentDigest(each)) for each in content.datasets())
        made = (Item("result", content.op, digest), *held)
    if history.head is None:
        return history.then(Step(FROM_MEMORY, {}, (), made))
    return history.then(Step(UNTRACKED_EDIT, {}, (history.head,), made))


def record(
    made: Dataset | Result,
    op: str,
    params: Mapping[str, Any],
    parents: Sequence[tuple[str, Provenance]] = (),
    files: Sequence[Item] = (),
) -> None:
    """Make `made` read-only, and give it its parents' histories and the step that made it.

    `parents` are the inputs' roles and `up_to_date` histories, the main input first.
    """
    datasets = [made] if isinstance(made, Dataset) else made.datasets()
    for dataset in datasets:
        dataset.data = freeze(dataset.data)
    outputs = [Item("data", dataset.name, ContentDigest(dataset)) for dataset in datasets]
    heads = list(outputs)
    if isinstance(made, Result):
        made.params = without_folders(made.params)
        made.table = {name: freeze(np.array(column)) for name, column in made.table.items()}
        outputs.insert(0, Item("result", op, ContentDigest(made)))
        if made.table:
            outputs.append(Item("table", op, ContentDigest(made.table)))
    inputs = [replace(parent.head, role=role) for role, parent in parents if parent.head]
    step = Step(op, without_folders(plain(params)), (*inputs, *files), tuple(outputs))
    history = made.provenance = Provenance.joined(parent for _, parent in parents).then(step)
    for dataset, head in zip(datasets, heads, strict=True):
        dataset.provenance = replace(history, head=head)
