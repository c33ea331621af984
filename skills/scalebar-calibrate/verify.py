"""Both pixel sizes are within 0.1 %, and so is the error of the file's scale."""

from nuscope.registry.harness import near, value, verify


def checks(answer, truth):
    sizes = [
        near(n, value(answer, n), truth[n], rel=0.001) for n in ("pixel_size_x", "pixel_size_y")
    ]
    return sizes + [near(n, value(answer, n), truth[n], abs=0.1) for n in ("skew", "scale_error_x")]


verify(__file__, checks)
