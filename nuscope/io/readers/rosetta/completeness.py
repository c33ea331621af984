"""Refusing files that are cut short, where RosettaSciIO would pad them, hang or crash."""

import struct
from pathlib import Path
from typing import Any

from nuscope.io.lazy import require_bytes
from nuscope.io.text import number
from nuscope.model.errors import Unreadable

_BCF_HEAD, _BCF_FIRST_CHUNK = struct.Struct("<8s288xI28xI"), 280
_BLOCKFILE_HEAD, _BLOCKFILE_FRAME_HEAD_BYTES = struct.Struct("<6s6xI4xH2xHH"), 6
_BZIP2_END, _BZIP2_TAIL_BYTES = 0x177245385090, 11


def require_whole(path: Path) -> None:
    check = {".bcf": _bcf, ".blo": _blockfile, ".elid": _elid}.get(path.suffix.lower())
    if check is not None:
        check(path)


def _head(path: Path, layout: struct.Struct, mark: bytes) -> tuple[int, ...]:
    require_bytes(path, layout.size)
    with path.open("rb") as stream:
        found, *numbers = layout.unpack(stream.read(layout.size))
    if found != mark:
        raise ValueError(f"it does not begin with {mark.decode()}")
    return tuple(numbers)


def _bcf(path: Path) -> None:
    chunk_bytes, chunks = _head(path, _BCF_HEAD, b"AAMVHFSS")
    require_bytes(path, _BCF_FIRST_CHUNK + chunk_bytes * chunks)


def _blockfile(path: Path) -> None:
    start, width, columns, rows = _head(path, _BLOCKFILE_HEAD, b"IMGBLO")
    require_bytes(path, start + rows * columns * (width**2 + _BLOCKFILE_FRAME_HEAD_BYTES))


def _elid(path: Path) -> None:
    """It is one bzip2 stream, which ends in a mark, a checksum and up to seven spare bits."""
    _head(path, struct.Struct(f"3s{_BZIP2_TAIL_BYTES}x"), b"BZh")
    with path.open("rb") as stream:
        stream.seek(-_BZIP2_TAIL_BYTES, 2)
        tail = int.from_bytes(stream.read(), "big")
    if all((tail >> (32 + spare)) % 2**48 != _BZIP2_END for spare in range(8)):
        raise EOFError("it is cut short: its compressed stream has no end")


def merlin_frames(path: Path, vendor: dict[str, Any]) -> int:
    """How many frames a Merlin file holds, if those are all that its .hdr lists."""
    properties = vendor["mib_properties"]
    frames = int(properties["frame_number_in_file"])
    listed = number(vendor.get("hdr_file", {}).get("Frames in Acquisition (Number)")) or 0
    if frames < listed:
        raise Unreadable(
            f"{path.name} is cut short: it holds {frames} of the {listed:g} frames in its .hdr.",
            "Copy it again; or, if the scan was stopped early, move the .hdr away.",
        )
    return frames
