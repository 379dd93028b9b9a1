"""Compile a model trained elsewhere."""

import os
from pathlib import Path

from edgehar.exporting.export import DEFAULT_NAME, check_name, check_package
from edgehar.foreign.model import CompiledModel
from edgehar.foreign.opening import compile_file
from edgehar.foreign.samples import Features


def compile(
    model: object,
    folder: str | os.PathLike[str] | None = None,
    *,
    data: Features | None = None,
    name: str = DEFAULT_NAME,
    package: str = "",
) -> CompiledModel:
    """Compile a fitted LightGBM or scikit-learn classifier, or the path of a LightGBM text or skops file.

    `data` is a sample of feature rows: the tables are made as narrow as they can be without changing a label
    there. With `folder`, the C, the Java and the ONNX are written into it.
    """
    check_name(name)
    check_package(package)
    if isinstance(model, str | os.PathLike):
        compiled = compile_file(Path(model), data)
    else:
        from edgehar.foreign.lowering import lower, refusing_bad_tables
        from edgehar.foreign.scikit import from_estimator

        with refusing_bad_tables():
            compiled = lower(from_estimator(model), data)
    if folder is not None:
        compiled.export(folder, name=name, package=package)
    return compiled
