"""Build an export's files, as they are on disk, and start them."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

import jinja2

from edgehar.device import tools
from edgehar.device.emulator import find_emulator
from edgehar.device.onnx_runner import OnnxRunner
from edgehar.device.probe import Probe, connect
from edgehar.device.runner import Entry, Runner
from edgehar.device.targets import find_target
from edgehar.device.toolchains import OPTIMISATION, find_toolchain
from edgehar.errors import CheckError, MissingToolError
from edgehar.exporting.bundle import Bundle

HOST_TARGETS = ("c", "java", "onnx")
SANITIZERS = ("-fsanitize=address,undefined", "-fno-sanitize-recover=all")
HOST_MESSAGE_BYTES = 1 << 18
PROBE_FUNCTION = "edgehar_probe"
JAVA_PROBE = "EdgeharProbe"
QUICK_START = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData")
JAVA_ENTRIES = {Entry.PUSH_RESULT: "push", Entry.PUSH_UNITS: "pushUnits"}


def c_entries(name: str) -> dict[Entry, str]:
    return {
        Entry.PUSH_RESULT: f"{name}_push_result",
        Entry.PUSH: f"{name}_push",
        Entry.ADD_DECIDE: f"{name}_add and {name}_decide",
        Entry.PUSH_UNITS: f"{name}_push_units",
    }


def has_float_scores(bundle: Bundle) -> bool:
    return bundle.manifest.engine != "int"


def probe_flags(bundle: Bundle, message_bytes: int) -> list[str]:
    score_type = "double" if has_float_scores(bundle) else "int64_t"
    interface = tools.interface_flags(bundle.c_folder, bundle.manifest.name)
    return [*interface, f"-DMESSAGE_BYTES={message_bytes}", f"-DSCORE_TYPE={score_type}"]


def score_dtype(bundle: Bundle, double_bytes: int = 8) -> str:
    return f"<f{double_bytes}" if has_float_scores(bundle) else "<i8"


@contextmanager
def host_c(bundle: Bundle, flags: Sequence[str] = ()) -> Iterator[Probe]:
    """`flags` go to the compiler last: SANITIZERS, say, or another level of optimisation."""
    compiler = tools.host_compiler()
    tool = tools.compiler_name(compiler)
    sources = (tools.HARNESS / "host.c", tools.HARNESS / "probe.c", *tools.c_sources(bundle.c_folder))
    options = ("-std=c99", "-O1", "-w", *probe_flags(bundle, HOST_MESSAGE_BYTES), *flags)
    with TemporaryDirectory(prefix="edgehar-") as temporary:
        scratch = Path(temporary)
        program = scratch / "probe.exe"
        command: tools.Command = [*compiler, *options, *sources, "-lm", "-o", program]
        tools.run_tool(command, f"The C does not build with {tool}", scratch)
        with connect([program], scratch, HOST_MESSAGE_BYTES) as connection:
            yield Probe(connection, tool, c_entries(bundle.manifest.name), score_dtype(bundle))


@contextmanager
def emulated_c(bundle: Bundle, target: str) -> Iterator[Probe]:
    chip, sources = find_target(target), tools.c_sources(bundle.c_folder)
    toolchain, emulator = find_toolchain(chip, sources), find_emulator(chip)
    message_bytes = chip.architecture.message_bytes
    with TemporaryDirectory(prefix="edgehar-") as temporary:
        scratch = Path(temporary)
        flags = probe_flags(bundle, message_bytes)
        objects = toolchain.compile([tools.HARNESS / "probe.c", *sources], flags, scratch)
        image = toolchain.link(objects, [PROBE_FUNCTION], scratch)
        # With every entry point linked, the image may outgrow the real chip, but not the emulator.
        if image.flash > chip.architecture.emulated_flash:
            raise CheckError(
                f"Its {image.flash:,} B of code are far more than the {chip.chip} has. "
                "Train with a --flash budget."
            )
        command = emulator.command(chip, image, scratch, "serve", [image.symbols[PROBE_FUNCTION]])
        with connect(command, emulator.folder, message_bytes) as connection:
            tool, entries = f"{toolchain.name} {OPTIMISATION}", c_entries(bundle.manifest.name)
            yield Probe(connection, tool, entries, score_dtype(bundle, chip.architecture.double_bytes))


@contextmanager
def java(bundle: Bundle, flags: Sequence[str] = ()) -> Iterator[Probe]:
    """`flags` go to javac: `--release 8`, say."""
    javac = shutil.which("javac")
    # The runtime beside the compiler is sure to be new enough for its classes.
    runtime = javac and shutil.which("java", path=Path(javac).resolve().parent)
    if not javac or not runtime:
        raise MissingToolError(
            "javac is not on PATH. Install a JDK, as with `apt install default-jdk-headless`."
        )
    template = jinja2.Template((tools.HARNESS / f"{JAVA_PROBE}.java.j2").read_text(encoding="utf-8"))
    score_type = "double" if has_float_scores(bundle) else "long"
    code = template.render(
        model=bundle.manifest.java_class, score_type=score_type, message_bytes=HOST_MESSAGE_BYTES
    )
    compiler = (javac, *(f"-J{flag}" for flag in QUICK_START))
    tool = tools.run_tool([*compiler, "-version"], "javac does not run").splitlines()[-1]
    with TemporaryDirectory(prefix="edgehar-") as temporary:
        scratch = Path(temporary)
        (scratch / f"{JAVA_PROBE}.java").write_text(code, encoding="utf-8")
        options = ("-encoding", "UTF-8", "-proc:none", "-nowarn", "-cp", ".", "-d", ".", *flags)
        sources = (f"{JAVA_PROBE}.java", bundle.java_file.absolute())
        tools.run_tool([*compiler, *options, *sources], f"The Java does not build with {tool}", scratch)
        with connect(
            [runtime, *QUICK_START, "-cp", ".", JAVA_PROBE], scratch, HOST_MESSAGE_BYTES
        ) as connection:
            yield Probe(connection, tool, JAVA_ENTRIES, score_dtype(bundle))


def files_of(bundle: Bundle, target: str) -> list[Path]:
    c_files = [bundle.c_folder / f"{bundle.manifest.name}{suffix}" for suffix in (".h", ".c")]
    return {"java": [bundle.java_file], "onnx": [bundle.onnx_file]}.get(target, c_files)


def open_runner(bundle: Bundle, target: str) -> AbstractContextManager[Runner]:
    """`target` is one of HOST_TARGETS or a chip. It is built once, and runs until the block ends."""
    for path in files_of(bundle, target):
        if not path.is_file():
            raise CheckError(f"{path} is missing. Export again.")
    if target == "c":
        return host_c(bundle)
    if target == "java":
        return java(bundle)
    return nullcontext(OnnxRunner(bundle)) if target == "onnx" else emulated_c(bundle, target)
