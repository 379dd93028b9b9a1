"""edgehar evaluate."""

from pathlib import Path
from typing import Annotated

import typer

from edgehar.cli.console import say, show_json, show_table
from edgehar.cli.data_options import DataArgument, reads_data
from edgehar.cli.results import percent, show_classes


@reads_data
def evaluate(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file from `edgehar train`.")],
    data: DataArgument,
    engine: Annotated[str, typer.Option(help="int, or m2cgen for the float estimator.")] = "int",
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Score a model on labelled recordings."""
    from edgehar.pipeline import load_model
    from edgehar.training.evaluation import evaluate

    result = evaluate(load_model(model), data.load(), engine=engine)
    if as_json:
        show_json(result.as_dict())
        return
    show_classes(result.score, result.labels)
    if len(result.subjects) > 1:
        rows = [
            [name, score.windows, percent(score.balanced_accuracy)] for name, score in result.subjects.items()
        ]
        show_table(["Person", "Windows", "Balanced accuracy"], rows)
    if result.unknown_labels:
        say(f"Not scored, as the model does not know them: {', '.join(result.unknown_labels)}.")
    for part, score in result.parts.items():
        caveat = ", which is not a test" * (part == "training data")
        figure = percent(score.balanced_accuracy)
        say(f"Balanced accuracy on {part}{caveat}: {figure}, over {score.windows:,} windows.")
