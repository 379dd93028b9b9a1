"""What `int predict(const float *features)` costs on a chip."""

import shutil
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from edgehar.device import tools
from edgehar.device.meter import Cost, measure
from edgehar.device.profiling import Profile, profile_with
from edgehar.foreign.folder import CompiledFolder
from edgehar.foreign.source import TEMPLATES
from edgehar.ir.interpreter import Array


def measure_predict(
    c_folder: Path, function: str, rows: Array, target: str, includes: Sequence[Path] = ()
) -> Cost:
    """Build the C in `c_folder`, from any source, and call `function` on each row."""
    with TemporaryDirectory(prefix="edgehar-") as temporary:
        for source in tools.c_sources(c_folder):
            shutil.copy(source, temporary)
        header = TEMPLATES.get_template("metered.h.j2").render(function=function)
        Path(temporary, "edgehar_metered.h").write_text(header)
        samples = np.ascontiguousarray(rows, "<f4").view("<i2")
        return measure(temporary, "edgehar_metered", samples, target, includes=[c_folder, *includes])


def profile(folder: Path | str, targets: Iterable[str] = ()) -> Profile:
    compiled = CompiledFolder.open(folder)
    name = compiled.manifest.name
    measure_on = partial(measure_predict, compiled.folder / "c", f"{name}_predict", compiled.model.examples)
    return profile_with(measure_on, name, targets, "prediction")
