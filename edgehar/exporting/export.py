"""Export a model as C, Java and ONNX, with what `verify` needs."""

import os
import re
from pathlib import Path

import jinja2

from edgehar.backends.onnx.program import onnx_model
from edgehar.backends.source.program import c_files, java_source
from edgehar.backends.source.text import KEYWORDS
from edgehar.errors import InputError
from edgehar.exporting.bundle import NAME_PATTERN, VECTORS, Bundle, Manifest, float_engine
from edgehar.exporting.folder import digest, write_folder
from edgehar.exporting.vectors import known_answers
from edgehar.pipeline import ModelSource, Pipeline, load_model

DEFAULT_NAME = "model"
MAX_NAME_LENGTH = 40
# Headers that ours would hide, prefixes that C has taken, and Java classes that the generated one uses.
CLASHES = {"do", "features", "math", "stddef", "stdint", "stdio", "stdlib", "string", "time"}
JAVA_CLASHES = r"State|String|StringBuilder|Long|Math|Object|System|IllegalArgumentException|Estimator(_\d+)?"
TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("edgehar.exporting"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)
TEMPLATES.filters["cell"] = lambda text: re.sub(r"[^\w .,/()-]", lambda match: f"&#{ord(match[0])};", text)


def check_name(name: str) -> None:
    if not re.fullmatch(NAME_PATTERN, name) or len(name) > MAX_NAME_LENGTH:
        raise InputError(
            f"{name!r} cannot be a name in C and Java. Use up to {MAX_NAME_LENGTH} letters, digits and "
            "single underscores, starting with a letter."
        )
    if name.lower() in CLASHES:
        raise InputError(f"{name!r} clashes with a name in C. Choose another, such as {name}_model.")


def java_class_name(name: str) -> str:
    joined = "".join(word[0].upper() + word[1:] for word in name.split("_"))
    return f"{joined}Model" if re.fullmatch(JAVA_CLASHES, joined) else joined


def check_package(package: str) -> None:
    parts = package.split(".")
    if package and not all(
        re.fullmatch(r"[A-Za-z]\w*", part, re.ASCII) and part not in KEYWORDS for part in parts
    ):
        raise InputError(f"{package!r} is not a Java package. Give one such as com.example.activity.")


def export(
    model: ModelSource,
    folder: str | os.PathLike[str],
    *,
    name: str = DEFAULT_NAME,
    engine: str = "int",
    package: str = "",
) -> Bundle:
    """Write the export into `folder`. `name` prefixes the C functions; `package` is the Java class's."""
    check_name(name)
    check_package(package)
    pipeline: Pipeline = load_model(model)
    floats, class_name = float_engine(pipeline, engine), java_class_name(name)
    java_class = f"{package}.{class_name}".lstrip(".")
    java_file = f"java/{java_class.replace('.', '/')}.java"
    described = {"generator": "edgehar", "name": name, "engine": engine, **pipeline.interface()}
    described |= {"java_class": java_class, "java_file": java_file}
    texts = {
        **{f"c/{file}": text for file, text in c_files(pipeline, name, floats).items()},
        java_file: java_source(pipeline, name, class_name, package, floats),
        f"{name}.edgehar": pipeline.to_json(),
        VECTORS: known_answers(pipeline, (floats or pipeline).run).model_dump_json() + "\n",
        "README.md": TEMPLATES.get_template("README.md.j2").render(
            described, pipeline=pipeline, class_name=class_name
        ),
    }
    contents = {file: text.encode() for file, text in texts.items()}
    contents[f"onnx/{name}.onnx"] = onnx_model(pipeline, name, floats).SerializeToString(deterministic=True)
    manifest = Manifest.model_validate(
        described | {"files": {f: digest(c) for f, c in sorted(contents.items())}}
    )
    write_folder(Path(folder), contents, manifest.model_dump_json(indent=2).encode() + b"\n")
    return Bundle(Path(folder), manifest)
