"""edgehar export."""

from pathlib import Path
from typing import Annotated

import typer

from edgehar.cli.console import say


def export(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file from `edgehar train`.")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="The folder to write.")],
    name: Annotated[
        str, typer.Option(help="Prefix of the C functions; the Java class is named after it.")
    ] = "model",
    engine: Annotated[str, typer.Option(help="int, or m2cgen for the float estimator.")] = "int",
    package: Annotated[str, typer.Option(help="Package of the Java class.", show_default=False)] = "",
) -> None:
    """Write a model as C, Java and ONNX."""
    from edgehar.exporting.export import export

    bundle = export(model, out, name=name, engine=engine, package=package)
    say(f"Wrote {out}: c/{name}.c, {bundle.manifest.java_file}, onnx/{name}.onnx, and a README on their use.")
    say(f"Check them with: edgehar verify {out}")
