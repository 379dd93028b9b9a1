"""Find, among the first lines of a text table, its header and the start of its samples."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from edgehar.data.columns import is_usual_name
from edgehar.data.table import NoSamplesError, looks_numeric, mostly_numeric
from edgehar.data.units import measure, split_unit
from edgehar.errors import InputError

Row = Sequence[str]


@dataclass(frozen=True)
class Shape:
    names: list[str] | None
    start: int  # the first row after the header
    width: int


def filled_width(row: Row) -> int:
    return max((index + 1 for index, cell in enumerate(row) if cell), default=0)


def find_shape(rows: Sequence[Row], comments: dict[int, str], spaced: bool, named: bool, where: str) -> Shape:
    """`rows` has no cells where `comments` has a line. `named` says that the user names the columns."""
    body = [row for row in rows if any(map(looks_numeric, row))]
    if not body:
        raise NoSamplesError(where)
    body = body[len(body) // 2 :][:30]
    width = max(Counter(map(filled_width, body)).items(), key=lambda seen: (seen[1], seen[0]))[0]
    columns = list(zip_longest(*body, fillvalue=""))[:width]
    numeric = [index for index, cells in enumerate(columns) if mostly_numeric(cells)]

    def numbers(row: Row) -> int:
        return sum(looks_numeric(row[index]) for index in numeric if index < len(row))

    def is_header(row: Row) -> bool:
        if filled_width(row) < width or (spaced and len(row) != width):
            return False
        named_columns = [row[index] for index in numeric if row[index]]
        return _counts_up(named_columns) or (
            2 * numbers(row) < len(numeric) and len(named_columns) >= max(len(numeric) - 1, 1)
        )

    samples = [index for index, row in enumerate(rows) if 2 * numbers(row) > len(numeric)] or [len(rows) - 1]
    first = samples[0]
    if len(samples) > 1 and is_header(rows[first]) and any("." in cell for cell in rows[samples[1]]):
        first = samples[1]
    above = [index for index in range(first) if any(rows[index])]
    if headers := [index for index in above if is_header(rows[index]) and not _is_units(rows[index])]:
        # Of several, the one with usual names: a broken first sample can look like a header.
        usual = [
            index for index in headers if any(map(is_usual_name, rows[index])) and not _repeats(rows[index])
        ]
        is_sample = usual and sum(map(is_usual_name, rows[headers[-1]])) == 0 and len(numeric) < width
        index = usual[-1] if is_sample else headers[-1]
        names = _with_groups(rows[index], rows[index - 1] if index else ())
        if index + 1 < first and _is_units(rows[index + 1]):
            index += 1
            pairs = zip_longest(names, rows[index][: len(names)], fillvalue="")
            names = [
                f"{name} ({unit.strip('()[]')})" if unit.strip("-") and not split_unit(name)[1] else name
                for name, unit in pairs
            ]
        return Shape(names, index + 1, len(names))
    for index in sorted((index for index in comments if index < first), reverse=True):
        text = re.sub(r"^[#%\s]+(\w+\s*:)?", "", comments[index]).strip()
        for names in (re.split(r"\s*[,;\t]\s*", text.rstrip(",;")), text.split()):
            if len(names) == width > 1 and not any(map(looks_numeric, names)):
                return Shape(names, first, width)
    if above and not named and not spaced and not any(map(looks_numeric, last := rows[above[-1]])):
        if len(last) == width - 1 and [row[:1] for row in rows[first : first + 2]] == [
            ["1"],
            ["2"],
        ]:  # from R
            return Shape(["", *last], above[-1] + 1, width)
        if sum(map(bool, last)) > 1:
            raise InputError(
                f"{where}, line {above[-1] + 1}: the header has {filled_width(last)} names, but the rows "
                f"have {width} cells. If commas are both separator and decimal mark, save it with "
                "semicolons; else name the columns with --columns."
            )
    # A serial dump may open in the middle of a line.
    return Shape(None, first + (filled_width(rows[first]) < width), width)


def _counts_up(cells: Sequence[str]) -> bool:
    """The header that pandas gives to columns without names."""
    filled = [cell for cell in cells if cell]
    return len(filled) > 2 and filled == [str(number) for number in range(len(filled))]


def _repeats(row: Row) -> bool:
    names = [cell for cell in row if cell]
    return len(set(names)) < len(names)


def _is_units(row: Row) -> bool:
    cells = [cell for cell in row if cell.strip("-")]
    units = [cell for cell in cells if cell != "t" and (measure(cell) or re.fullmatch(r"[(\[].*[)\]]", cell))]
    return (2 * len(units) > len(cells) or not cells) and not any(map(looks_numeric, cells))


def _with_groups(row: Row, above: Row) -> list[str]:
    """Complete repeated or missing names from a row of groups above them."""
    names = [cell.lstrip("#% ") or cell for cell in row[: filled_width(row)]]
    if not _repeats(names) or sum(map(bool, above)) < 2:
        return names
    groups = [""]
    for group in [*above, *[""] * len(names)]:
        groups.append(group or groups[-1])
    return [
        f"{group}_{name}" if names.count(name) > 1 and name else name or group
        for name, group in zip(names, groups[1:], strict=False)
    ]
