"""Terminal output shared by the commands. Markup is off, so users' labels stay text."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.table import Table


def terminal(stderr: bool = False) -> Console:
    console = Console(markup=False, highlight=False, emoji=False, stderr=stderr)
    if not console.is_terminal:
        console.width = 200
    return console


def say(text: str = "") -> None:
    terminal().print(text, soft_wrap=True)


def show_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def show_table(headers: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for header in headers:
        table.add_column(header, overflow="fold")
    for row in rows:
        table.add_row(*(f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row))
    terminal().print(table)


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """Yield a function that shows the current step: a spinner on a terminal, else a line on stderr."""
    console = terminal(stderr=True)
    if not console.is_terminal:
        yield console.print
        return
    from rich.text import Text

    with console.status("") as status:
        yield lambda step: status.update(Text(step))
