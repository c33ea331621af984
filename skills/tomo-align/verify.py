"""The shifts are within 0.07 px (RMS), and the axis within 0.2°."""

import math

from nuscope.registry.harness import near, value, verify


def checks(answer, truth):
    found = [near("axis_angle", value(answer, "axis_angle"), truth["axis_angle"], abs=0.2)]
    for name in ("shift_y_nm", "shift_x_nm"):
        error = math.dist(answer["table"][name], truth[name]) / math.sqrt(answer["rows"])
        found.append(near(f"RMS error of {name}", error, 0, abs=0.07 * truth["pixel_nm"]))
    return found


verify(__file__, checks)
