"""The rows of one case: each interface and size beside the fastest peer, the growth, the check."""

import os
import shutil
import sys
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory

import nuscope
from scripts.benchmarks.harness import GROWTH_OF_MEMORY, GROWTH_OF_TIME, Failed, Row, peer_python
from scripts.benchmarks.sweep import interfaces
from scripts.benchmarks.sweep.case import SIZES

TIMERS = {
    "python": interfaces.time_script,
    "cli": interfaces.time_words,
    "mcp": interfaces.time_call,
}
_FIGURES = {"cold": ("cold", "s"), "warm": ("warm", "s"), "peak memory": ("peak_mib", "MiB")}


@dataclass(frozen=True)
class Input:
    """A specimen as it was written at one size."""

    folder: Path
    truth: dict | None = None
    mib: float = 0.0


def measure(sized, via, cpu):
    """`sized` has the case and its input under each size's name."""
    timings = {}
    for size, (case, given) in sized.items():
        for interface in (each for each in via if getattr(case, each)):
            name = f"{case.name}, {size}, {interface}"
            try:
                timings[size, interface] = yield from _through(name, interface, case, given, cpu)
            except Failed as failure:
                yield Row(name, None, "", fault=str(failure).splitlines()[-1])
                break  # the other interfaces would only fail as slowly
    both = [each for each in via if all((size, each) in timings for size in SIZES)]
    if both:
        yield from _growth(sized, *(timings[size, both[0]] for size in SIZES))


def _through(name, interface, case, given, cpu):
    """Yields the rows, and returns our timing."""
    with _scratch(given) as folder:
        ours = TIMERS[interface](getattr(case, interface), Path(folder), cpu)
        if case.check and interface == "cli":
            yield _checked(name, case.check, Path(folder), given.truth)
    theirs = dict(_peers(interface, case, given, cpu))
    for label, (figure, unit) in _FIGURES.items():
        rivals = [(getattr(t, figure), peer) for peer, t in theirs.items() if getattr(t, figure)]
        if getattr(ours, figure) is not None:
            best = min(rivals, key=itemgetter(0), default=())
            yield Row(f"{name}, {label}", getattr(ours, figure), unit, *best)
    return ours


def _scratch(given):
    """A folder with links to the input, so that no run meets what another wrote."""
    scratch = TemporaryDirectory(dir=given.folder.parent)
    shutil.copytree(given.folder, scratch.name, copy_function=os.link, dirs_exist_ok=True)
    return scratch


def _peers(interface, case, given, cpu):
    for peer in case.peers:
        if job := getattr(peer, interface, None):
            needs = peer.requirement
            python = peer_python(needs.split("==")[0], needs) if needs else sys.executable
            with _scratch(given) as folder:
                try:
                    yield peer.name, TIMERS[interface](job, Path(folder), cpu, python)
                except Failed as failure:
                    why = str(failure).splitlines()[-1]
                    print(f"{case.name}: {peer.name} fails: {why}", file=sys.stderr)


def _checked(name, check, folder, truth):
    error = check.error(nuscope.load(folder / check.result), truth)
    fault = "" if error <= check.within else f"should be at most {check.within:g}"
    return Row(f"{name}, {check.what}", float(error), "", fault=fault)


def _growth(sized, small, large):
    (case, usual), (_, grown) = sized.values()
    job = (SIZES["large"] / SIZES["small"]) ** case.power
    yield Row(f"{case.name}, growth of time", large.best / small.best / job, GROWTH_OF_TIME)
    added = (large.peak_mib - small.peak_mib) / (grown.mib - usual.mib)
    yield Row(f"{case.name}, growth of memory", added, GROWTH_OF_MEMORY)
