"""What the rules share: a finding, and a way to run a skill's scripts."""

import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

TIME_LIMIT_S = 300


@dataclass(frozen=True)
class Finding:
    rule: str
    file: Path
    problem: str
    remedy: str

    def __str__(self) -> str:
        return f"{os.path.relpath(self.file)}: [{self.rule}] {self.problem} {self.remedy}"


def run_script(words: Sequence[str | Path], isolated: bool = False) -> tuple[int, str]:
    """The exit code and the output. `isolated` hides the checkout from the interpreter."""
    # A new environment has no bytecode, and without writing it every process would compile anew.
    dropped = ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE") if isolated else ()
    environment = {name: value for name, value in os.environ.items() if name not in dropped}
    try:
        done = subprocess.run(
            words,
            env=environment | {"PYTHONUTF8": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=TIME_LIMIT_S,
        )
    except subprocess.TimeoutExpired:
        return -1, f"It was stopped after {TIME_LIMIT_S} s."
    return done.returncode, done.stdout + (done.stderr if done.returncode else "")


def last_lines(output: str) -> str:
    """The end of a script's output, without the checks that passed."""
    lines = [line.strip() for line in output.splitlines() if line and not line.endswith(" ok")]
    return " | ".join(lines[-4:])[-600:]
