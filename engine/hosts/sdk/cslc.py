"""`cslc`: compiles a layout file to an output folder, taking the flags of the vendor's compiler."""

from __future__ import annotations

import argparse
import json
import os
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

from meshwright.engine.csl.layout import LayoutOptions, compile_layout
from meshwright.engine.csl.sources import Files
from meshwright.engine.diagnostics import DiagnosticError, Severity, Span, error, plural, warning
from meshwright.engine.files.formats import refuse_newer
from meshwright.engine.files.saving import write_json
from meshwright.engine.hosts import journal
from meshwright.engine.hosts.calls import announce
from meshwright.engine.hosts.environment import OVERRIDES_VARIABLE
from meshwright.engine.hosts.sdk.artifacts import OUTPUT_IMAGE
from meshwright.engine.hosts.sdk.capture import offer_layout
from meshwright.engine.hosts.sdk.exported_names import Exports
from meshwright.engine.hosts.sdk.image_file import keep_if_newer, save_image
from meshwright.engine.hosts.sdk.recipes import Copying, Recipe
from meshwright.engine.hosts.sdk.recording import Record, keep
from meshwright.engine.hosts.sdk.route_table import route_table
from meshwright.engine.image.bytecode import Kind
from meshwright.engine.image.program import Export
from meshwright.engine.image.wafer import WaferImage
from meshwright.engine.runs.progress import ProgressLine
from meshwright.engine.runs.watcher import show
from meshwright.engine.sdks.names import SDKS, Sdk, named_sdk, parse_sdk
from meshwright.engine.sdks.verdict import Breach
from meshwright.engine.targets import find_target
from meshwright.engine.wafer.debug.checks import check_image

FORMAT = 1
"""Of our own key in `out.json`."""
_TUNING_FLAGS = ("--comptime-func-depth-limit", "--max-parallelism")
_VENDORS_WARNINGS = ("unknown-param", "removed")
"""The rest are meshwright's own, and must not fail a build that the vendor's compiler passes."""
_HALVES = {"f16": Kind.F16, "bf16": Kind.BF16}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise DiagnosticError(error("usage", f"cslc: {message}; `cslc --help` lists the flags"))


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> NoReturn:
        from importlib.metadata import version

        print(f"cslc of meshwright {version('meshwright')}")
        parser.exit()


def main(argv: Sequence[str]) -> int:
    if status := _compile(argv):
        journal.record_failure(f"cslc {shlex.join(argv)} ended with status {status}")
    return status


def _compile(argv: Sequence[str]) -> int:
    try:
        flags = parse_flags(argv)
        folder = Path(flags.output)
        image = build(argv, Path.cwd(), folder)
    except DiagnosticError as fault:
        announce(fault.diagnostics)
        return 2
    announce(each for each in image.diagnostics if flags.verbose or each.severity is not Severity.HINT)
    offer_layout(image)
    if not image.ok:
        show(image)
        return 1
    if flags.out_routes:
        print(*route_table(image), sep="\n")
    if flags.verbose:
        pes = image.pes_with_code
        print(f"compiled {plural(len(image.programs), 'program')} for {plural(pes, 'PE')} into {folder}")
    return 0


def build(argv: Sequence[str], folder: Path, output: Path) -> WaferImage:
    """Compiles as `cslc` would if run in `folder`, and fills `output` unless the program has errors."""
    keep_if_newer(output / OUTPUT_IMAGE)
    try:
        # A script that carries on after a failed compile must not run the program before it.
        (output / OUTPUT_IMAGE).unlink(missing_ok=True)
    except OSError as fault:
        raise DiagnosticError(error("save-failed", f"cannot write it: {fault.strerror}", Span(str(output)))) from None
    argv, files = _with_overrides(with_environment(argv)), Copying()
    flags = parse_flags(argv)
    image = compile_flags(flags, folder, files)
    if image.ok:
        _write_summaries(output, image, flags, {"arguments": argv, "folder": os.path.relpath(folder, output.resolve())})
        recipe = Recipe("cslc", {"arguments": argv, "folder": str(folder)}, files.sources, files.links)
        save_image(image, recipe, output / OUTPUT_IMAGE)
        keep(Record(recipe, None))
    return image


def with_environment(argv: Sequence[str]) -> list[str]:
    """With MESHWRIGHT_SDK and the folders of CSL_IMPORT_PATH as flags, so that a stored call needs neither."""
    folders = filter(None, os.environ.get("CSL_IMPORT_PATH", "").split(os.pathsep))
    argv, sdk = _with_flags(argv, [f"--import-path={each}" for each in folders]), named_sdk()
    return [f"--sdk={sdk}", *argv] if sdk else argv


