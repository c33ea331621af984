"""An intact file passes with its seal id, and an edited one fails with the edit named."""

from nuscope.registry.harness import equal, verify


async def drive(call, example):
    answer = await call(example["tool"], example["arguments"])
    return answer | {"edited": await call(example["tool"], {"path": "edited.h5"})}


def checks(answer, truth):
    named = [problem.split()[0] for problem in answer["edited"]["problems"]]
    return [
        equal("status", answer["status"], truth["status"]),
        equal("seal id", answer["seal_id"], truth["seal_id"]),
        equal("status when edited", answer["edited"]["status"], truth["edited"]),
        equal("named as changed", named, [truth["changed"]]),
    ]


verify(__file__, checks, drive=drive)
