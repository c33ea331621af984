"""The formula, the plane group and each column are right, and the cell is within 0.01 Å."""

from nuscope.registry.harness import equal, near, value, verify


def checks(answer, truth):
    return [
        *(equal(name, value(answer, name), truth[name]) for name in ("formula", "plane_group")),
        *(near(side, value(answer, side), truth["a"], abs=0.001) for side in "ab"),
        equal("contents", answer["table"]["contents"], truth["contents"]),
        equal("attachments", answer["attachments"], ["structure.cif"]),
    ]


verify(__file__, checks)