def _with_flags(argv: Sequence[str], flags: Sequence[str]) -> list[str]:
    """They come after those that it has, and before any `--`."""
    end = [*argv, "--"].index("--")
    return [*argv[:end], *flags, *argv[end:]]


def _with_overrides(argv: list[str]) -> list[str]:
    """The last of two flags wins. The fabric grows to whatever the program then needs."""
    overrides = json.loads(os.environ.get(OVERRIDES_VARIABLE) or "{}")
    params, flags = dict(parse_flags(argv).params) if overrides else {}, []
    for name, value in overrides.items():
        if name == "--arch" or name in params:
            journal.record_override(name)
            flags.append(f"--arch={value}" if name == "--arch" else f"--params={name}:{value}")
    return _with_flags(argv, [*flags, "--fabric-dims=0,0"]) if flags else argv


def parse_flags(argv: Sequence[str]) -> argparse.Namespace:
    """Raises DiagnosticError for a flag that is wrong or unknown."""
    parser = _Parser(
        prog="cslc",
        description="meshwright's CSL compiler. Its output runs only in meshwright.",
        epilog="example: cslc layout.csl --arch=wse3 --fabric-dims=11,3 --fabric-offsets=4,1 --memcpy --channels=1",
    )
    add = parser.add_argument
    add("source", help="the CSL file that has the layout block")
    add("-o", dest="output", default="out", metavar="FOLDER", help="default: out")
    add("--arch", "-arch", type=str.lower, choices=["wse2", "wse3"], default="wse2", help="default: wse2")
    add("--fabric-dims", "-fabric-dims", type=_pair, metavar="W,H", help="default: just large enough")
    add("--fabric-offsets", "-fabric-offsets", type=_pair, default=(0, 0), metavar="X,Y", help="the program's corner")
    add("--params", "-params", type=_settings, action="extend", default=[], metavar="NAME:VALUE,...")
    add("--colors", "-colors", type=_settings, action="extend", default=[], metavar="NAME:ID,...")
    add("--memcpy", action="store_true", help="let the host copy data and launch functions")
    add("--channels", type=int, choices=range(1, 17), metavar="1..16")
    add("--width-west-buf", type=_count, default=0, metavar="N")
    add("--width-east-buf", type=_count, default=0, metavar="N")
    add("--import-path", action="append", default=[], metavar="FOLDER", help="where else to look for <libraries>")
    add("--fp16-format", type=_half, default=Kind.F16, metavar="f16|bf16")
    add("--sdk", type=_sdk, metavar="|".join(SDKS), help="behave as that release; the vendor's cslc has no such flag")
    add("--warnings-as-errors", action="store_true")
    add("--max-inlined-iterations", type=_count, metavar="N", help="the most turns that an inline loop may have")
    add("--out-routes", action="store_true", help="print every PE's routes")
    add("--version", action=_Version, nargs=0, help="print the version and exit")
    add("--verbose", action="store_true", help="also print hints and a summary")
    add(
        "--link-section-start-address-bytes",
        "--link-section-address-bytes",
        dest="sections",
        metavar="MAP",
        help="accepted, with a warning",
    )
    add("-g", action="store_true", help="no effect: source lines are always kept")
    for flag in _TUNING_FLAGS:
        add(flag, type=_count, metavar="N", help="no effect: it tunes the vendor's compiler")
    flags, unknown = parser.parse_known_args(argv)
    if unknown:
        parser.error(f"not supported: {' '.join(unknown)}")
    return flags


def layout_options(flags: argparse.Namespace, folder: Path, files: Files | None = None) -> LayoutOptions:
    return LayoutOptions(
        target=find_target(flags.arch),
        fabric=None if flags.fabric_dims == (0, 0) else flags.fabric_dims,
        offsets=flags.fabric_offsets,
        params=dict(flags.params),
        colors=dict(flags.colors),
        memcpy=flags.memcpy,
        channels=flags.channels or 1,
        west_buffer=flags.width_west_buf,
        east_buffer=flags.width_east_buf,
        import_paths=tuple(str(folder / path) for path in flags.import_path),
        half=flags.fp16_format,
        most_inlined=flags.max_inlined_iterations,
        sdk=flags.sdk or named_sdk(),
        warnings_as_errors=flags.warnings_as_errors,
        breaches=tuple(_breaches(flags)),
        files=files or Files(),
    )


