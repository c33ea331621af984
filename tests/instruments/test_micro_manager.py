"""Micro-Manager's real core and demo adapters, in a server of their own, as they can abort one."""

import asyncio
import os
import sys

import pytest
import yaml
from fastmcp import Client
from fastmcp.client.transports import StdioTransport

import nuscope
from nuscope.analyze.kernels.registration import measure_shift

pytest.importorskip("mm_test_adapters")


async def session(transport):
    async def allow(*_):
        return {"value": True}

    async with Client(transport, elicitation_handler=allow) as client:

        async def call(tool, **arguments):
            return (await client.call_tool(tool, arguments)).structured_content

        async def to(**values):
            changes = [{"parameter": name, "to": value} for name, value in values.items()]
            return (await call("instrument_set", changes=changes))["outcome"]

        async def state(name):
            return (await call("instrument_state"))["parameters"][name]["value"]

        assert await to(stage_z="nan um") == "refused"
        for start in ("13 um", "-6 um"):
            assert await to(stage_z=start) == "done"
            assert (await call("instrument_run", procedure="autofocus"))["outcome"] == "done"
            assert abs(await state("stage_z")) < 0.3

        before = nuscope.load((await call("acquire_image"))["file"])
        assert await to(stage_x="20 um", stage_y="-10 um", exposure="15 ms") == "done"
        after = nuscope.load((await call("acquire_image"))["file"])
        assert measure_shift(before.array, after.array).shift == pytest.approx((10, -20), abs=0.3)
        assert (after.axes[0].scale, after.metadata.exposure_ms) == (1000, 15)
        assert after.metadata.simulated

        depths = {"start": "-6 um", "stop": "3 um", "step": "3 um"}
        stack = await call("acquire_series", over="z", channels=["DAPI", "FITC"], **depths)
        assert stack["sharpest"]["FITC"]["index"] == 2
        lock = await call("acquire_series", frames=2, drift_lock=True)
        assert lock["worst_shift_px"] < 1
        assert (await call("instrument_run", procedure="hardware_autofocus"))["outcome"] == "done"
        assert await to(objective="40x") == "done"
        assert await state("pixel_size") == 0.25

        assert await to(shutter="open") == "done"
        move = asyncio.create_task(to(stage_x="1900 um"))
        while await state("stage_x") < 30:
            await asyncio.sleep(0.01)
        assert (await call("instrument_stop"))["outcome"] == "done"
        assert await move == "failed"
        assert await state("stage_x") < 1800
        assert await state("shutter") == "closed"


def test_the_demo_microscope(tmp_path, home, cli):
    profile = yaml.safe_load(cli("instrument", "profile", "micro-manager")[1]["profile"])
    profile["connection"]["properties"]["XY"] = {"Velocity": 0.2}  # mm/s, slow enough to halt
    (home / "demo.yaml").write_text(yaml.safe_dump(profile))
    words = [
        "serve",
        "--root",
        tmp_path,
        "--instrument",
        "micro-manager",
        "--profile",
        home / "demo.yaml",
    ]
    arguments = ["-m", "nuscope", *map(str, words)]
    with (home / "errors.txt").open("w") as errors:
        options = {"keep_alive": False, "log_file": errors}
        asyncio.run(session(StdioTransport(sys.executable, arguments, dict(os.environ), **options)))
