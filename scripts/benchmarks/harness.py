"""Timing us and a peer in separate processes, and reporting both.

A benchmark is a module here whose `run(folder)` yields a `Row` for each figure.
"""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from uv import find_uv_bin

GROWTH_OF_TIME, GROWTH_OF_MEMORY = "× the job's growth", "MiB a MiB of added input"
"""The units of rows that the ranking takes for growth."""

# Children count, so that a statement may start a command. Our own `ru_maxrss` is no use, as a
# process inherits it from the one that started it.
_TIMER = """
import resource as _resource, time as _time
def _now():
    children = _resource.getrusage(_resource.RUSAGE_CHILDREN)
    return _time.process_time() + sum(children[:2]) if {cpu} else _time.perf_counter()
_marks = [_now()]
{setup}
_marks.append(_now())
for repeat in range({repeats}):
    {statement}
    _marks.append(_now())
    if _marks[-1] - _marks[1] > ({patience.seconds} if repeat else {patience.first_seconds}):
        break
_own = [int(line.split()[1]) for line in open("/proc/self/status") if "VmHWM" in line]
print([_marks, max(*_own, _resource.getrusage(_resource.RUSAGE_CHILDREN).ru_maxrss) / 1024])
"""


class Failed(Exception):
    """What was to be timed did not finish."""

    @property
    def why(self):
        return str(self).splitlines()[-1]


@dataclass(frozen=True)
class Row:
    """One figure, and the peer's where there is one. A `fault` says what is wrong with ours."""

    name: str
    ours: float | None
    unit: str
    peer: float | None = None
    peer_name: str = ""
    fault: str = ""

    @property
    def speedup(self):
        return self.peer / self.ours if self.peer and self.unit == "s" else None

    def __str__(self):
        parts = [f"{self.name:60}", self.ours is not None and f"{self.ours:.4g} {self.unit}"]
        parts.append(self.peer is not None and f"{self.peer_name} {self.peer:.4g} {self.unit}")
        parts += [self.speedup and f"({self.speedup:.2f}×)", self.fault]
        return "  ".join(filter(None, parts))


@dataclass(frozen=True)
class Timing:
    """The seconds that the setup and each call took."""

    setup: float
    calls: list[float]
    peak_mib: float

    @property
    def first(self):
        return self.calls[0]

    @property
    def best(self):
        return min(self.calls)

    @property
    def cold(self):
        """The first call with its imports and loading, wherever each side does them."""
        return self.setup + self.first

    @property
    def warm(self):
        return min(self.calls[1:], default=None)


@dataclass(frozen=True)
class Patience:
    """Stop repeating once the calls have taken `seconds`, or the first alone `first_seconds`."""

    seconds: float = 1e9
    first_seconds: float = 1e9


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


def _environment_of(program):
    """NUScope 0.5 keeps its key under HOME, so a peer gets another; its caches stay."""
    if Path(program).parent == Path(sys.executable).parent:
        return None
    cache = os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")
    return os.environ | {"HOME": os.environ["NUSCOPE_HOME"], "XDG_CACHE_HOME": str(cache)}


def output_of(words, folder):
    done = subprocess.run(
        words, cwd=folder, env=_environment_of(words[0]), capture_output=True, text=True
    )
    if done.returncode:
        raise Failed(done.stderr.strip() or f"It ended with {done.returncode}.")
    return done.stdout


def time_python(
    setup, statement, folder, python=sys.executable, repeats=3, *, patience=None, cpu=False
):
    """Time one line in a new process; it may use `repeat` to name its outputs."""
    patience = patience or Patience()
    code = _TIMER.format(
        setup=setup, statement=statement, repeats=repeats, patience=patience, cpu=cpu
    )
    marks, peak = json.loads(output_of([python, "-c", code], folder).splitlines()[-1])
    setup, *calls = (end - start for start, end in pairwise(marks))
    return Timing(setup, calls, peak)


def time_command(words, folder, repeats=7):
    """The best time of a whole process."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        output_of(words, folder)
        times.append(time.perf_counter() - start)
    return min(times)


def command_beside(python, name="nuscope"):
    return Path(python).with_name(name)