def compile_flags(
    flags: argparse.Namespace,
    folder: Path,
    files: Files | None = None,
    progress: bool = True,
    shares_programs: bool = True,
) -> WaferImage:
    """Paths are relative to the folder. It writes nothing."""
    options, line = replace(layout_options(flags, folder, files), shares_programs=shares_programs), ProgressLine()
    try:
        image = compile_layout(folder / flags.source, options, line.show if progress else None)
    finally:
        line.clear()
    diagnostics = list(image.diagnostics)
    if flags.warnings_as_errors:
        diagnostics = [replace(d, severity=Severity.ERROR) if d.code in _VENDORS_WARNINGS else d for d in diagnostics]
    if flags.sections:
        message = "--link-section-start-address-bytes is not modelled: sections do not get the addresses asked for"
        diagnostics.append(warning("unsupported-flag", message))
    if image.ok:
        diagnostics += check_image(image)
    return replace(image, diagnostics=tuple(diagnostics))


def _breaches(flags: argparse.Namespace) -> Iterator[Breach]:
    for name, value in (*flags.params, *flags.colors):
        if type(value) is not int or value < 0:
            message = f"cslc takes unsigned integers, not {name}:{json.dumps(value)}; convert it in the layout file"
            yield Breach("unsigned-params", message, None)
    if flags.memcpy and flags.channels is None:
        yield Breach("memcpy-channels", "--memcpy needs --channels; add --channels=1", None)


def recompile(output: Path) -> WaferImage:
    """The layout of an output folder as its sources are now. The folder is left as it is."""
    path = output / "out.json"
    try:
        ours = json.loads(path.read_text(encoding="utf-8"))["meshwright"]
        refuse_newer("compiled layout", FORMAT, ours["format"], Span(str(path.absolute())))
        arguments, folder = ours["arguments"], output / ours["folder"]
    except (OSError, ValueError, LookupError, TypeError):
        message = "this does not say how meshwright's cslc was called; compile the program again"
        raise DiagnosticError(error("not-compiled", message, Span(str(path.absolute())))) from None
    return compile_flags(parse_flags(arguments), folder.resolve())


def _write_summaries(output: Path, image: WaferImage, flags: argparse.Namespace, call: dict[str, object]) -> None:
    summary = {
        "params": {name: json.dumps(value) for name, value in flags.params},
        "colors": {name: str(value) for name, value in [*image.colors.items(), *flags.colors]},
        "meshwright": {"format": FORMAT, **call},
    }
    symbols = [_rpc_symbol(number, export) for number, export in enumerate(Exports(image).all)]
    write_json(output / "out.json", summary)
    write_json(output / "bin" / "out_rpc.json", {"rpc_symbols": symbols})


def _rpc_symbol(number: int, export: Export) -> dict[str, Any]:
    entry = {"id": number, "name": export.name, "sym_name": export.symbol.name if export.symbol else export.name}
    if export.symbol:
        return {**entry, "kind": "Var", "type": export.symbol.type.name, "immutable": not export.symbol.mutable}
    inputs = [{"name": name, "type": declared.name} for name, declared in export.parameters]
    return {**entry, "kind": "Func", "type": "void", "inputs": inputs}


def _count(text: str) -> int:
    if not text.strip().isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number, not {text!r}")
    return int(text)


def _pair(text: str) -> tuple[int, int]:
    first, comma, second = text.partition(",")
    if not comma:
        raise argparse.ArgumentTypeError(f"expected two numbers with a comma between them, not {text!r}")
    return _count(first), _count(second)


def _settings(text: str) -> list[tuple[str, int | float]]:
    pairs = (item.partition(":") for item in text.split(",") if item.strip())
    return [(name.strip(), _value(name, value.strip())) for name, _, value in pairs]


def _value(name: str, text: str) -> int | float:
    if text in ("true", "false"):
        return text == "true"
    for parse in (int, lambda digits: int(digits, 0), float):
        try:
            return parse(text)
        except ValueError:
            continue
    raise argparse.ArgumentTypeError(f"expected NAME:NUMBER, not {f'{name}:{text}'.removesuffix(':')!r}")


def _sdk(text: str) -> Sdk:
    try:
        return parse_sdk(text)
    except ValueError as problem:
        raise argparse.ArgumentTypeError(problem) from None


def _half(text: str) -> Kind:
    if text.lower() not in _HALVES:
        raise argparse.ArgumentTypeError(f"{text} is not supported; the formats are {' and '.join(_HALVES)}")
    return _HALVES[text.lower()]
