"""The MCP server over standard input and output: start-up, warm calls and its tool list's size."""

import asyncio
import json
import os
import sys
import time

from fastmcp import Client
from fastmcp.client.transports import StdioTransport

from fixtures.particles import discs
from fixtures.thermo import write_sem
from scripts.benchmarks.harness import Row

CALLS = {
    "skill search": ("skills_search", {"query": "how larg are the grains of my powdr"}),
    "particles of a 256² image": ("nuscope_analyze", {"path": "sem.tif", "op": "particles"}),
}


async def _timed(client, tool, arguments):
    start = time.perf_counter()
    await client.call_tool(tool, arguments)
    return time.perf_counter() - start


async def _session(folder):
    words = ["-m", "nuscope", "serve", "--root", str(folder)]
    environment = dict(os.environ, NUSCOPE_HOME=str(folder / "home"))
    start = time.perf_counter()
    async with Client(
        StdioTransport(sys.executable, words, environment, keep_alive=False)
    ) as client:
        await client.call_tool(*CALLS["skill search"])
        rows = [
            Row("MCP server, from launch to its first answer", time.perf_counter() - start, "s")
        ]
        for name, call in CALLS.items():
            times = [await _timed(client, *call) for _ in range(10)]
            rows.append(Row(f"{name} over MCP, warm", min(times), "s"))
        tools = [t.model_dump(by_alias=True, exclude_none=True) for t in await client.list_tools()]
    size = len(json.dumps(tools, separators=(",", ":")))
    return [*rows, Row("MCP tool list", size, "characters")]


def run(folder):
    write_sem(folder / "sem.tif", discs(1, 256, 20).image, 2.5)
    sessions = [asyncio.run(_session(folder)) for _ in range(3)]
    for rows in zip(*sessions, strict=True):
        yield min(rows, key=lambda row: row.ours)
