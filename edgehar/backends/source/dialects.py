"""All that differs between C and Java in the integer program."""

import re
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Sequence

from edgehar.ir.tables import INT32_MAX

C_TYPES = {
    "int8_t": (-128, 127, 1),
    "uint8_t": (0, 255, 1),
    "int16_t": (-32768, 32767, 2),
    "uint16_t": (0, 65535, 2),
    "int32_t": (-INT32_MAX, INT32_MAX, 4),
    "int64_t": (-(2**63), 2**63, 8),
}


def is_wide(low: int, high: int) -> bool:
    return max(-low, high) > INT32_MAX


def c_type(low: int, high: int, unsigned16: bool = False) -> str:
    """uint16_t is only for tables: where int has 16 bits, it would make arithmetic unsigned."""
    fitting = (name for name, (least, most, _) in C_TYPES.items() if least <= low and high <= most)
    return next(name for name in fitting if unsigned16 or name != "uint16_t")


def size_of(low: int, high: int, unsigned16: bool = False) -> int:
    return C_TYPES[c_type(low, high, unsigned16)][2]


def filled(values: Sequence[object], per_line: int = 0) -> str:
    """An initialiser's body; a row of the table to a line where that fits."""
    step = per_line if 3 < per_line < len(values) else len(values)
    rows = (", ".join(map(str, values[at : at + step])) + "," for at in range(0, len(values), step))
    return "\n".join(textwrap.fill(row, 104, initial_indent="    ", subsequent_indent="    ") for row in rows)


class Dialect(ABC):
    is_c: bool
    i32: str
    i64: str
    const: str
    state: str  # what goes before a field's name
    truth: str
    yes: str
    no: str
    long_suffix: str

    def number(self, low: int, high: int) -> str:
        """The type that arithmetic on this range is done in."""
        return self.i64 if is_wide(low, high) else self.i32

    @abstractmethod
    def storage(self, low: int, high: int) -> str: ...

    @abstractmethod
    def symbol(self, name: str) -> str:
        """The name of a private function."""

    @abstractmethod
    def array(self, element: str, name: str, written: bool = False) -> str:
        """An array as a parameter."""

    @abstractmethod
    def field(self, element: str, name: str, length: int) -> str: ...

    @abstractmethod
    def table(self, name: str, values: Sequence[int], per_line: int) -> str: ...

    @abstractmethod
    def read(self, name: str, low: int, high: int, index: str) -> str: ...


class C(Dialect):
    is_c, i32, i64, const, state = True, "int32_t", "int64_t", "const", "state->"
    truth, yes, no, long_suffix = "int", "1", "0", "LL"

    def storage(self, low: int, high: int) -> str:
        return c_type(low, high)

    def symbol(self, name: str) -> str:
        return f"do_{name}"  # clear of the compiler's built-in functions, and of exported names

    def array(self, element: str, name: str, written: bool = False) -> str:
        return f"{'' if written else 'const '}{element} *{name}"

    def field(self, element: str, name: str, length: int) -> str:
        return f"{element} {name}[{length}];" if length else f"{element} {name};"

    def table(self, name: str, values: Sequence[int], per_line: int) -> str:
        element = c_type(min(values), max(values), unsigned16=True)
        return f"static const {element} {name}[{len(values)}] IN_FLASH = {{\n{filled(values, per_line)}\n}};"

    def read(self, name: str, low: int, high: int, index: str) -> str:
        return f"READ({c_type(low, high, unsigned16=True)}, {name}[{index}])"


class Java(Dialect):
    is_c, i32, i64, const, state = False, "int", "long", "final", "state."
    truth, yes, no, long_suffix = "boolean", "true", "false", "L"
    # An array literal costs 7 bytes of a 64 KB method an entry, so longer tables are text in base 92.
    LITERAL_ENTRIES, BASE, ZERO, LINE, LINES_A_STRING = 96, 92, ord("#"), 96, 300

    @staticmethod
    def tidied(text: str) -> str:
        """With tabs, line comments and no `final` on locals, which makes a file a fifth smaller."""
        text = re.sub(r"(?m)^( {8,})final (?=(int|long|boolean|double) )", r"\1", text)
        text = re.sub(r"(?m)^( +|[^\"\n]*; )/\* ((?:(?!\*/).)*) \*/$", r"\1// \2", text)
        return re.sub(r"(?m)^(    )+", lambda indent: "\t" * (len(indent[0]) // 4), text)

    def storage(self, low: int, high: int) -> str:
        return self.number(low, high)

    def symbol(self, name: str) -> str:
        return f"do{name.title().replace('_', '')}" if name.replace("_", "").isalpha() else f"do_{name}"

    def array(self, element: str, name: str, written: bool = False) -> str:
        return f"{element}[] {name}"

    def field(self, element: str, name: str, length: int) -> str:
        return f"final {element}[] {name} = new {element}[{length}];" if length else f"{element} {name};"

    def table(self, name: str, values: Sequence[int], per_line: int) -> str:
        if len(values) <= self.LITERAL_ENTRIES:
            return f"private static final int[] {name} = {{\n{filled(values, per_line)}\n}};"
        low, radix = min(values), max(values) - min(values) + 1
        # Several entries share a number of up to 9 digits, which fits a long.
        shapes = [(n, size) for size in range(1, 10) for n in range(1, 60) if radix**n <= self.BASE**size]
        group, digits = max(shapes, key=lambda shape: shape[0] / shape[1])
        numbers = (
            sum((value - low) * radix**place for place, value in enumerate(values[at : at + group]))
            for at in range(0, len(values), group)
        )
        places = [self.BASE**place for place in reversed(range(digits))]
        text = "".join(chr(self.ZERO + number // place % self.BASE) for number in numbers for place in places)
        lines = [f'"{text[at : at + self.LINE]}"' for at in range(0, len(text), self.LINE)]
        lines = [line.replace("\\", "\\\\") for line in lines]
        step = self.LINES_A_STRING
        strings = ",\n    ".join("\n    + ".join(lines[at : at + step]) for at in range(0, len(lines), step))
        shape = f"{len(values)}, {low}, {radix}L, {group}, {digits}"
        return f"private static final int[] {name} = unpack({shape},\n    {strings});"

    def read(self, name: str, low: int, high: int, index: str) -> str:
        return f"{name}[{index}]"
