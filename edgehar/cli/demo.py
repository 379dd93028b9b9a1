"""edgehar demo."""

from pathlib import Path
from typing import Annotated

import typer

from edgehar.cli.console import progress, say
from edgehar.cli.results import show_model
from edgehar.cli.verify import show_verification

NAME = "watch"


def demo(
    out: Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="Where to write.")] = Path(
        "edgehar-demo"
    ),
) -> None:
    """Train on real smartwatch recordings, export the model, and verify the export."""
    model, folder = out / f"{NAME}.edgehar", out / "export"
    with progress() as show:
        show("Loading ten people's shoulder exercises (Burns et al., 2018)")
        import edgehar
        from edgehar.demo import TEST_PEOPLE, watch_data

        data = watch_data()
        pipeline = edgehar.train(data, test_subjects=TEST_PEOPLE, progress=show)
        pipeline.save(model)
        show("Exporting C, Java and ONNX")
        edgehar.export(pipeline, folder, name=NAME)
        verification = edgehar.verify(folder, data.select(TEST_PEOPLE), progress=show)
    show_model(pipeline)
    say()
    show_verification(verification)
    say(f"\nThe model is {model}, and {folder / 'README.md'} says how to use its export.")
    raise typer.Exit(0 if verification.passed else 1)
