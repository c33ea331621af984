"""The count is exact, and the size quantiles are within 2 %."""

from nuscope.registry.harness import equal, near, value, verify


def checks(answer, truth):
    sizes = [
        near(name, value(answer, name), truth[name], rel=0.02) for name in ("d10", "d50", "d90")
    ]
    return [equal("count", value(answer, "count"), truth["count"]), *sizes]


verify(__file__, checks)
