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
    "preview of a 256² image": ("nuscope_preview", {"path": "sem.tif"}),
}
THINKING_S = 2.5  # an agent's, before its next call
BARE_SERVER = """
import fastmcp
server = fastmcp.FastMCP("bare")
server.tool(lambda: {}, name="nothing")
server.run(show_banner=False, log_level="WARNING")
"""


async def _timed(client, tool, arguments):
    start = time.perf_counter()
    await client.call_tool(tool, arguments)
    return time.perf_counter() - start


def _client(folder, *words):
    environment = dict(os.environ, NUSCOPE_HOME=str(folder / "home"))
    environment["FASTMCP_CHECK_FOR_UPDATES"] = "off"
    return Client(StdioTransport(sys.executable, list(words), environment, keep_alive=False))


async def _session(folder):
    start = time.perf_counter()
    async with _client(folder, "-c", BARE_SERVER) as client:
        await client.call_tool("nothing")
        bare = time.perf_counter() - start
        empty = min([await _timed(client, "nothing", {}) for _ in range(10)])
    start = time.perf_counter()
    async with _client(folder, "-m", "nuscope", "serve", "--root", str(folder)) as client:
        await client.call_tool(*CALLS["skill search"])
        launch = time.perf_counter() - start
        rows = [
            Row("MCP server, from launch to its first answer", launch, "s", bare, "bare fastmcp"),
            Row("a call that does nothing, on bare fastmcp", empty, "s"),
        ]
        await asyncio.sleep(THINKING_S)
        for name, call in CALLS.items():
            first, *later = [await _timed(client, *call) for _ in range(6)]
            rows.append(Row(f"{name} over MCP, first after a pause", first, "s"))
            rows.append(Row(f"{name} over MCP, warm", min(later), "s"))
        tools = [t.model_dump(by_alias=True, exclude_none=True) for t in await client.list_tools()]
    size = len(json.dumps(tools, separators=(",", ":")))
    return [*rows, Row("MCP tool list", size, "characters")]


def run(folder):
    write_sem(folder / "sem.tif", discs(1, 256, 20).image, 2.5)
    sessions = [asyncio.run(_session(folder)) for _ in range(3)]
    for rows in zip(*sessions, strict=True):
        yield min(rows, key=lambda row: row.ours)
