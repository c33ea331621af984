"""The roughness is within 3 % of the rendered surface's."""

from nuscope.registry.harness import near, value, verify


def checks(answer, truth):
    return [near(name, value(answer, name), truth[name], rel=0.03) for name in ("sq", "sa", "sz")]


verify(__file__, checks)
