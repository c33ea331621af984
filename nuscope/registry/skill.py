"""A skill's folder, read."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from nuscope.model.errors import Unreadable
from nuscope.registry.location import bundled

_FRONT_MATTER = re.compile(r"---\n(.*?)\n---\n(.*)", re.DOTALL)


@dataclass(frozen=True)
class Skill:
    folder: Path
    front: dict[str, Any]
    body: str

    @classmethod
    def read(cls, folder: Path) -> "Skill":
        parts = _FRONT_MATTER.fullmatch((folder / "SKILL.md").read_text(encoding="utf-8-sig"))
        if parts is None:
            raise Unreadable(f"{folder.name}/SKILL.md has no front matter.", "Start it with ---.")
        return cls(folder, yaml.safe_load(parts[1]), parts[2])

    @property
    def name(self) -> str:
        return self.folder.name

    def recorded_digest(self) -> str:
        return hashlib.sha256((self.folder / "fixtures/recorded.json").read_bytes()).hexdigest()


def skill_folders(root: Path | None = None) -> list[Path]:
    return sorted(path.parent for path in (root or bundled("skills")).glob("*/SKILL.md"))


def requirements(version: str) -> str:
    """A skill's requirements.txt: our own wheel, and never a package of that name from an index."""
    return f"--no-index\n--find-links ../../dist\nnuscope-skills=={version}\n"
