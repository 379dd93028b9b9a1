"""The DATA argument and its options, shared by every command that reads recordings."""

import functools
import inspect
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Annotated, Any

import typer

from edgehar.data.options import Options

if TYPE_CHECKING:
    from edgehar.data.recording import Dataset

MOST_NOTES = 8
DATA_HELP = "A table, folder, glob, archive or TOML layout of recordings."


@dataclass(frozen=True)
class DataArgument:
    """DATA as it was typed, with the options given for it."""

    source: str
    options: Mapping[str, Any]

    def load(self, lazy: bool = False) -> "Dataset":
        """Read it, and tell the user on stderr what was inferred or left out."""
        from edgehar.data.loading import load_data

        dataset = load_data(self.source, lazy=lazy, **self.options)
        for note in dataset.notes[:MOST_NOTES]:
            print(f"Note: {note}", file=sys.stderr)
        if len(dataset.notes) > MOST_NOTES:
            print("Note: `edgehar inspect --json` lists more notes.", file=sys.stderr)
        return dataset


def reads_data(command: Callable[..., None]) -> Callable[..., None]:
    """Turn the command's parameter `data: DataArgument` into DATA and the data options."""
    signature = inspect.signature(command, eval_str=True)
    argument = Annotated[str | None, typer.Argument(metavar="DATA", help=DATA_HELP, show_default=False)]
    parameters = [
        parameter.replace(annotation=argument) if name == "data" else parameter
        for name, parameter in signature.parameters.items()
    ]
    for option in fields(Options):
        is_flag = option.default is False
        typed = typer.Option(
            "--" + option.name.replace("_", "-"),
            metavar=option.metadata["metavar"] or None,
            help=option.metadata["help"],
            show_default=False,
        )
        annotation = Annotated[bool, typed] if is_flag else Annotated[str | None, typed]
        kind, default = inspect.Parameter.KEYWORD_ONLY, False if is_flag else None
        parameters.append(
            inspect.Parameter(f"data_{option.name}", kind, default=default, annotation=annotation)
        )

    @functools.wraps(command)
    def run(data: str | None = None, **arguments: Any) -> None:
        given = {option.name: arguments.pop(f"data_{option.name}") for option in fields(Options)}
        options = {name: value for name, value in given.items() if value}
        command(data=None if data is None else DataArgument(data, options), **arguments)

    run.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
