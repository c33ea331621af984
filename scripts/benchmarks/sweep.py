"""Every operation through Python, the command line and MCP, cold and warm, small and large.

The small input is a skill's sample. The large one is that sample tiled to about ten times its size.
"""

import asyncio
import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
from fastmcp import Client
from fastmcp.client.transports import StdioTransport

import nuscope
from nuscope.analyze import catalog
from nuscope.model.caller import calling
from nuscope.registry.skill import all_skills
from scripts.benchmarks.harness import Row, command_beside, time_command, time_python

REQUIRED = {
    "calibrate": {"pixel_size_nm": 2, "reason": "a benchmark"},
    "crop": {"x_px": [2, 40], "y_px": [2, 40]},
}


def _cases(folder):
    """For each operation, its skill's example, or else the first sample on which it answers."""
    examples, samples = {}, []
    for skill in all_skills():
        home = shutil.copytree(skill.folder / "fixtures/sample", folder / skill.name)
        arguments = json.loads((skill.folder / "examples/invoke.json").read_bytes())["arguments"]
        samples += sorted(path for path in home.iterdir() if path.suffix != ".json")
        if "op" in arguments:
            examples[arguments["op"]] = home / arguments["path"], arguments.get("params", {})
    samples.sort(key=lambda path: path.parent.name != "sem-particle-size")
    for operation in catalog.operations():
        tries = [(path, REQUIRED.get(operation.name, {})) for path in samples]
        tries = [examples[operation.name]] if operation.name in examples else tries
        yield operation.name, next((t for t in tries if _answers(operation, *t)), None)


def _answers(operation, path, params):
    try:
        with calling(base=path.parent):
            operation(nuscope.load(path), **params)
    except nuscope.NuscopeError:
        return False
    return True


def _tiled(path):
    """The sample with its image axes tiled 3 × 3; None for a spectrum or a pattern."""
    small = nuscope.load(path)
    counts = [3 if axis.name in ("y", "x") else 1 for axis in getattr(small, "axes", ())]
    if 3 not in counts:
        return None
    axes = [replace(a, size=a.size * n) for a, n in zip(small.axes, counts, strict=True)]
    large = small.derive(np.tile(small.array, counts), axes, unit=small.unit)
    return nuscope.save(large, path.with_suffix(".large.h5"), overwrite=True)


async def _over_mcp(op, path, params):
    words = ["-m", "nuscope", "serve", "--root", str(path.parent)]
    times = []
    transport = StdioTransport(sys.executable, words, dict(os.environ), keep_alive=False)
    async with Client(transport) as client:
        for _ in range(3):
            start = time.perf_counter()
            await client.call_tool(
                "nuscope_analyze", {"path": path.name, "op": op, "params": params}
            )
            times.append(time.perf_counter() - start)
    return times


def _in_python(op, path, params):
    call = f"nuscope.analyze.{op}(nuscope.load({path.name!r}), **{params!r})"
    return time_python("import nuscope", call, path.parent, repeats=2)


def run(folder):
    for op, case in _cases(folder):
        if case is None:
            print(f"{op}: no skill's sample fits it with defaults", file=sys.stderr)
            continue
        path, params = case
        small = _in_python(op, path, params)
        yield Row(f"{op}: Python, cold", small.first, "s")
        yield Row(f"{op}: Python, warm", small.best, "s")
        options = [f"--{k}={v if isinstance(v, str) else json.dumps(v)}" for k, v in params.items()]
        words = [command_beside(sys.executable), "analyze", path.name, op, *options]
        yield Row(f"{op}: command line", time_command(words, path.parent, 1), "s")
        times = asyncio.run(_over_mcp(op, path, params))
        yield Row(f"{op}: MCP, cold", times[0], "s")
        yield Row(f"{op}: MCP, warm", min(times), "s")
        if tiled := _tiled(path):
            try:
                large = _in_python(op, tiled, params)
            except subprocess.CalledProcessError:
                print(f"{op}: declines its tiled sample", file=sys.stderr)
                continue
            yield Row(f"{op}: Python, warm, 9 × the size", large.best, "s")
            yield Row(f"{op}: peak memory at 9 × the size", large.peak_mib, "MiB")
