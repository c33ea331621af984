"""Checking a file against its seal."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np

from nuscope.model.caller import PathLike, locate
from nuscope.model.errors import Unreadable
from nuscope.seal import manifest
from nuscope.seal.envelope import open_envelope
from nuscope.seal.manifest import SIGNATURES, STATEMENT, Survey
from nuscope.seal.report import Report, Signer, Status
from nuscope.seal.statement import Statement, seal_id
from nuscope.seal.trust import trusted_names

# What h5py and the codecs raise on damaged bytes.
DAMAGE = (OSError, RuntimeError, KeyError, ValueError, TypeError, OverflowError, MemoryError)
_HDF5_MAGIC = b"\x89HDF\r\n\x1a\n"
_HDF5_ENDINGS = (".h5", ".hdf5", ".nxs")
_MARKS = ("entry/seal", "entry/record/content")


def verify(path: PathLike) -> Report:
    """Say, offline, whether a file is intact and who signed it. A bad file never raises."""
    report, file = open_verified(locate(path))
    if file is not None:
        file.close()
    return report


def open_verified(
    path: Path, keep: dict[str, np.ndarray] | None = None
) -> tuple[Report, h5py.File | None]:
    """The verdict, and the still open file if it is intact; `keep` gets the verified values."""
    file = None
    try:
        file = _open_sealed(path)
        report = _check(path, file, keep) if file else Report(str(path), "unsealed")
    except (Unreadable, *DAMAGE) as error:
        report = Report(str(path), "unreadable", problems=(_cause(error),))
    if file is not None and not report.intact:
        file.close()
    return report, file if report.intact else None


def _cause(error: BaseException) -> str:
    if isinstance(error, FileNotFoundError):
        return "There is no such file. Check the path."
    if isinstance(error, Unreadable):
        return str(error)
    return f"The file cannot be read ({error}). Get a good copy."


def _open_sealed(path: Path) -> h5py.File | None:
    """The open file if it has, or once had, a seal."""
    if path.is_dir():
        return None
    if not path.stat().st_size:
        raise Unreadable("The file is empty.", "Copy it again from its source.")
    with path.open("rb") as stream:
        claims_hdf5 = stream.read(8) == _HDF5_MAGIC or path.suffix.lower() in _HDF5_ENDINGS
    if not (claims_hdf5 or h5py.is_hdf5(path)):
        return None
    file = h5py.File(path, "r", locking=False)
    sealed = False
    try:
        sealed = any(_has_link(file, mark) for mark in _MARKS)
    finally:
        if not sealed:
            file.close()
    return file if sealed else None


def _has_link(group: Any, path: str) -> bool:
    """Like `path in group`, but it opens no other file, and a diverted `entry` counts."""
    name, _, rest = path.partition("/")
    if not isinstance(group, h5py.Group) or not group.id.links.exists(name.encode()):
        return False
    if group.id.links.get_info(name.encode()).type != h5py.h5l.TYPE_HARD:
        return "Experiments" in group.file
    return not rest or _has_link(group[name], rest)


def _check(path: Path, file: h5py.File, keep: dict[str, np.ndarray] | None) -> Report:
    def tampered(*problems: str) -> Report:
        return Report(str(path), "tampered", problems=problems)

    found = manifest.survey(file)
    if problems := found.forbidden + _seal_problems(found):
        return tampered(*problems)
    seal = {name: found.datasets.pop(name) for name in (STATEMENT, SIGNATURES)}
    manifest.check_readable(seal, path.stat().st_size)
    stored = {name: bytes(dataset[()]) for name, dataset in seal.items()}
    for name in seal:
        del found.entries[name]
    try:
        statement = Statement.parse(stored[STATEMENT])
    except ValueError as error:
        return tampered(f"{STATEMENT} changed: {error}")

    identifier = seal_id(stored[STATEMENT])
    signers, problems = check_signatures(stored[SIGNATURES], identifier, statement.author_key)
    problems += manifest.structure_differences(statement.manifest, found.entries)
    # Values are read only where their shape and type are still the sealed ones.
    found.entries = {
        name: entry
        for name, entry in found.entries.items()
        if name in statement.manifest
        and all(entry.get(k) == statement.manifest[name].get(k) for k in ("kind", "type", "shape"))
    }
    comparable = {name: d for name, d in found.datasets.items() if name in found.entries}
    manifest.check_readable(comparable, path.stat().st_size)
    manifest.add_digests(found, {}, keep)
    problems += manifest.value_differences(statement.manifest, found.entries)
    if keep is not None:
        keep |= {name: np.array(text) for name, text in stored.items()}
    status = "tampered" if problems else _standing(signers)
    return Report(str(path), status, identifier, statement.created, signers, tuple(problems))


def _seal_problems(found: Survey) -> list[str]:
    """The two objects outside the manifest may be nothing but plain text."""
    text = {"kind": "dataset", "type": "string", "shape": [], "attributes": {}}
    problems = []
    for name in (STATEMENT, SIGNATURES):
        entry = found.entries.get(name)
        if entry is None:
            problems.append(f"{name} is missing")
        elif entry["attributes"]:
            problems += [f"{name} attribute {extra} was added" for extra in entry["attributes"]]
        elif entry != text:
            problems.append(f"{name} is no longer plain text")
    return problems


def check_signatures(
    lines: bytes, identifier: str, author_key: str | None
) -> tuple[tuple[Signer, ...], list[str]]:
    """The valid signatures on a seal, and what is wrong with the rest."""
    names = trusted_names()
    signers: list[Signer] = []
    problems = []
    seen = set()
    for number, line in enumerate(lines.split(b"\n") if lines else (), 1):
        try:
            signature = open_envelope(line, identifier)
            if line in seen:
                raise ValueError("it repeats an earlier one")
            seen.add(line)
            signers.append(Signer(signature, names.get(signature.person.public_key)))
        except ValueError as error:
            problems.append(f"{SIGNATURES} signature {number} is invalid: {error}")
    authors = {s.signature.person.public_key for s in signers if s.signature.role == "author"}
    if author_key is not None and author_key not in list(authors):
        problems.append(f"{SIGNATURES} lacks the author's signature")
    return tuple(signers), problems


def _standing(signers: tuple[Signer, ...]) -> Status:
    if any(signer.trusted_as is not None for signer in signers):
        return "trusted"
    return "unknown-signer" if signers else "unsigned"
