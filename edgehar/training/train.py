"""Train a pipeline: validate by person, then fit on all the training people."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from edgehar.data.loading import DataSource, load_data
from edgehar.models.family import configure
from edgehar.pipeline import Pipeline
from edgehar.training.evaluation import score_streams
from edgehar.training.fitting import Chooser, Setup, every_column
from edgehar.training.options import TrainOptions
from edgehar.training.problem import Problem
from edgehar.training.selection import Rankings

Progress = Callable[[str], None]
# Cheapest first. A later one has to be this much better in validation to be taken.
AUTO_FAMILIES, WORTH_A_LARGER_MODEL = ("logistic", "svm-rbf", "lightgbm"), 0.005
USUAL_FEATURES, USUAL_FEATURES_A_CLASS = 32, 3
# Without a budget, costs are weighed as on a small chip: flash, RAM, and instructions on two cores.
USUAL_SCARCITY, USUAL_THRIFT = 1 / np.array([5000, 650, 400, 640]), 0.5


def train_plainly(problem: Problem, progress: Progress) -> Pipeline:
    options = problem.options
    families = [
        configure(name, options.settings)
        for name in (AUTO_FAMILIES if options.model == "auto" else [options.model])
    ]
    progress("Computing features")
    candidates = problem.candidates(problem.window(), problem.hop(problem.window()))
    usual = max(USUAL_FEATURES, USUAL_FEATURES_A_CLASS * len(candidates.labels))
    count = options.max_features or (None if options.features else usual)
    choose: Chooser = every_column
    if count and count < len(candidates.featurizer.features):
        choose = Rankings(candidates.prices, USUAL_SCARCITY, USUAL_THRIFT).chooser(count)
    setups, validations = [Setup(candidates, family, choose) for family in families], []
    best = 0
    for number, setup in enumerate(setups):
        progress(f"Validating {setup.family.name} on {len(candidates.examples):,} windows")
        validations.append(validation := setup.validate())
        leader = validations[best]
        if (
            validation
            and leader
            and validation.balanced_accuracy > leader.balanced_accuracy + WORTH_A_LARGER_MODEL
        ):
            best = number
    progress(f"Fitting {setups[best].family.name} on all the training data")
    validation = validations[best]
    return setups[best].pipeline(
        problem, validation and validation.model_copy(update={"candidates": len(setups)})
    )


def train(data: DataSource, *, progress: Progress = lambda _: None, **given: Any) -> Pipeline:
    """Train on `data`. Takes the options of `edgehar train` by name: see `TrainOptions` and `load_data`."""
    own = {field.name for field in fields(TrainOptions)}
    options = TrainOptions(
        **{name: value for name, value in given.items() if name in own and value is not None}
    )
    dataset = load_data(data, **{name: value for name, value in given.items() if name not in own})
    # The matrices are small, and with one thread the sums come out the same on any number of cores.
    with threadpool_limits(1):
        problem = Problem.of(dataset, options)
        if options.searches:
            from edgehar.training.search import search

            pipeline = search(problem, progress)
        else:
            pipeline = train_plainly(problem, progress)
    if not options.held_out:
        return pipeline
    progress("Scoring the test people")
    tested = dataset.select(options.held_out)
    score = score_streams(pipeline, pipeline.input.streams(tested), dataset.labels)
    changes = {"test_subjects": tested.subjects, "test": score if score.windows else None}
    return replace(pipeline, provenance=pipeline.provenance.model_copy(update=changes))
