"""Labels as text: tidying, renaming and numbering them."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from edgehar.data.names import listing, matches
from edgehar.data.recording import UNLABELLED
from edgehar.errors import InputError
from edgehar.limits import MAX_CLASSES


def as_text(value: object) -> str:
    """A label, person or recording as its user would write it; empty if it is missing."""
    if value is None or pd.isna(value):
        return ""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip()


def spelling_key(text: str) -> str:
    """Equal for two spellings of one value. Single letters keep their case: a and A may be two gestures."""
    text = re.sub(r"^(-?\d+)[.,]0+$", r"\1", unicodedata.normalize("NFKC", text))
    return text.casefold() if len(text) > 1 else text


def rename(label: str, rules: Sequence[str]) -> str:
    """Apply the first OLD=NEW rule that fits."""
    for rule in rules if label else ():
        old, _, new = rule.partition("=")
        if matches(label, old.strip()):
            return new.strip()
    return label


def unify(counts: Mapping[str, int], rules: Sequence[str]) -> dict[str, str]:
    """The final name of every label as read: its commonest spelling, renamed by the rules."""
    commonest: dict[str, str] = {}
    for label in sorted(counts, key=lambda label: -counts[label]):
        commonest.setdefault(spelling_key(label), re.sub(r"^(-?\d+)[.,]0+$", r"\1", label))
    return {label: rename(commonest[spelling_key(label)], rules) for label in counts}


def encode(texts: Sequence[str], classes: Sequence[str]) -> list[int]:
    numbers = {label: number for number, label in enumerate(classes)}
    return [numbers.get(text, UNLABELLED) for text in texts]


def check_classes(classes: Sequence[str], where: str) -> None:
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"{where} has {len(classes):,} different labels ({listing(classes, 5)}); the limit is {MAX_CLASSES}. "
            "Check --label-column, or merge labels with --label-map."
        )
