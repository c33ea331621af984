"""The manifest: every path, attribute and value of an HDF5 file, and how two manifests differ."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import h5py
import numpy as np

from nuscope.model.arrays import LAZY_BYTES
from nuscope.model.errors import Unreadable
from nuscope.seal.chunks import filters_of, read_pieces
from nuscope.seal.digest import digest_array, digest_pieces, type_name

STATEMENT = "/entry/seal/statement"
SIGNATURES = "/entry/seal/signatures"
MAX_OBJECTS = 100_000
MAX_DEPTH = 32
MAX_TEXT_BYTES = 256 << 20
_BEST_COMPRESSION = 1100  # deflate cannot pass 1032 to 1
_NUMBERS = (h5py.h5t.INTEGER, h5py.h5t.FLOAT)

Manifest = dict[str, dict[str, Any]]


@dataclass
class Survey:
    """A file's structure, found without reading any array.

    `entries` lack the datasets' digests; `forbidden` names what a seal cannot cover.
    """

    entries: Manifest = field(default_factory=dict)
    datasets: dict[str, h5py.Dataset] = field(default_factory=dict)
    forbidden: list[str] = field(default_factory=list)


def survey(file: h5py.File) -> Survey:
    """Walk every link. `visititems` would skip soft, external and second hard links."""
    found = Survey()
    first_paths: dict[Any, str] = {}
    pending: list[tuple[str, Any]] = [("/", file["/"])]
    while pending:
        path, node = pending.pop()
        if len(found.entries) > MAX_OBJECTS or path.count("/") > MAX_DEPTH:
            raise Unreadable("The file has more objects than a seal can.", "Get a good copy.")
        first = first_paths.setdefault(node.id, path)
        entry = found.entries[path] = {"attributes": _attributes(path, node, found.forbidden)}
        if isinstance(node, h5py.Group):
            entry["kind"] = "group"
            if first != path:
                found.forbidden.append(f"{path} is a second link to the group {first}")
            else:
                pending += reversed(list(_children(path, node, found.forbidden)))
        elif isinstance(node, h5py.Dataset):
            entry |= {"kind": "dataset"} | _describe(path, node.id, found.forbidden)
            if first != path:
                entry["same_as"] = first
            if node.is_virtual or node.external:
                found.forbidden.append(f"{path} keeps its values outside the file")
            found.datasets[path] = node
        else:
            entry["kind"] = "type"
    return found


def _children(path: str, group: h5py.Group, forbidden: list[str]) -> Iterator[tuple[str, Any]]:
    for name in sorted(group.id):
        child = f"{path.rstrip('/')}/{name.decode()}"
        if group.id.links.get_info(name).type == h5py.h5l.TYPE_HARD:
            yield child, group[name]
        else:
            forbidden.append(f"{child} is a soft or external link")


def _attributes(path: str, node: Any, forbidden: list[str]) -> dict[str, Any]:
    described = {}
    for index in range(h5py.h5a.get_num_attrs(node.id)):
        stored = h5py.h5a.open(node.id, index=index)
        name = stored.name.decode()
        entry = described[name] = _describe(f"{path} attribute {name}", stored, forbidden)
        if entry["type"] is not None:
            values = np.zeros(entry["shape"], stored.dtype)
            stored.read(values)
            entry["digest"] = digest_array(values)
    return described


def _describe(label: str, stored: Any, forbidden: list[str]) -> dict[str, Any]:
    shape = stored.shape
    name = None if shape is None else _stored_type(stored.get_type())
    if name is None:
        forbidden.append(f"{label} has a type that a seal cannot cover")
    return {"type": name, "shape": list(shape or ())}


def _stored_type(stored: Any) -> str | None:
    family = stored.get_class()
    if family == h5py.h5t.STRING:
        return "string"
    if family in _NUMBERS:
        return type_name(stored.dtype)
    # h5py stores booleans as an enum and complex numbers as a compound; no other is covered.
    if family in (h5py.h5t.ENUM, h5py.h5t.COMPOUND) and stored.dtype.kind in "bc":
        return type_name(stored.dtype)
    return None


def check_readable(datasets: Mapping[str, h5py.Dataset], file_bytes: int) -> None:
    """Refuse, before reading them, values that the file cannot hold or we cannot decode."""
    declared = 0
    for path, stored in {d.id: (path, d) for path, d in datasets.items()}.values():
        size = max(stored.nbytes, math.prod(stored.chunks or ()) * stored.dtype.itemsize)
        declared += size
        is_text = stored.dtype.kind in "SO"
        if declared > _BEST_COMPRESSION * file_bytes or (is_text and size > MAX_TEXT_BYTES):
            raise Unreadable(
                f"{path} declares {size} bytes, more than this file can hold.", "Get a good copy."
            )
        for code in filters_of(stored):
            if not h5py.h5z.filter_avail(code):
                raise Unreadable(
                    f"{path} is compressed with HDF5 filter {code}, which is not installed.",
                    "Repack it with `h5repack -f GZIP=1` where the filter is.",
                )


def add_digests(
    found: Survey, known: Mapping[str, str], wanted: Callable[[str], bool] = lambda path: False
) -> dict[str, np.ndarray]:
    """Read every dataset whose digest is not `known`; return the smaller `wanted` ones' values."""
    digests = {found.datasets[path].id: digest for path, digest in known.items()}
    datasets = {p: found.datasets[p] for p, e in found.entries.items() if e["kind"] == "dataset"}
    to_keep = {d.id: d for path, d in datasets.items() if wanted(path) and d.nbytes <= LAZY_BYTES}
    kept = {key: np.empty(stored.shape, stored.dtype) for key, stored in to_keep.items()}
    for path, stored in datasets.items():
        if stored.id not in digests:
            digests[stored.id] = digest_pieces(_pieces(stored, kept.get(stored.id)))
        found.entries[path]["digest"] = digests[stored.id]
    return {path: kept[stored.id] for path, stored in datasets.items() if stored.id in kept}


def _pieces(stored: h5py.Dataset, copy: np.ndarray | None) -> Iterator[np.ndarray]:
    for where, piece in read_pieces(stored):
        if copy is not None:
            copy[where] = piece
        yield piece


def structure_differences(sealed: Manifest, present: Manifest) -> list[str]:
    """Paths, kinds, types, shapes and links that differ, as sentences."""
    problems = [f"{path} is missing" for path in sealed if path not in present]
    problems += [f"{path} was added" for path in present if path not in sealed]
    words = {"kind": "kind", "type": "type", "shape": "shape", "same_as": "hard link"}
    for path in sorted(sealed.keys() & present.keys()):
        was, now = sealed[path], present[path]
        problems += [
            f"{path} changed its {word} from {was.get(key)} to {now.get(key)}"
            for key, word in words.items()
            if was.get(key) != now.get(key)
        ]
        before, after = was["attributes"], now["attributes"]
        for name in sorted(before.keys() | after.keys()):
            if before.get(name) != after.get(name):
                what = "changed" if name in before else "was added"
                problems.append(
                    f"{path} attribute {name} {what if name in after else 'is missing'}"
                )
    return problems


def value_differences(sealed: Manifest, present: Manifest) -> list[str]:
    return [
        f"{path} has changed values"
        for path, entry in present.items()
        if entry.get("digest") != sealed[path].get("digest")
    ]
