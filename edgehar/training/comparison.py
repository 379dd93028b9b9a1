"""Families of models side by side: the same windows, the same folds, and each one's measured cost."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import stdev
from typing import Any

from threadpoolctl import threadpool_limits

from edgehar.data.loading import DataSource
from edgehar.device.targets import find_target
from edgehar.errors import CheckError, InputError, MissingToolError
from edgehar.models.family import FAMILIES, Family, configure, find_family
from edgehar.pipeline import Pipeline
from edgehar.provenance import Footprint, Validation
from edgehar.training.budget import USUAL_TARGET, read_cost
from edgehar.training.choosing import Progress, best_of, nested_validation, setups_for
from edgehar.training.options import BUDGETS, parse_range
from edgehar.training.problem import Problem
from edgehar.training.recipes import with_recipe
from edgehar.training.train import read_request

SEARCH_OPTIONS = (*BUDGETS, "trials", "seconds", "storage", "pick")


@dataclass(frozen=True)
class Entry:
    name: str  # as it was asked for
    pipeline: Pipeline  # fitted on all the training data
    validation: Validation
    cost: Footprint | None
    not_measured: str = ""  # why there is no cost

    @property
    def spread(self) -> float:
        """The standard deviation of the folds' scores."""
        scores = self.validation.fold_scores
        return stdev(scores) if len(scores) > 1 else 0.0

    def as_dict(self) -> dict[str, Any]:
        return {
            "model": self.name,
            "settings": self.pipeline.provenance.settings,
            "balanced_accuracy": self.validation.balanced_accuracy,
            "spread": self.spread,
            "fold_scores": self.validation.fold_scores,
            "features": len(self.pipeline.featurizer.features),
            "window": self.pipeline.window,
            "parts": self.pipeline.provenance.options["parts"],
            "cost": self.cost and self.cost.model_dump(),
            "not_measured": self.not_measured or None,
        }


@dataclass(frozen=True)
class Comparison:
    target: str
    entries: tuple[Entry, ...]  # the best score first
    refused: dict[str, str]  # why, for the models that cannot be built on this data

    @property
    def method(self) -> str:
        return self.entries[0].validation.describe()

    def as_dict(self) -> dict[str, Any]:
        models = [entry.as_dict() for entry in self.entries]
        return {"target": self.target, "validated": self.method, "models": models, "refused": self.refused}


def configure_all(
    models: str | Sequence[str], shared: Mapping[str, object], recipe: Mapping[str, Any]
) -> dict[str, Family]:
    """From names such as `forest` or `bayes-gaussian:pca=6`. A shared setting goes to all that have it."""
    listed = models if isinstance(models, str) else ",".join(models)
    families, unused = {}, set(shared)
    for text in [each.strip() for each in listed.split(",") if each.strip()] or sorted(FAMILIES):
        name, *pairs = text.split(":")
        family = find_family(name)
        # The recipe's ranges are for a search, so only its fixed settings apply.
        inherited = recipe.get("settings", {}) if recipe.get("model") == family.name else {}
        settings = {key: value for key, value in inherited.items() if not parse_range(value)}
        settings |= {key: value for key, value in shared.items() if key in family.model_fields}
        settings |= {key.replace("-", "_"): value for key, _, value in (p.partition("=") for p in pairs)}
        if ranged := [key for key, value in settings.items() if parse_range(value)]:
            raise InputError(f"The setting {ranged[0]} is a range. Give one value, or search it with train.")
        families[text] = configure(name, settings)
        unused -= set(family.model_fields)
    if unused:
        raise InputError(f"None of {', '.join(families)} has the setting {min(unused)}. Leave it out.")
    return families


def measured(name: str, pipeline: Pipeline, validation: Validation, target: str) -> Entry:
    try:
        return Entry(name, pipeline, validation, read_cost(pipeline, target).footprint)
    except (CheckError, MissingToolError) as error:
        return Entry(name, pipeline, validation, None, str(error))


def compare(
    data: DataSource,
    models: str | Sequence[str] = (),
    *,
    settings: Mapping[str, object] | None = None,
    target: str | None = None,
    progress: Progress = lambda _: None,
    **given: Any,
) -> Comparison:
    """Validate and measure each of `models`, by default every family. Takes the options of `train`.

    Test people are kept out and never scored: a choice made on them would spoil them as a test.
    """
    if asked := [name for name in ("model", *SEARCH_OPTIONS) if given.get(name) is not None]:
        raise InputError(f"compare takes no {asked[0]}. Name the families in `models`; to search, use train.")
    chip = find_target(target or USUAL_TARGET).name
    families = configure_all(models, settings or {}, with_recipe(given))
    dataset, options = read_request(data, given)
    entries, refused = [], {}
    with threadpool_limits(1):
        progress("Computing features")
        problem = Problem.of(dataset, options)
        offers = problem.offers(problem.windows())
        # Built together, so that the families share a selection that does not depend on them.
        setups = zip(*(setups_for(offer, list(families.values()), options) for offer in offers), strict=True)
        for (name, family), own in zip(families.items(), setups, strict=True):
            try:
                best, validation = best_of(own, progress)
                rivals = [
                    each for each in offers if each.featurizer.window == best.candidates.featurizer.window
                ]
                if len(rivals) > 1:
                    validation = nested_validation(rivals, [family], options, progress)
                pipeline = best.pipeline(problem, validation)
            except InputError as error:
                refused[name] = str(error)
                continue
            if validation is None:
                raise InputError(f"{dataset.source} is too little to validate on. Give more recordings.")
            entries.append(measured(name, pipeline, validation, chip))
    if not entries:
        raise InputError(next(iter(refused.values())))
    entries.sort(key=lambda entry: -entry.validation.balanced_accuracy)
    return Comparison(chip, tuple(entries), refused)
