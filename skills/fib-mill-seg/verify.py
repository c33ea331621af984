"""The lamella lies along the target and through its middle, and the cuts come in order."""

from nuscope.registry.harness import equal, near, value, verify


def checks(answer, truth):
    names = answer["table"]["name"]
    return [
        near("centre_y", value(answer, "center_y"), truth["centre_nm"][0], abs=80),
        near("centre_x", value(answer, "center_x"), truth["centre_nm"][1], abs=80),
        near("orientation", value(answer, "orientation"), truth["orientation"], abs=0.5),
        near("volume", value(answer, "milled_volume"), truth["milled_volume"], rel=1e-3),
        equal("trenches first", names.index("back trench") < names.index("undercut"), True),
    ]


verify(__file__, checks)
