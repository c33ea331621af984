"""The rows of one case: each interface and size beside the fastest peer, its check, its growth."""

import os
import shutil
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import nuscope
from scripts.benchmarks.harness import GROWTH_OF_MEMORY, GROWTH_OF_TIME, Failed, Row, peer_python
from scripts.benchmarks.sweep.case import SIZES, Case
from scripts.benchmarks.sweep.interfaces import TIMERS, Run

_FIGURES = {"cold": ("cold", "s"), "warm": ("warm", "s"), "peak memory": ("peak_mib", "MiB")}


@dataclass(frozen=True)
class Trial:
    """A case at one size, with the folder in which its input was written."""

    case: Case
    size: str
    folder: Path
    truth: dict | None = None
    mib: float = 0.0


def measure(trials, via, cpu):
    """`trials` are of one case, small first. Growth is Python's, or else the server's."""
    finished = {}
    for interface in (each for each in via if getattr(trials[0].case, each)):
        jobs = [getattr(trial.case, interface) for trial in trials]
        theirs = dict(_peers(trials, interface, cpu))
        with _runs(trials, jobs, cpu) as runs:
            ours = TIMERS[interface](runs)
            for at, trial in enumerate(trials):
                name = f"{trial.case.name}, {trial.size}, {interface}"
                if isinstance(ours[at], Failed):
                    yield Row(name, None, "", fault=ours[at].why)
                    continue
                yield from _figures(name, ours[at], {peer: of[at] for peer, of in theirs.items()})
                if trial.case.check and interface == "cli":
                    yield _checked(name, trial, runs[at].folder)
        if not any(isinstance(each, Failed) for each in ours):
            finished[interface] = ours
    best = finished.get("python") or finished.get("mcp") or finished.get("cli")
    if best and len(trials) > 1:
        yield from _growth(*trials, *best)


@contextmanager
def _runs(trials, jobs, cpu, python=sys.executable):
    """Each among links to its input, so that none meets what another wrote."""
    with TemporaryDirectory(dir=trials[0].folder.parent) as scratch:
        folders = [
            shutil.copytree(trial.folder, Path(scratch, trial.size), copy_function=os.link)
            for trial in trials
        ]
        yield [Run(job, folder, cpu, python) for job, folder in zip(jobs, folders, strict=True)]


def _peers(trials, interface, cpu):
    """The name of each peer that does the job through this interface, and its timings."""
    for sizes in zip(*(trial.case.peers for trial in trials), strict=True):
        peer, jobs = sizes[0], [getattr(each, interface, None) for each in sizes]
        if all(jobs):
            needs = peer.requirement
            python = peer_python(needs.split("==")[0], needs) if needs else sys.executable
            with _runs(trials, jobs, cpu, python) as runs:
                timings = TIMERS[interface](runs)
            for failure in (each for each in timings if isinstance(each, Failed)):
                print(f"{trials[0].case.name}: {peer.name} fails: {failure.why}", file=sys.stderr)
            yield peer.name, timings


def _figures(name, ours, theirs):
    finished = {peer: timing for peer, timing in theirs.items() if not isinstance(timing, Failed)}
    for label, (figure, unit) in _FIGURES.items():
        rivals = [(getattr(timing, figure), peer) for peer, timing in finished.items()]
        best = min((rival for rival in rivals if rival[0]), default=())
        if getattr(ours, figure) is not None:
            yield Row(f"{name}, {label}", getattr(ours, figure), unit, *best)


def _checked(name, trial, folder):
    check = trial.case.check
    error = check.error(nuscope.load(folder / "result0.h5"), trial.truth)
    fault = "" if error <= check.within else f"should be at most {check.within:g}"
    return Row(f"{name}, {check.what}", float(error), "", fault=fault)


def _growth(small, large, before, after):
    name, job = small.case.name, (SIZES[large.size] / SIZES[small.size]) ** small.case.power
    yield Row(f"{name}, growth of time", after.best / before.best / job, GROWTH_OF_TIME)
    added = (after.peak_mib - before.peak_mib) / (large.mib - small.mib)
    yield Row(f"{name}, growth of memory", added, GROWTH_OF_MEMORY)
