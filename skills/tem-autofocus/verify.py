"""The focus is found within 3 nm in ten frames, and the instrument is left there."""

from nuscope.registry.harness import equal, near, value, verify


async def drive(call, example):
    found = await call(example["tool"], example["arguments"])
    return found | {"defocus": (await call("instrument_state", {}))["parameters"]["defocus"]}


def checks(answer, truth):
    return [
        near("focus", value(answer, "focus"), truth["focus_nm"], abs=3),
        near("defocus afterwards", answer["defocus"]["value"], truth["focus_nm"], abs=3),
        equal("frames", answer["exposures"], 10),
    ]


verify(
    __file__, checks, serve=("--instrument", "sim-stem", "--profile", "profile.yaml"), drive=drive
)
