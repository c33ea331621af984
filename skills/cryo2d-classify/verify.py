"""Purity is at least 0.95, and each view has a confident class."""

from collections import Counter

from nuscope.registry.harness import equal, near, value, verify


def checks(answer, truth):
    pairs = Counter(zip(answer["table"]["class"], truth["views"], strict=True))
    majority = {chosen: count for (chosen, _), count in reversed(pairs.most_common())}
    return [
        near("purity", sum(majority.values()) / len(truth["views"]), 1, abs=0.05),
        equal("confident classes", value(answer, "confident_classes"), len(set(truth["views"]))),
    ]


verify(__file__, checks)
