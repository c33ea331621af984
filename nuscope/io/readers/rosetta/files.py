"""The other files that RosettaSciIO opens by itself, found and checked before it does."""

import os
import re
from pathlib import Path

from nuscope.io.sidecars import beside
from nuscope.model.caller import locate
from nuscope.model.errors import Unreadable

NEVER_LAZY = (".spx", ".elid", ".spc", ".eds", ".img", ".map")


def companions(path: Path) -> list[Path]:
    ending = path.suffix.lower()
    if ending == ".emi":
        series = re.compile(re.escape(path.stem) + r"_\d+\.(?i:ser)")
        names = sorted(filter(series.fullmatch, os.listdir(path.parent)))
        if not names:
            raise _missing(path, f"{path.stem}_1.ser", "values")
        return [locate(path.with_name(name)) for name in names]
    found = []
    if ending == ".mib":
        found = [beside(path, ".hdr")]
    elif ending == ".spd":
        found = [beside(path, ".spc"), beside(path, "_Img.ipr")]
    return [file for file in found if file is not None]


def _missing(path: Path, name: str, holds: str) -> Unreadable:
    return Unreadable(
        f"{path.name} needs {name}, which holds its {holds}.", "Copy that file to the same folder."
    )
