"""Options of the commands that read a board."""

from typing import Annotated

import typer

Columns = Annotated[
    str,
    typer.Option(metavar="NAMES", help="Name a line's values, in order; _ skips one.", show_default=False),
]
Units = Annotated[
    str, typer.Option("--units", metavar="UNITS", help="Such as g, or acc=g,gyro=deg/s.", show_default=False)
]
Rate = Annotated[
    float | None,
    typer.Option(metavar="HZ", help="Samples per second. Default: measured on a port.", show_default=False),
]
Baud = Annotated[int, typer.Option(metavar="N", min=1, help="Bits per second of the port.")]
