"""The options that say what data is. The same names serve in Python, in a layout and on the command line."""

from dataclasses import dataclass, field
from typing import Any, Literal


def _option(default: Any, metavar: str, text: str) -> Any:
    return field(default=default, metadata={"metavar": metavar, "help": text})


@dataclass(frozen=True)
class Options:
    layout: str | None = _option(None, "FILE", "A TOML file of these options, to apply to DATA.")
    rate: float | None = _option(None, "HZ", "Samples per second, for data without a time column.")
    units: tuple[str, ...] = _option((), "UNITS", "Such as g, or acc=m/s^2,gyro=deg/s.")
    channels: tuple[str, ...] = _option(
        (), "NAMES", "Keep these: names, wildcards or numbers, such as acc*,7-9."
    )
    columns: tuple[str, ...] = _option((), "NAMES", "Name all the columns, in order; _ skips one.")
    time_column: str | None = _option(None, "NAME", "The column of times, or none.")
    time_unit: Literal["s", "ms", "us", "ns", "min", "days"] | None = _option(
        None, "UNIT", "s, ms, us, ns, min or days."
    )
    label_column: str | None = _option(None, "NAME", "The column of labels, or none.")
    subject_column: str | None = _option(None, "NAME", "The column of people, or none.")
    recording_column: str | None = _option(None, "NAME", "The column of recordings, or none.")
    frame_column: str | None = _option(None, "NAME", "The column of frame numbers that intervals count.")
    attributes: tuple[str, ...] = _option(
        (), "NAMES", "Columns that describe a recording, such as age or device."
    )
    sheet: str | None = _option(None, "NAME", "The sheet of a workbook, or the variable of a MATLAB file.")
    separator: Literal[",", ";", "|", "tab", "space"] | None = _option(None, "MARK", ", ; | tab or space.")
    decimal: Literal[".", ","] | None = _option(None, "MARK", "The decimal mark.")
    encoding: str | None = _option(
        None, "NAME", "For text that is neither Unicode nor Western, such as cp1251."
    )
    blank_lines: Literal["split", "ignore"] | None = _option(
        None, "split|ignore", "Whether a blank line starts a new recording."
    )
    pattern: str | None = _option(None, "PATTERN", "What paths mean, such as {subject}/{label}_{trial}.txt.")
    label_map: tuple[str, ...] = _option((), "RULES", "Rename, merge or drop labels: F*=fall,D*=adl,null=.")
    intervals: str | None = _option(None, "FILE", "A side file of labelled intervals.")
    interval_columns: tuple[str, ...] = _option(
        (), "NAMES", "Its columns, such as recording,label,start,end."
    )
    interval_unit: Literal["samples", "rows", "frames", "seconds"] | None = _option(
        None, "UNIT", "samples (from 0, end left out), rows (from 1, end included), frames or seconds."
    )
    any_magnitude: bool = _option(
        False, "", "Accept data far larger or smaller than the model's training data."
    )
