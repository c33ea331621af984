"""The harness behind every skill's verify.py.

It sends the skill's `examples/invoke.json` through a real MCP client to the installed package,
in a copy of `fixtures/sample`, then checks the answer against `fixtures/sample/truth.json` and
against `fixtures/recorded.json`. `verify.py --record` writes the latter.
"""

import asyncio
import json
import math
import os
import shutil
import sys
import tempfile
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from nuscope.io.loading import load
from nuscope.model.jsonable import plain
from nuscope.model.result import Result
from nuscope.seal.identity import create_identity, other_home

Json = dict[str, Any]
Call = Callable[[str, Json], Awaitable[Json]]
Drive = Callable[[Call, Json], Awaitable[Json]]
# Processors round differently, so a recorded result may move by this share of its tolerance.
_RECORDED_SHARE = 0.05


@dataclass(frozen=True)
class Check:
    """A measured thing against its truth. Without a tolerance they must be equal."""

    name: str
    measured: Any
    truth: Any
    tolerance: float | None = None

    def within(self, expected: Any, share: float = 1.0) -> bool:
        if self.tolerance is None or self.measured is None:
            return self.measured == expected
        return math.isclose(self.measured, expected, rel_tol=0, abs_tol=share * self.tolerance)


def near(name: str, measured: Any, truth: float, *, rel: float = 0, abs: float = 0) -> Check:
    return Check(name, plain(measured), truth, max(abs, rel * math.fabs(truth)))


def equal(name: str, measured: Any, truth: Any) -> Check:
    return Check(name, plain(measured), plain(truth))


def value(answer: Json, name: str) -> Any:
    return answer["values"][name]["value"]


async def _one_call(call: Call, example: Json) -> Json:
    return await call(example["tool"], example["arguments"])


def verify(
    script: str,
    checks: Callable[[Json, Json], Sequence[Check]],
    *,
    serve: Sequence[str] = (),
    drive: Drive = _one_call,
) -> NoReturn:
    """Run a skill's example and exit with 0 if `checks(answer, truth)` all hold.

    Where the answer names a sealed result, `answer["table"]` has its whole table. `serve` is
    further arguments for the server. `drive(call, example)` makes any calls that must come
    before or after the example's, and returns the answer.
    """
    skill = Path(script).resolve().parent
    example = json.loads((skill / "examples/invoke.json").read_bytes())
    truth = json.loads((skill / "fixtures/sample/truth.json").read_bytes())
    with tempfile.TemporaryDirectory() as scratch:
        answer = asyncio.run(_ask(skill, Path(scratch), example, serve, drive))
    results = checks(answer, truth)
    record = skill / "fixtures/recorded.json"
    if "--record" in sys.argv:
        record.write_text(json.dumps({c.name: vars(c) for c in results}, indent=1) + "\n")
    recorded = json.loads(record.read_bytes())
    failed = not results
    for check in results:
        before = recorded.get(check.name, {}).get("measured", math.nan)
        verdict = "ok"
        if not check.within(check.truth):
            verdict = "WRONG"
        elif not check.within(before, _RECORDED_SHARE):
            verdict = f"CHANGED from the recorded {before}"
        failed |= verdict != "ok"
        tolerance = "" if check.tolerance is None else f" ± {check.tolerance:.3g}"
        print(f"{check.name}: {check.measured} (truth {check.truth}{tolerance}) {verdict}")
    sys.exit(int(failed))


async def _ask(
    skill: Path, scratch: Path, example: Json, serve: Sequence[str], drive: Drive
) -> Json:
    from fastmcp import Client
    from fastmcp.client.transports import StdioTransport

    root, home = scratch / "sample", scratch / "home"
    shutil.copytree(skill / "fixtures/sample", root, ignore=shutil.ignore_patterns("truth.json"))
    with other_home(home):
        create_identity("Skill check key")
    arguments = ["-m", "nuscope", "serve", "--root", str(root), *serve]
    environment = dict(os.environ, NUSCOPE_HOME=str(home))
    transport = StdioTransport(sys.executable, arguments, environment, str(root), keep_alive=False)
    async with Client(transport) as client:

        async def call(tool: str, arguments: Json) -> Json:
            return (await client.call_tool(tool, arguments)).structured_content or {}

        answer = await drive(call, example)
    if answer.get("rows") and "file" in answer:
        with other_home(home):
            result = load(answer["file"])
        answer["table"] = plain(result.table) if isinstance(result, Result) else {}
    return answer
