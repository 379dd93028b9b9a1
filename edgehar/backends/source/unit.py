"""One source file being put together: its tables, helpers and functions, each after what it needs."""

from __future__ import annotations

import operator
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

import jinja2
import numpy as np

from edgehar.backends.source.dialects import Dialect, filled, size_of
from edgehar.backends.source.text import Namer, c_string, comment, java_string
from edgehar.ir.expr import Routine
from edgehar.ir.interpreter import Array

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("edgehar.backends.source"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
TEMPLATES.filters |= {"comment": comment, "c_string": c_string, "java_string": java_string, "filled": filled}
TEMPLATES.tests["contains"] = operator.contains
OWN_FUNCTIONS = frozenset(
    "accumulate classify conclude copy_event describe features mix replace_sorted select wrap".split()  # noqa: SIM905
)


def doc_comment(text: str) -> str:
    return "/* " + "\n   ".join(textwrap.wrap(comment(text), 104)) + " */"


@dataclass(frozen=True)
class Table:
    """Called with an index, it gives the code that reads that entry as a 32-bit integer."""

    dialect: Dialect
    name: str
    low: int
    high: int

    def __call__(self, index: str) -> str:
        return (
            self.dialect.read(self.name, self.low, self.high, index)
            if self.low < self.high
            else str(self.low)
        )


class Unit:
    def __init__(self, dialect: Dialect, name: str) -> None:
        self.dialect, self.name = dialect, name
        self.names = Namer(OWN_FUNCTIONS)
        self.tables: list[str] = []
        self.table_bytes = 0
        self.functions: list[str] = []
        self.scratch_fields: list[str] = []
        self.routines: dict[Routine | tuple[str, ...], str] = {}
        self.helpers: set[tuple[object, ...]] = set()

    def render(self, template: str, **values: object) -> str:
        return TEMPLATES.get_template(template).render(unit=self, d=self.dialect, name=self.name, **values)

    def table(self, name: str, values: Array | Sequence[int], doc: str) -> Table:
        """A constant table; one that holds a single value takes no room."""
        entries = np.asarray(values)
        flat = entries.ravel().tolist() or [0]
        table = Table(self.dialect, self.names(name).upper() + "_TABLE", min(flat), max(flat))
        if table.low < table.high:
            per_line = entries.shape[-1] if entries.ndim > 1 else 0
            self.tables.append(f"{doc_comment(doc)}\n{self.dialect.table(table.name, flat, per_line)}")
            self.table_bytes += len(flat) * size_of(table.low, table.high, unsigned16=True)
        return table

    def helper(self, macro: str, *arguments: object) -> None:
        """Include a function of helpers.j2, once."""
        if (macro, *arguments) not in self.helpers:
            self.helpers.add((macro, *arguments))
            module = TEMPLATES.get_template("helpers.j2").make_module({"unit": self, "d": self.dialect})
            self.functions.append(getattr(module, macro)(*arguments).strip())

    def signature(
        self, returns: str, symbol: str, parameters: Sequence[str], inline: bool | None = None
    ) -> str:
        """`inline` forces or forbids inlining in C; None leaves it to the compiler."""
        prefix = {True: "static INLINE", False: "static NOINLINE", None: "static"}[inline]
        return f"{prefix if self.dialect.is_c else 'private'} {returns} {symbol}({', '.join(parameters)})"

    def function(self, doc: str, signature: str, lines: Sequence[str]) -> None:
        body = textwrap.indent("\n".join(lines), "    ")
        self.functions.append(f"{doc_comment(doc)}\n{signature} {{\n{body}\n}}")

    def state_parameter(self, written: bool = False) -> str:
        return (
            f"{'' if written else 'const '}{self.name}_state *state" if self.dialect.is_c else "State state"
        )

    def scratch(self, element: str, name: str, length: int) -> tuple[str, list[str]]:
        """A working array's name, and the lines that declare it: on the stack in C, made once in Java."""
        name = self.names(name)
        declaration = self.dialect.field(element, name, length)
        if self.dialect.is_c:
            return name, [declaration]
        self.scratch_fields.append(f"private {declaration}")
        return name, []
