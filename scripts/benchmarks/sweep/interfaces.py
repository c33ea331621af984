"""Timing one job through Python, the command line or MCP, each time in a new process."""

import asyncio
import json
import os
import sys
import time
from pathlib import Path

import psutil
from fastmcp import Client
from fastmcp.client.transports import StdioTransport

from fixtures.samples import write_profile
from scripts.benchmarks.harness import Failed, Patience, Timing, command_beside, time_python
from scripts.benchmarks.sweep.case import NEW

# A job that takes seconds is not repeated: its imports no longer matter.
PATIENCE = Patience(seconds=0.3, first_seconds=3.0)
MOST_CALLS = 20
LONGEST_S = 120


def time_script(script, folder, cpu, python=sys.executable):
    return time_python(
        script.setup, script.statement, folder, python, MOST_CALLS, patience=PATIENCE, cpu=cpu
    )


def time_words(words, folder, cpu, python=sys.executable):
    """Whole processes. The first also compiles whatever has not run since it was installed."""
    words = [str(command_beside(python)), *words]
    statement = (
        f"sys.exit(1) if run([word.replace({NEW!r}, str(repeat)) for word in {words!r}], "
        f"timeout={LONGEST_S}, stdout=DEVNULL).returncode else None"
    )
    setup = "import sys; from subprocess import DEVNULL, run"
    timing = time_python(setup, statement, folder, repeats=2, patience=PATIENCE, cpu=cpu)
    return Timing(0, timing.calls, timing.peak_mib)


def time_call(call, folder, cpu):
    """On a new server that has answered the handshake, as an agent finds it."""
    return asyncio.run(_session(call, folder, cpu))


async def _session(call, folder, cpu):
    words = ["-m", "nuscope", "serve", "--root", str(folder)]
    if call.instrument:
        write_profile(folder)
        words += ["--instrument", call.instrument, "--profile", "profile.yaml"]
    environment = dict(os.environ, FASTMCP_CHECK_FOR_UPDATES="off")
    log = folder / "server.log"
    transport = StdioTransport(sys.executable, words, environment, str(folder), False, log)
    async with Client(transport, timeout=LONGEST_S) as client:
        await client.list_tools()
        [server] = (each for each in psutil.Process().children() if words[4] in each.cmdline())
        now = (lambda: _cpu_seconds(server)) if cpu else time.perf_counter
        calls = []
        for repeat in range(MOST_CALLS):
            start = now()
            await _answer(client, call, repeat)
            calls.append(now() - start)
            if sum(calls) > (PATIENCE.seconds if repeat else PATIENCE.first_seconds):
                break
        return Timing(0, calls, _peak_mib(server))


async def _answer(client, call, repeat):
    """Make the call, and wait for the job that it may start."""
    tool, arguments = call.tool, json.loads(json.dumps(call.arguments).replace(NEW, str(repeat)))
    while True:
        done = await client.call_tool(tool, arguments, raise_on_error=False)
        answer = done.structured_content or {}
        state = answer.get("outcome") or ("job" in answer and answer["state"]) or "done"
        if done.is_error or state not in ("done", "running"):
            raise Failed(done.content[0].text)
        if state == "done":
            return
        tool, arguments = "job_status", {"job": answer["job"], "wait_s": 60}


def _cpu_seconds(process):
    """With its workers'. Its own comes from its CPU clock, as psutil's ticks are 10 ms long."""
    own = time.clock_gettime((~process.pid << 3) | 2)  # Linux's id for that clock
    workers = sum(sum(child.cpu_times()[:2]) for child in process.children(recursive=True))
    return own + workers + sum(process.cpu_times()[2:4])


def _peak_mib(process):
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) / 1024 for line in lines if line.startswith("VmHWM"))
