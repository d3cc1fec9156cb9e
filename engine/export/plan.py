"""Puts an export together."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from meshwright.engine.compile.card.on_wafer import with_filled_symbols
from meshwright.engine.compile.compiler import compile_design, compile_wafer
from meshwright.engine.design.kernel_files import kernel_files
from meshwright.engine.design.lock import lock_of
from meshwright.engine.design.model import Design, ReadStep
from meshwright.engine.design.notation import heading
from meshwright.engine.design.params import is_plain
from meshwright.engine.design.scope import Scope
from meshwright.engine.diagnostics import (
    Diagnostic,
    DiagnosticError,
    error,
    hint,
    raise_errors,
    warning,
)
from meshwright.engine.export.card import card_export
from meshwright.engine.export.files import MANIFEST, SCRIPT, Export
from meshwright.engine.export.kept_routes import with_routes_painted
from meshwright.engine.export.layout import LayoutWriter
from meshwright.engine.export.memcpy.plan import memcpy_export
from meshwright.engine.export.source import Source, quoted
from meshwright.engine.export.steps import StepWriter
from meshwright.engine.geometry import FACING
from meshwright.engine.hosts.sdk.recipes import Copying
from meshwright.engine.image.base import Image
from meshwright.engine.image.wafer import PlacedConnection, WaferImage


def plan_export(design: Design, image: Image, keep_routes: bool = False) -> Export:
    """Raises DiagnosticError for an image with errors, or for what SdkLayout has no way to say."""
    raise_errors(image.diagnostics)
    if not isinstance(image, WaferImage):
        if keep_routes:
            raise DiagnosticError(error("cannot-export", "a card has no routes to keep", design.span("target")))
        return card_export(design, image)
    if image.memcpy:
        return memcpy_export(design, image)
    design = with_filled_symbols(design)
    if not design.regions:
        raise DiagnosticError(error("cannot-export", "the design has no region", design.span()))
    _refuse_what_needs_a_layout_file(design)
    backward = [each for each in image.connections if _is_backward_by_choice(each, image)]
    if not (keep_routes or backward):
        return _sdklayout_export(design, image, list(_left_to_the_router(image)))
    painted = with_routes_painted(design, image)
    kept = compile_wafer(painted, lock_of(image))
    raise_errors(kept.diagnostics)
    found = [each for each in kept.diagnostics if each.code == "route-crosses-region"]
    if not keep_routes:
        message = f"routes are kept, since SdkLayout cannot be told which lanes connection {backward[0].name} joins"
        found.append(hint("export-note", message, backward[0].span))
    return _sdklayout_export(painted, kept, found)


def _is_backward_by_choice(connection: PlacedConnection, image: WaferImage) -> bool:
    """Whether it takes the top or left PE of one port to the far end of the other, as the design asks."""
    by_chance = any(each.code == "lanes-reversed" and each.span == connection.span for each in image.diagnostics)
    return connection.paths[0][-1] > connection.paths[-1][-1] and not by_chance


def _left_to_the_router(image: WaferImage) -> Iterator[Diagnostic]:
    """Between edges that face each other, any router that keeps lanes apart must join them as ours does."""
    for each in (each for each in image.connections if len(each.paths) > 1):
        ways = {heading(*pair) for path in each.paths for pair in (path[:2], path[-2:])}
        if ways != {FACING[each.source.edge]} or ways != {FACING[each.destination.edge].opposite}:
            message = (
                f"which lanes connection {each.name} joins depends on the vendor's router, since it does not run from "
                "one edge to the edge that faces it; export with --keep-routes"
            )
            yield warning("order-not-exported", message, each.span)


def _sdklayout_export(design: Design, image: WaferImage, found: list[Diagnostic]) -> Export:
    source = Source(Scope(design).with_data())
    source.diagnostics += found
    _write_values(source, design)
    _write_platform(source, image)
    kernels, libraries = _copy_kernels(source, design, image)
    layout = LayoutWriter(source, image)
    steps = StepWriter(source, layout, image)
    layout.write_regions(kernels)
    layout.write_wiring(steps.stream_sizes)
    _write_compile(source, libraries)
    steps.write()
    raise_errors(source.diagnostics)
    hints = [hint("export-note", note) for note, is_hint in source.notes.items() if is_hint]
    script = "\n".join([*source.heading(image.exported_sdk), *source.lines]) + "\n"
    return Export({SCRIPT: script.encode(), **source.files}, (*source.diagnostics, *hints), tuple(source.originals))


def _refuse_what_needs_a_layout_file(design: Design) -> None:
    for name, region in design.regions.items():
        keys = [("params", key) for key, table in region.params.items() if not all(map(is_plain, table.values()))]
        keys += [("paint", key) for key, table in region.paint.items() if ";" in "".join(table.values())]
        if keys:
            message = "SdkLayout has only numbers, colors and plain routes; a design that uses memcpy can export this"
            raise DiagnosticError(error("cannot-export", message, design.span("regions", name, *keys[0])))


def _write_values(source: Source, design: Design) -> None:
    for name in (*design.parameters, *design.data):
        source.variables[name] = source.variable(name)
    for title, table in (("Parameters", design.parameters), ("Data", design.data)):
        if table:
            source.section(title)
        for name, value in table.items():
            source.add(f"{source.variables[name]} = {source.python(value, arrays=table is design.data)}")


def _write_platform(source: Source, image: WaferImage) -> None:
    arch, design = image.target.wafer.arch, source.scope.design
    reads = any(isinstance(step, ReadStep) for step in design.steps.values())
    source.add(
        "",
        "parser = argparse.ArgumentParser()",
        'parser.add_argument("--cmaddr", help="the address of a machine; without it, the SDK simulates one")',
        f'parser.add_argument("--arch", choices=["wse2", "wse3"], default="{arch}")',
        "args = parser.parse_args()",
        'target = SdkTarget.WSE3 if args.arch == "wse3" else SdkTarget.WSE2',
        f"platform = get_platform(args.cmaddr, SimfabConfig({'dump_core=True' if reads else ''}), target)",
        "layout = SdkLayout(platform)",
    )
    if image.target.name != arch:
        message = f"the SDK has no target {image.target.name!r}, so the script is for {arch}"
        source.diagnostics.append(warning("target-not-exported", message, design.span("target")))


def _write_compile(source: Source, libraries: list[str]) -> None:
    options = ['out_prefix="out"']
    if libraries:
        options.append(f"libs=[{', '.join(f'str(HERE / {quoted(each)})' for each in libraries)}]")
    if source.scope.design.fp16_format != "f16":
        options.append(f"f16_type=FP16TYPE.{source.scope.design.fp16_format.upper()}")
    source.section("The run")
    source.add(
        f"artifacts = layout.compile({', '.join(options)})",
        "runtime = SdkRuntime(artifacts, platform, memcpy_required=False)",
    )


def _copy_kernels(source: Source, design: Design, image: WaferImage) -> tuple[dict[str, str], list[str]]:
    """The files keep their places relative to each other, so that imports still work."""
    # `..` behind a linked folder leads out of the real one.
    libraries = [(design.folder / each).resolve() for each in design.libraries]
    paths = {name: design.kernel_path(name) for name in design.regions}
    kernels = {name: path.parent.resolve() / path.name for name, path in paths.items()}
    written = {kernels[name]: text for name, path in paths.items() if (text := design.origin.generated.get(str(path)))}
    files = kernel_files((path for path in kernels.values() if path not in written), libraries)
    files += _other_files_read(design, image, files)
    libraries = [folder for folder in libraries if any(file.is_relative_to(folder) for file in files)]
    root = Path(os.path.commonpath([*(file.parent for file in files), *libraries]))
    for file in files:
        name = file.relative_to(root).as_posix()
        if name.partition("/")[0] in (SCRIPT, MANIFEST) or name.endswith(".npy"):
            message = (
                f"the kernel {name} could clash with the export's script or data; give it a name that ends in .csl"
            )
            raise DiagnosticError(error("cannot-export", message, design.span()))
        source.files[name] = file.read_bytes()
    source.originals += files
    source.files |= {path.relative_to(root).as_posix(): text.encode() for path, text in written.items()}
    names = {name: path.relative_to(root).as_posix() for name, path in kernels.items()}
    return names, [folder.relative_to(root).as_posix() for folder in libraries]


def _other_files_read(design: Design, image: WaferImage, known: list[Path]) -> list[Path]:
    """Only the compiler knows of a JSON value's file, or of a module whose name is computed."""
    read = Copying()
    compile_design(design, lock_of(image), read)
    others = set(map(os.path.realpath, read.sources)) - set(map(os.path.realpath, known))
    return sorted(map(Path, others))
