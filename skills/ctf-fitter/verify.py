"""Both defocus values are within 0.3 %, and their angle within 2°."""

from nuscope.registry.harness import near, value, verify


def checks(answer, truth):
    angle = "astigmatism_angle"
    return [
        *(
            near(name, value(answer, name), truth[name], rel=0.003)
            for name in ("defocus_u", "defocus_v")
        ),
        near(angle, value(answer, angle), truth[angle], abs=2),
    ]


verify(__file__, checks)
