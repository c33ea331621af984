"""Fit the prior's weights and the confidence curves of `structure`, on the tuning half only.

Weights come from a conditional logit over each image's candidates. The curves are logistic
regressions on cross-validated verdicts, so that they know how the weights fail on new layers.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from nuscope.analyze.crystal import _lines
from nuscope.analyze.crystal._elements import named_elements
from nuscope.analyze.crystal.reconstruction import calibration
from nuscope.analyze.crystal.reconstruction.ranking import hypotheses, weigh
from nuscope.model.errors import Declined
from scripts.benchmarks import _layers

# mode, seed (which also picks the microscope), and whether atoms simply add up
IMAGES = [("adf", 0, False), ("adf", 4, True), ("idpc", 0, False)]
FOLDS, RIDGE = 4, 0.001


@dataclass(frozen=True)
class Case:
    """One image's hypotheses, with the truth of each candidate."""

    index: int
    mode: str
    found: list
    symbols: list
    scene: _layers.Scene

    def truths(self, hypothesis):
        """For each candidate: whether its formula, its cell and each of its columns are right."""
        counts, projection = hypothesis.candidates.counts, hypothesis.projection
        true = _layers.composition(self.scene.symbols)
        formula = np.all(
            counts // np.gcd.reduce(counts, axis=1)[:, None] == [true[s] for s in self.symbols],
            axis=1,
        )
        cell = _layers.cell_error(self.scene, projection.cell) < 0.05
        contents = _layers.true_contents(self.scene, projection.fit.at, self.symbols)
        return formula, cell, np.all(hypothesis.candidates.contents == contents, axis=2) & cell

    def targets(self):
        """The wholly right candidates, or failing those the ones of the right formula."""
        truths = [self.truths(one) for one in self.found]
        exact = np.concatenate([formula & columns.all(axis=1) for formula, _, columns in truths])
        return exact if exact.any() else np.concatenate([formula for formula, _, _ in truths])


def cases():
    for mode, seed, additive in IMAGES:
        for index in _layers.split("tuning"):
            scene = _layers.render(index, seed, mode, additive=additive)
            elements = named_elements(scene.symbols)
            try:
                found = hypotheses(_lines.measure(scene.image, mode)[0], elements, mode)
            except Declined:
                continue
            if found:
                yield Case(
                    index, mode, found, [e.symbol for e in elements], replace(scene, image=None)
                )


def fit_weights(every):
    solvable = [(case, targets) for case in every if (targets := case.targets()).any()]
    names = list(every[0].found[0].traits)
    traits = np.hstack(
        [
            np.array(list(one.traits.values()), np.float32)
            for case, _ in solvable
            for one in case.found
        ]
    )
    right = np.concatenate([targets for _, targets in solvable])
    sizes = [len(targets) for _, targets in solvable]
    starts, owner = np.cumsum([0, *sizes[:-1]]), np.repeat(np.arange(len(sizes)), sizes)
    usual, ridge = np.eye(len(names))[0], RIDGE * len(sizes)

    def loss(weights):
        scores = weights.astype(np.float32) @ traits
        odds = np.exp((scores - np.maximum.reduceat(scores, starts)[owner]).clip(-60))
        total, won = np.add.reduceat(odds, starts), np.add.reduceat(odds * right, starts)
        share = won / total + 1e-5  # a hopeless image must not steer the fit
        slope = traits @ (
            odds * (1 / total[owner] - right / won[owner]) * (1 - 1e-5 / share)[owner]
        )
        return ridge * np.sum((weights - usual) ** 2) - np.log(share).sum(
            dtype=float
        ), slope + 2 * ridge * (weights - usual)

    start = usual - np.eye(len(names))[names.index("atoms")]
    weights = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 60}).x
    return dict(zip(names, weights.round(2).tolist(), strict=True))


def fit_curve(terms, right):
    terms, right = np.vstack(terms), np.hstack(right)

    def loss(curve):
        odds = terms @ curve
        return np.sum(np.logaddexp(0, odds) - right * odds) + curve[1:] @ curve[1:]

    curve = minimize(loss, np.zeros(terms.shape[1])).x
    print(
        f"right {right.mean():.3f}, Brier score {np.mean((expit(terms @ curve) - right) ** 2):.3f}"
    )
    return tuple(curve.round(2).tolist())


def cross_validated(every):
    """Each case with the verdict of weights that never saw its elements."""
    systems = sorted({tuple(case.symbols) for case in every})
    folds = [systems.index(tuple(case.symbols)) % FOLDS for case in every]
    for fold in range(FOLDS):
        weights = fit_weights([case for case, own in zip(every, folds, strict=True) if own != fold])
        for case in (case for case, own in zip(every, folds, strict=True) if own == fold):
            yield case, weigh(case.found, weights, case.mode)


def fit_curves(verdicts):
    terms, outcomes = {}, {}
    for case, verdict in verdicts:
        formula, cell, columns = case.truths(verdict.hypothesis)
        formula, columns = formula[verdict.index], columns[verdict.index]
        for name, right in {
            "formula": formula,
            "cell": cell,
            "whole": formula and cell,
            "column": columns,
        }.items():
            terms.setdefault(name, []).append(verdict.evidence[name])
            outcomes.setdefault(name, []).append(right)
    return {name: fit_curve(terms[name], outcomes[name]) for name in terms}


def write(weights, curves):
    Path(calibration.__file__).write_text(
        f'"""{calibration.__doc__}"""\n\n'
        f"WEIGHTS: dict[str, float] = {weights}\n"
        '"""The log odds that a unit of each of `plausibility.traits` adds to a candidate."""\n\n'
        f"CURVES: dict[str, tuple[float, ...]] = {curves}\n"
        '"""Logistic curves from the terms of `ranking.weigh` to the chance of being right."""\n'
    )


if __name__ == "__main__":
    tuning = list(cases())
    write(fit_weights(tuning), fit_curves(cross_validated(tuning)))
