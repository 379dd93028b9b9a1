"""The `segments` recipe on the published split of AReM (Palumbo, Gallicchio, Pucci and Micheli; UCI 366).

    python benchmarks/recipes.py

Needs arem.zip in the folder that EDGEHAR_DATA names. compare.py measures `rolling`, and events.py the others.
"""

from typing import Any

from workloads import DATA

import edgehar

TESTED = "bending?/dataset[12],[!b]*/dataset[123]"
BENDING = {"label_map": "bending*=bending,*=other"}
CASES: dict[str, dict[str, Any]] = {
    "Bending, L1 logistic": BENDING,
    "Bending, logistic after elimination": BENDING | {"model": "logistic", "select": "rfe", "parts": "1..3"},
    "Bending, undersampled": BENDING | {"settings": {"undersample": True}},
    "Seven classes, L1 logistic": {},
    "Seven classes, Gaussian Bayes": {"model": "bayes-gaussian"},
    "Seven classes, multinomial Bayes": {"model": "bayes-multinomial"},
    "Seven classes, PCA and Gaussian Bayes": {"model": "bayes-gaussian", "settings": {"pca": 8}},
}


def main() -> None:
    print("| Study | Parts | Nested validation | Published split | Without twins |\n|---|--:|--:|--:|--:|")
    for name, options in CASES.items():
        published, clean = (
            edgehar.train(
                DATA / "arem.zip", recipe="segments", test_recordings=TESTED, keep_twins=twins, **options
            ).provenance
            for twins in (True, False)
        )
        right = (f"{record.test.confusion.trace()}/{record.test.windows}" for record in (published, clean))
        validated = published.validation.balanced_accuracy
        print(
            f"| {name} | {published.options['parts']} | {validated:.1%} | {' | '.join(right)} |", flush=True
        )


if __name__ == "__main__":
    main()
