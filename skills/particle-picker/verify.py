"""F1 is at least 0.95, where a pick counts within a third of a diameter."""

import math

from nuscope.registry.harness import near, verify


def checks(answer, truth):
    picks = list(zip(answer["table"]["y_nm"], answer["table"]["x_nm"], strict=True))
    places = truth["places_nm"]
    found = sum(any(math.dist(place, pick) < 4 for pick in picks) for place in places)
    return [near("F1", 2 * found / (len(picks) + len(places)), 1, abs=0.05)]


verify(__file__, checks)
