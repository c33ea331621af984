"""Starting a skill: from the working example in registry/template, or from someone's SKILL.md."""

import json
import re
from pathlib import Path

import yaml

from nuscope.model.errors import AlreadyExists, InvalidArgument
from nuscope.model.version import VERSION
from nuscope.registry.installing import write_files
from nuscope.registry.location import bundled
from nuscope.registry.skill import Skill, requirements

_NAME = re.compile(r"(?=.{1,64}$)[a-z0-9]+(-[a-z0-9]+)*")
_SPEC_KEYS = ("license", "compatibility", "allowed-tools")
_CREDIT_KEYS = ("org", "repo")


def scaffold(name: str, parent: Path, source: Path | None = None) -> Path:
    """Write the new skill's folder in `parent`.

    Of a `source`, the text and the example call are kept. Its scripts are not: here a check must
    go through the real server.
    """
    if not _NAME.fullmatch(name):
        raise InvalidArgument(
            f"{name[:80]!r} cannot name a skill.",
            "Use up to 64 lower-case letters, digits and single hyphens, as in grain-size.",
        )
    folder = parent / name
    if folder.exists():
        raise AlreadyExists(f"{folder} already exists.", "Choose another name, or another --to.")
    template = Skill.read(bundled("registry") / "template")
    skill = Skill.read(source.parent if source.is_file() else source) if source else template
    files = template.files() | {
        "SKILL.md": _skill_md(name, skill, template).encode(),
        "requirements.txt": requirements(VERSION).encode(),
    }
    if (example := skill.usage()) is not None:
        files["examples/invoke.json"] = f"{json.dumps(example)}\n".encode()
    write_files(files, folder)
    return folder


def _skill_md(name: str, skill: Skill, template: Skill) -> str:
    metadata = {key: text or "TODO" for key, text in skill.metadata.items()}
    if "metadata" not in skill.front:
        metadata["kind"] = "TODO"  # in em-skills it is the kind of program, not of data
    metadata |= {key: str(skill.front[key]) for key in _CREDIT_KEYS if key in skill.front}
    description = skill.description or skill.front.get("summary") or template.description
    front = {"name": name, "description": description}
    front |= {key: skill.front[key] for key in _SPEC_KEYS if key in skill.front}
    text = yaml.safe_dump(
        front | {"metadata": metadata}, sort_keys=False, allow_unicode=True, width=2000
    )
    lacking = [
        f"\n## {heading}\n\n{content}\n"
        for heading, content in template.sections.items()
        if heading not in skill.sections
    ]
    return f"---\n{text}---\n{skill.body}{''.join(lacking)}"
