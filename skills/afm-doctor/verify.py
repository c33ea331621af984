"""The right steps are applied, and the true surface's Sq and step height come back."""

from nuscope.registry.harness import equal, near, value, verify


async def drive(call, example):
    levelled = await call(example["tool"], example["arguments"])
    measured = await call(example["tool"], {"path": levelled["file"], "op": "roughness"})
    return levelled | {"values": levelled["values"] | measured["values"]}


def checks(answer, truth):
    heights = [near(n, value(answer, n), truth[n], abs=0.3) for n in ("sq", "step_height")]
    return [equal("steps", value(answer, "steps"), truth["steps"]), *heights]


verify(__file__, checks, drive=drive)
