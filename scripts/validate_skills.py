"""Check every skill's files and pin; with --run, run its verify.py too."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from nuscope import __version__
from nuscope.registry.skill import Skill, requirements, skill_folders

ROOT = Path(__file__).resolve().parents[1]
FILES = ("examples/invoke.json", "fixtures/generate.py", "fixtures/recorded.json", "verify.py")
SECTIONS = ("Scope", "Safety", "Usage", "Reproducibility")


def findings(skill, run):
    yield from (f"add {name}" for name in FILES if not (skill.folder / name).exists())
    yield from (f"add the section {name}" for name in SECTIONS if f"## {name}\n" not in skill.body)
    released = json.loads((ROOT / "registry/releases.json").read_bytes()).get(__version__, {})
    pinned = (skill.folder / "requirements.txt").read_text() == requirements(__version__)
    if not pinned or released.get(skill.name) != skill.recorded_digest():
        yield "its pin or recorded result is not the release's; run scripts/release.py"
    if run and subprocess.run([sys.executable, skill.folder / "verify.py"]).returncode:
        yield "verify.py failed"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run", action="store_true")
    run = parser.parse_args().run
    skills = [Skill.read(folder) for folder in skill_folders(ROOT / "skills")]
    found = [f"{skill.name}: {finding}" for skill in skills for finding in findings(skill, run)]
    print("\n".join(found) or f"{len(skills)} skills are valid")
    sys.exit(bool(found))
