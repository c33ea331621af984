"""The elements and the number of phases are exact, and the area fractions within 0.01."""

from nuscope.registry.harness import equal, near, value, verify


def checks(answer, truth):
    pairs = zip(answer["table"]["area_fraction"], truth["area_fractions"], strict=False)
    return [
        equal("phases", value(answer, "phases"), len(truth["area_fractions"])),
        equal("elements", sorted(value(answer, "elements")), truth["elements"]),
        *(near(f"area {number}", *pair, abs=0.01) for number, pair in enumerate(pairs, 1)),
    ]


verify(__file__, checks)
