"""Every number of a report, gathered once for the page, the figures and the JSON."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic_core import to_json

from edgehar.data.recording import Dataset
from edgehar.ir.interpreter import Array
from edgehar.pipeline import Pipeline
from edgehar.provenance import FrontPoint, Provenance
from edgehar.reporting import verdict as verdicts
from edgehar.reporting.coefficients import Coefficients, coefficients
from edgehar.reporting.device import Costs, Parity
from edgehar.reporting.evidence import Evidence, gather, in_model_terms, labelled_windows, split_by_novelty
from edgehar.reporting.importance import FeatureRow, feature_rows
from edgehar.reporting.intervals import Bootstrap, score_intervals
from edgehar.reporting.scores import ClassRow, GroupRow, Transfer, class_rows, group_rows, transfers
from edgehar.training.evaluation import model_classes

MOST_CORRELATED = 24


@dataclass(frozen=True)
class Findings:
    model: dict[str, Any]
    verdict: verdicts.Verdict
    cautions: list[str]
    set_aside: dict[str, int]  # windows that were less new than those scored, by kind
    at_training: dict[str, Any]  # the scores in the model file
    cost: Costs
    parity: Parity
    confusion: Array
    classes: list[ClassRow]
    groups: dict[str, list[GroupRow]]
    transfer: dict[str, Transfer]
    features: list[FeatureRow]
    correlation: Array  # of the first features
    coefficients: list[Coefficients]
    front: tuple[FrontPoint, ...]

    def to_json(self) -> str:
        """What is undefined is null."""
        text = to_json(self, indent=2, inf_nan_mode="null", fallback=lambda value: value.tolist())
        return '{\n  "format": "edgehar report",' + text.decode()[1:] + "\n"


def recorded_scores(record: Provenance) -> dict[str, Any]:
    validation, test = record.validation, record.test
    return {
        "people": len(record.subjects),
        "validation": validation
        and {
            "balanced_accuracy": validation.balanced_accuracy,
            "method": validation.describe(),
            "fold_scores": validation.fold_scores,
            "candidates": validation.candidates,
        },
        "test": test and {"balanced_accuracy": test.balanced_accuracy, "subjects": record.test_subjects},
    }


def correlation(evidence: Evidence, features: list[FeatureRow]) -> Array:
    """Pearson's; NaN for a constant."""
    values = evidence.features[:, [row.column for row in features[:MOST_CORRELATED]]].astype(float)
    with np.errstate(invalid="ignore"):
        standard = (values - values.mean(axis=0)) / values.std(axis=0)
    matrix: Array = (standard.T @ standard / len(values)).round(4)
    return matrix


def study(
    pipeline: Pipeline,
    dataset: Dataset,
    device: Callable[[], tuple[Costs, Parity]],
    progress: Callable[[str], None],
) -> tuple[Evidence, Findings]:
    progress("Scoring")
    record, streams = pipeline.provenance, in_model_terms(pipeline, dataset)
    parts = split_by_novelty(pipeline, streams, dataset)
    evidence = gather(pipeline, parts, progress)
    bootstrap = Bootstrap.of(evidence)
    interval = recall_intervals = None
    if bootstrap and evidence.basis != "training data":
        interval, recall_intervals = score_intervals(evidence, bootstrap, verdicts.LEVEL)
    verdict = verdicts.verdict_of(evidence, bootstrap, interval)
    classes, groups = class_rows(evidence, recall_intervals), group_rows(evidence)
    known = model_classes(pipeline, dataset.labels) >= 0
    unknown = [label for label, has_class in zip(dataset.labels, known, strict=True) if not has_class]
    cost, parity = device()
    progress("Studying the features")
    features = feature_rows(evidence, bootstrap)
    return evidence, Findings(
        model={"family": record.model, "settings": record.settings, "trial": record.trial}
        | pipeline.interface(),
        verdict=verdict,
        cautions=[
            *["An export does not compute what Python computes. Do not ship it."]
            * (parity.status == "failed"),
            *verdicts.doubts_of_method(verdict, evidence),
            *verdicts.weak_spots(verdict, classes, groups),
            *verdicts.gaps(evidence, classes, unknown),
        ],
        set_aside={kind: len(windows) for kind, windows in list(parts.items())[1:]},
        at_training=recorded_scores(record),
        cost=cost,
        parity=parity,
        confusion=evidence.score.confusion,
        classes=classes,
        groups=groups,
        transfer=transfers(pipeline, labelled_windows(pipeline, streams)),
        features=features,
        correlation=correlation(evidence, features),
        coefficients=coefficients(evidence, bootstrap),
        front=record.front,
    )
