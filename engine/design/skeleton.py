"""Writes a first kernel for a region: one that compiles, and that moves data between the region's ports."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from meshwright.engine.design.document import Document, refuse
from meshwright.engine.design.model import Region
from meshwright.engine.design.names import free_name, identifier
from meshwright.engine.files.saving import write_atomically
from meshwright.engine.sdks.names import Sdk

_DEFAULT_COUNT = 4
_QUEUES = 6
_MEMCPY_QUEUES = 2
_HEADING = ("// Each PE receives `count` values from every input, works on them, and sends `count` to every output.",)
_START = ("  const main_id = @get_local_task_id(20);", "  @bind_local_task(main, main_id);", "  @activate(main_id);")
_MEMCPY_HEADING = ("// The host copies `count` values into x on each PE, launches compute, and copies y out.",)
_MEMCPY_DECLARATIONS = (
    "param memcpy_params;",
    "",
    'const sys_mod = @import_module("<memcpy/memcpy>", memcpy_params);',
    "",
    *(f"var {name} = @zeros([count]f32);" for name in "xy"),
    *(f"var {name}_start: [*]f32 = &{name};" for name in "xy"),
)
_EXPORTS = ('  @export_symbol(x_start, "x");', '  @export_symbol(y_start, "y");', "  @export_symbol(compute);")


def write_skeleton(document: Document, region: str, memcpy: bool = False) -> Path:
    """It never overwrites a kernel: if the region's file exists, the region gets a new one."""
    keys = ("regions", region)
    document.require(keys)
    table = document.design.regions[region]
    inputs = [name for name, port in table.ports.items() if port.is_input]
    if max(len(inputs), len(table.ports) - len(inputs)) > _QUEUES:
        raise refuse(f"a skeleton has at most {_QUEUES} input ports and {_QUEUES} output ports")
    path = document.design.kernel_path(region)
    if path.exists():
        path = path.with_stem(free_name({each.stem for each in path.parent.iterdir()}, identifier(region)))
    names: dict[str, str] = {}
    for port in table.ports:
        names[port] = free_name(set(names.values()), identifier(port).rstrip("_"))
    params: dict[str, object] = {"count": _count(table)}
    params |= {f"{names[name]}_color": f"@{port.color.removeprefix('@')}" for name, port in table.ports.items()}
    params = {name: value for name, value in params.items() if name not in table.params}
    with document.edit(f"Write a kernel for {region}"):
        document.set((*keys, "kernel"), Path(table.kernel).with_name(path.name).as_posix())
        for name, value in params.items():
            document.set((*keys, "params", name), value)
        outputs = [names[name] for name in table.ports if name not in inputs]
        design = document.design
        text = _source(design.regions[region], [names[each] for each in inputs], outputs, design.sdk, memcpy)
        write_atomically(path, text.encode())
    return path


def _count(table: Region) -> int | str:
    port = next((port for port in table.ports.values() if port.size is not None), None)
    if port is None or port.size is None:
        return _DEFAULT_COUNT
    lanes = "region_width" if port.edge in ("top", "bottom") else "region_height"
    size = port.size if isinstance(port.size, int) or port.size.isidentifier() else f"({port.size})"
    return port.size if table.size == (1, 1) else f"{size} // {lanes}"


def _param_type(values: Iterable[object]) -> str:
    kinds = {type(value) for value in values}
    if float in kinds:
        return "f32"
    return "bool" if kinds == {bool} else "u16"


def _fabric_settings(kind: str, port: str, color: str, sdk: Sdk | None) -> str:
    """SDK 1.4 wants every DSD to name its color, and 2.10 only an output on WSE-2."""
    bare = f".{{ .extent = count, .{kind}_queue = {port}_queue }}"
    colored = f".{{ .extent = count, .fabric_color = {color}, .{kind}_queue = {port}_queue }}"
    if sdk == "1.4":
        return colored
    return bare if kind == "input" else f'if (@is_arch("wse3"))\n  {bare}\nelse\n  {colored}'


def _source(table: Region, inputs: list[str], outputs: list[str], sdk: Sdk | None, memcpy: bool) -> str:
    lines = [*(_MEMCPY_HEADING if memcpy else _HEADING), ""]
    for name, values in table.params.items():
        lines.append(f"param {name}: {_param_type(values.values())};")
    lines += _MEMCPY_DECLARATIONS if memcpy else []
    setup = []
    for kind, descriptor, ports in (("input", "fabin_dsd", inputs), ("output", "fabout_dsd", outputs)):
        for queue, port in enumerate(ports, _MEMCPY_QUEUES if memcpy else 0):
            color = f"@get_color({port}_color)"
            lines += [
                "",
                f"var {port}_values = @zeros([count]f32);",
                f"const {port}_memory = @get_dsd(mem1d_dsd, .{{ .base_address = &{port}_values, .extent = count }});",
                f"const {port}_queue = @get_{kind}_queue({queue});",
                f"const {port}_fabric = @get_dsd({descriptor}, {_fabric_settings(kind, port, color, sdk)});",
            ]
            call = f"@initialize_queue({port}_queue, .{{ .color = {color} }});"
            setup.append(f'  if (@is_arch("wse3")) {{ {call} }}' if kind == "output" else f"  {call}")
    given, made = (
        [*([own] if memcpy else []), *(f"{port}_values" for port in ports)]
        for own, ports in (("x", inputs), ("y", outputs))
    )
    total = " + ".join(f"{array}[i]" for array in given) or "@as(f32, i)"
    work = [f"    {array}[i] = {total};" for array in made]
    lines += [
        "",
        "fn compute() void {" if memcpy else "task main() void {",
        *(f"  @fmovs({port}_memory, {port}_fabric);" for port in inputs),
        "  // Your work goes here.",
        *(["  for (@range(u16, count)) |i| {", *work, "  }"] if work else []),
        *(f"  @fmovs({port}_fabric, {port}_memory);" for port in outputs),
        *(["  sys_mod.unblock_cmd_stream(); // without this, the host waits for ever"] if memcpy else []),
        "}",
        "",
        "comptime {",
        *(_EXPORTS if memcpy else _START),
        *setup,
        "}",
    ]
    return "\n".join(lines) + "\n"
