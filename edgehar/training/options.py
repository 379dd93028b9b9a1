"""The options of training, and how lengths such as 2.56s become samples."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from edgehar import limits
from edgehar.errors import InputError

USUAL_SECONDS = 2.56
USUAL_SAMPLES = 128
SHORTEST_USUAL = 16


@dataclass(frozen=True, kw_only=True)
class TrainOptions:
    window: int | str | None = None
    hop: int | str | None = None
    model: str = "auto"
    settings: Mapping[str, object] = field(default_factory=dict)
    features: str | None = None
    max_features: int | None = None
    max_windows: int = 40_000
    test_subjects: str | Sequence[object] = ()
    resample: float | None = None
    sensors: str | None = None
    folds: int = 5
    seed: int = 0
    # The search under a budget.
    target: str | None = None
    flash: int | None = None
    ram: int | None = None
    instructions: float | None = None
    worst_instructions: int | None = None
    trials: int | None = None
    seconds: float | None = None
    storage: str | os.PathLike[str] | None = None
    pick: int | None = None

    def __post_init__(self) -> None:
        least = {"folds": 2, "seed": 0, "max_features": 1, "max_windows": 100, "trials": 1, "pick": 0}
        for name, lowest in (least | dict.fromkeys((*BUDGETS, "seconds"), 1)).items():
            if (value := getattr(self, name)) is not None and not lowest <= value < 2**31:
                raise InputError(f"--{name.replace('_', '-')} is {value}. Use {lowest} or more, below 2^31.")
        if self.settings and self.model == "auto":
            raise InputError("Settings belong to one family of models. Name it with --model.")

    @property
    def searches(self) -> bool:
        asked = ("target", *BUDGETS, "trials", "seconds", "pick")
        return any(getattr(self, name) is not None for name in asked)

    @property
    def held_out(self) -> list[str]:
        given = self.test_subjects.split(",") if isinstance(self.test_subjects, str) else self.test_subjects
        return [name for subject in given if (name := str(subject).strip())]


BUDGETS = ("flash", "ram", "instructions", "worst_instructions")


def to_samples(length: int | str, rate_hz: float | None, option: str) -> int:
    match = re.fullmatch(r"\s*(\d{1,9})\s*|\s*(\d{0,9}[.,]?\d{1,9})\s*(m?s)\s*", str(length).lower())
    if not match:
        raise InputError(f"Cannot read {option} {length}. Give whole samples (128) or seconds (2.56s).")
    if match[1]:
        return int(match[1])
    if rate_hz is None:
        raise InputError(f"{option} {length} needs the data's rate. Give --rate, or a length in samples.")
    return round(float(match[2].replace(",", ".")) * rate_hz / (1000 if match[3] == "ms" else 1))


def usual_window(rate_hz: float | None, typical_run: int) -> int:
    """About 2.56 s, or what most labelled stretches hold. A power of two needs no division on the chip."""
    wanted = USUAL_SAMPLES if rate_hz is None else max(USUAL_SECONDS * rate_hz * 1.42, SHORTEST_USUAL)
    return 1 << int(max(2, min(wanted, typical_run, limits.MAX_WINDOW))).bit_length() - 1
