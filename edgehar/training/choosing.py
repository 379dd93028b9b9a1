"""Without a budget: validate a short list of set-ups, and take the best."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from edgehar.limits import MAX_MODEL_FEATURES
from edgehar.models.family import Family, configure
from edgehar.pipeline import Pipeline
from edgehar.provenance import Validation
from edgehar.training.fitting import Chooser, Setup, every_column, summarise
from edgehar.training.options import TrainOptions
from edgehar.training.problem import Candidates, Problem
from edgehar.training.selection import Rankings
from edgehar.training.selectors import SELECTORS, selected

Progress = Callable[[str], None]
# Cheapest first. A later set-up has to be this much better in validation to be taken.
AUTO_FAMILIES, WORTH_A_LARGER_MODEL = ("logistic", "svm-rbf", "lightgbm"), 0.005
USUAL_FEATURES, USUAL_FEATURES_A_CLASS = 32, 3
# Without a budget, costs are weighed as on a small chip: flash, RAM, and instructions on two cores.
USUAL_SCARCITY, USUAL_THRIFT = 1 / np.array([5000, 650, 400, 640]), 0.7


def setups_for(candidates: Candidates, families: Sequence[Family], options: TrainOptions) -> list[Setup]:
    """A set-up per family, each selecting features as the options say."""
    offered, count = len(candidates.featurizer.features), options.max_features
    if not count and (options.select == "forward" or not options.features or offered > MAX_MODEL_FEATURES):
        usual = max(USUAL_FEATURES, USUAL_FEATURES_A_CLASS * len(candidates.labels))
        count = None if options.select in SELECTORS else usual
    shared: Chooser = every_column
    if options.select in (None, "forward") and count and count < offered:
        shared = Rankings(candidates.prices, USUAL_SCARCITY, USUAL_THRIFT).chooser(count)

    def chooser(family: Family) -> Chooser:
        if (method := options.select) in SELECTORS:
            return lambda _, examples: selected(str(method), examples, family, count)
        return shared

    return [Setup(candidates, family, chooser(family)) for family in families]


def best_of(setups: Sequence[Setup], progress: Progress) -> tuple[Setup, Validation | None]:
    best, leader = setups[0], None
    for setup in setups:
        progress(f"Validating {setup.describe()} on {len(setup.candidates.examples):,} windows")
        validation = setup.validate()
        if validation and (
            not leader or validation.balanced_accuracy > leader.balanced_accuracy + WORTH_A_LARGER_MODEL
        ):
            best, leader = setup, validation
    return best, leader and leader.model_copy(update={"candidates": len(setups)})


def nested_validation(
    offers: Sequence[Candidates], families: Sequence[Family], options: TrainOptions, progress: Progress
) -> Validation | None:
    """Make the whole choice again inside each fold. With few recordings, the best of many would flatter."""
    scores, folds = [], offers[0].folds
    for number, (fit, held) in enumerate(folds.splits, 1):
        progress(f"Nested validation, fold {number} of {len(folds.splits)}")
        whole = {offer.restricted(fit, options.folds): offer for offer in offers}
        inner = [setup for offer in whole for setup in setups_for(offer, families, options)]
        best, _ = best_of(inner, lambda _: None)
        scores.append(best.score(None, whole[best.candidates].examples.take(held)))
    return summarise(scores, folds)


def choose_plainly(problem: Problem, progress: Progress) -> Pipeline:
    options = problem.options
    names = AUTO_FAMILIES if options.model == "auto" else [options.model]
    families = [configure(name, options.settings) for name in names]
    progress("Computing features")
    offers = problem.offers(problem.windows())
    best, validation = best_of(
        [s for offer in offers for s in setups_for(offer, families, options)], progress
    )
    rivals = [offer for offer in offers if offer.featurizer.window == best.candidates.featurizer.window]
    if len(rivals) > 1:
        validation = nested_validation(rivals, families, options, progress)
    progress(f"Fitting {best.describe()} on all the training data")
    return best.pipeline(problem, validation)
