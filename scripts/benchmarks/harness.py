"""Timing us and a peer in separate processes, and reporting both.

A benchmark is a module here whose `run(folder)` yields a `Row` for each figure.
"""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from uv import find_uv_bin

_TIMER = """
import json, resource, time
{setup}
times = []
for repeat in range({repeats}):
    start = time.perf_counter()
    {statement}
    times.append(time.perf_counter() - start)
peak = [line for line in open("/proc/self/status") if line.startswith("VmHWM")][0]
print(json.dumps([times, int(peak.split()[1]) / 1024]))
"""


@dataclass(frozen=True)
class Row:
    """One figure, and the peer's where there is one."""

    name: str
    ours: float
    unit: str
    peer: float | None = None
    peer_name: str = ""

    def __str__(self):
        beside = "" if self.peer is None else f"  {self.peer_name} {self.peer:.4g} {self.unit}"
        ratio = f"  ({self.peer / self.ours:.1f}×)" if self.peer and self.unit == "s" else ""
        return f"{self.name:60} {self.ours:.4g} {self.unit}{beside}{ratio}"


@dataclass(frozen=True)
class Timing:
    first: float
    best: float
    peak_mib: float


def peer_python(name, *requirements):
    """The interpreter of a peer's own environment, made on first use."""
    folder = Path(os.environ.get("NUSCOPE_PEERS", Path.home() / ".cache/nuscope-peers")) / name
    python = folder / "bin/python"
    if not (folder / "ready").exists():
        uv = find_uv_bin()
        subprocess.run([uv, "venv", "-q", "--clear", "-p", sys.executable, folder], check=True)
        install = [uv, "pip", "install", "-q", "--compile-bytecode", "-p", python]
        subprocess.run([*install, *requirements], check=True)
        (folder / "ready").touch()
    return python


def time_python(setup, statement, folder, python=sys.executable, repeats=3):
    """Time one line in a new process; it may use `repeat` to name its outputs."""
    code = _TIMER.format(setup=setup, statement=statement, repeats=repeats)
    done = subprocess.run([python, "-c", code], cwd=folder, stdout=subprocess.PIPE, check=True)
    times, peak = json.loads(done.stdout.splitlines()[-1])
    return Timing(times[0], min(times), peak)


def time_command(words, folder, repeats=7):
    """The best time of a whole process."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        subprocess.run(words, cwd=folder, capture_output=True, check=True)
        times.append(time.perf_counter() - start)
    return min(times)


def command_beside(python, name="nuscope"):
    return Path(python).with_name(name)
