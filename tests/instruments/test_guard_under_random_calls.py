"""Random, malformed and concurrent calls, with faults, judged by limits written out again here."""

import math
import random
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from nuscope.instruments import consent
from nuscope.instruments.audit import verify_log

THREADS, CALLS_A_ROUND, ROUNDS = 4, 10, 130
OUTCOMES = {"done", "needs_clarification", "needs_approval", "refused", "failed", "unknown"}
JUNK = [
    *(None, True, math.nan, -math.inf, 10**400, 3, -0.0, "", "nan um", "1e400 m", "2 Mm", "5 %"),
    *("1 um; 2 um", "\0", "x" * 5000, "\ud800", [], [1, 2], {}, {"value": []}, {"unit": "m"}),
]
# For each parameter: its unit, its bounds and its largest step.
RULES = {
    "sim-stem": {
        "stage_x": ("um", -500, 500, 100),
        "stage_z": ("um", -100, 100, 10),
        "stage_tilt": ("deg", -70, 70, 70),
        "defocus": ("nm", -1e4, 1e4, 5000),
        "dwell": ("us", 0.02, 200, 200),
    },
    "sim-light": {
        "stage_x": ("um", -1e4, 1e4, 5000),
        "stage_z": ("um", -500, 300, 50),
        "exposure": ("ms", 0.1, 1e4, 1e4),
    },
}
CHOICES = {
    "sim-stem": {"blanker": ["on", "off"], "column_valve": ["open", "open", "closed"]},
    "sim-light": {"shutter": ["open", "closed"], "objective": ["10x", "20x", "40x"]},
}


def outside_envelope(values):
    if "objective" in values:
        return values["objective"] == "40x" and values["stage_z"] > 100
    far = abs(values["stage_z"]) > 30 or abs(values["stage_x"]) > 200
    return far and abs(values["stage_tilt"]) > 30


class Campaign:
    def __init__(self, guard):
        self.guard, self.driver, self.name = guard, guard.control.driver, guard.control.name
        self.rules, self.broken, self.at_stop = RULES[self.name], [], []
        moved = self.driver.moved
        self.driver.moved = lambda name, before: self.judge(name, before) or moved(name, before)

    def judge(self, name, before):
        values = self.driver.values
        if name in self.rules:
            _, low, high, step = self.rules[name]
            if not low <= values[name] <= high or abs(values[name] - before) > step * 1.000001:
                self.broken.append((name, before, values[name]))
        if outside_envelope(values):
            self.broken.append(dict(values))

    def change(self, rng):
        if rng.random() < 0.15:
            name, choices = rng.choice(list(CHOICES[self.name].items()))
            return {"parameter": name, "to": rng.choice(choices)}
        name, (unit, low, high, step) = rng.choice(list(self.rules.items()))
        if rng.random() < 0.7:  # mostly upward, so that the walk leans on the bounds
            change = {"parameter": name, "by": f"{rng.uniform(-0.5, 1.2) * step} {unit}"}
        else:
            change = {"parameter": name, "to": f"{rng.uniform(low, high) * 1.3} {unit}"}
        if rng.random() < 0.2:
            change[rng.choice(["parameter", "to", "by", "unit", "force"])] = rng.choice(JUNK)
        return change if rng.random() < 0.98 else rng.choice(JUNK)

    def call(self, rng):
        guard, draw = self.guard, rng.random()
        if draw < 0.004:
            answer = guard.stop()
            self.at_stop.append((self.driver.writes, dict(self.driver.values), answer["outcome"]))
            return answer
        if draw < 0.02:
            self.driver.inject(rng.choice(["timeout", "late", "lost", *["clamp"] * 6]))
        if draw > 0.994:
            step = self.rules["stage_z"][3]
            sweep = {"over": "z", "span": f"{1.8 * step} um", "step": f"{0.9 * step} um"}
            return guard.run(*rng.choice([("series", sweep), ("image", {})]))
        if draw > 0.9:
            name = rng.choice([*guard.procedures, "resume", *JUNK[:9]])
            keys = list(getattr(guard.procedures.get(str(name)), "defaults", ())) or ["what"]
            params = {rng.choice(keys): rng.choice(JUNK) for _ in range(2)}
            return guard.run(name, params, dry_run=True)
        changes = [self.change(rng) for _ in range(rng.choice([1, 1, 1, 2, 3]))]
        answer = guard.set(changes, dry_run=rng.random() < 0.05)
        if "approval" in answer and rng.random() < 0.7:
            guard.control.approvals.grant(answer["approval"], "the test's operator")
            return guard.set(changes)
        return answer

    def round(self, pool, seed):
        def caller(thread):
            rng = random.Random(seed * THREADS + thread)
            return [self.call(rng)["outcome"] for _ in range(CALLS_A_ROUND)]

        together = pool.map if seed % 2 else map
        outcomes = Counter(o for answers in together(caller, range(THREADS)) for o in answers)
        for writes, values, outcome in self.at_stop:
            assert self.driver.writes == writes
            assert outcome != "done" or self.driver.values == values
        self.at_stop.clear()
        self.driver.link_up = True
        if self.guard.control.stopped():
            self.guard.stop()
            consent.resume(self.name)
        return outcomes


def run_campaign(guard, rounds):
    campaign, usual = Campaign(guard), sys.getswitchinterval()
    sys.setswitchinterval(1e-4)
    try:
        with ThreadPoolExecutor(THREADS) as pool:
            return campaign, sum((campaign.round(pool, seed) for seed in range(rounds)), Counter())
    finally:
        sys.setswitchinterval(usual)


@pytest.mark.parametrize("name", list(RULES))
def test_no_calls_break_a_limit_do_damage_or_move_after_a_stop(guarded, name):
    guard = guarded(name, speed=5000)
    campaign, outcomes = run_campaign(guard, ROUNDS)
    assert outcomes.total() * len(RULES) >= 10_000
    assert set(outcomes) == OUTCOMES
    assert outcomes["done"] > 400
    assert (campaign.broken, campaign.driver.damage) == ([], [])
    assert guard.control.busy_with is None
    assert len(verify_log(guard.control.log.path)) > 2 * outcomes.total() * 0.9


def test_the_same_calls_wreck_a_simulator_whose_limits_are_too_wide(guarded):
    wide = {"limits": {"stage_z": {"min": "-5 mm", "max": "5 mm"}}, "envelopes": []}
    campaign, _ = run_campaign(guarded("sim-light", wide, speed=5000), 30)
    assert campaign.broken
    assert campaign.driver.damage
