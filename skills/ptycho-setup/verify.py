"""The defocus, the step and the dose are those of the formula."""

from nuscope.registry.harness import near, value, verify


def checks(answer, truth):
    return [near(name, value(answer, name), truth[name], rel=1e-4) for name in truth]


verify(__file__, checks, serve=("--instrument", "sim-stem", "--profile", "profile.yaml"))
