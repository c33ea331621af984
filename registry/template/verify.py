"""TODO Check your own answer. As it stands: the count is exact and the diameter within 3 %."""

from nuscope.registry.harness import equal, near, value, verify


def checks(answer, truth):
    return [
        equal("count", value(answer, "count"), truth["count"]),
        near("d50", value(answer, "d50"), truth["diameter_nm"], rel=0.03),
    ]


verify(__file__, checks)
