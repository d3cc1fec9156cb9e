"""Writes the `run.py` of a design that copies and launches."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from meshwright.engine.compile.memcpy.formulas import Area, Formulas, product, share_of
from meshwright.engine.compile.memcpy.program import functions_of
from meshwright.engine.compile.memcpy.rehearsal import Rehearsal
from meshwright.engine.compile.memcpy.schedule import LAUNCH_SUFFIX, Action, Do, names_used, schedule
from meshwright.engine.compile.memcpy.sites import Cutting, Site
from meshwright.engine.compile.symbols import element_type
from meshwright.engine.design.fields import AUTO, ColorChoice, Step
from meshwright.engine.design.functions import type_name
from meshwright.engine.design.memcpy import CopyInStep, CopyOutStep, LaunchStep, RepeatStep, RequiresStep
from meshwright.engine.design.model import CheckStep, Design, ReadStep, ReceiveStep, SendStep
from meshwright.engine.design.scope import Scope
from meshwright.engine.diagnostics import error, hint
from meshwright.engine.export.memcpy.lengths import array_shape
from meshwright.engine.export.source import Source, comments, last_line, operand, quoted
from meshwright.engine.image.wafer import WaferImage

_REMEDY = "put your own run.py in its place"


class HostFile:
    def __init__(self, design: Design, whole: Design, image: WaferImage, params: dict[str, str]) -> None:
        """`whole` has what the compiler added, and `params` the names that `cslc` knows parameters by."""
        rehearsal = Rehearsal(design, image)
        self._design, self._sites, self._image, self._params = rehearsal.design, rehearsal.sites, image, params
        self._scope, self._formulas = rehearsal.scope, Formulas(whole, image)
        self._is_cut_short = rehearsal.is_over
        self.source = Source(Scope(self._design).with_data())
        self._variables = self.source.variables.new_child()
        self._waits: dict[str, str] = {}
        self._depth = 0
        self._has_checks = False
        self._requirements: list[str] = []
        """Lines that come before the runtime is made, so that a script that they end leaves none running."""

    def text(self) -> str:
        source = self.source
        self._arguments()
        start = self._values()
        before_run = len(source.lines)
        self._add("", "runtime = SdkRuntime(args.name, cmaddr=args.cmaddr)", "runtime.load()", "runtime.run()")
        in_flight = len(source.lines)
        self._add("")
        self._follow(schedule(self._design))
        self._add(last_line(self._has_checks))
        if "in_flight" in source.names_used():
            source.lines.insert(in_flight, "in_flight = []")
        if self._is_cut_short:
            del source.lines[before_run:]
        source.lines[before_run:before_run] = self._requirements
        source.lines[start:start] = self._guard()
        return "\n".join([*source.heading(self._image.exported_sdk), *source.lines]) + "\n"

    def _add(self, *lines: str) -> None:
        self.source.add(*("    " * self._depth + line if line else "" for line in lines))

    def _comment(self, *keys: str) -> None:
        self._add(*(f"# {text}".rstrip() for text in comments(self._design, *keys)))

    def _arguments(self) -> None:
        self._add(
            "",
            "parser = argparse.ArgumentParser()",
            'parser.add_argument("--name", default="out", help="the folder that cslc wrote")',
            'parser.add_argument("--cmaddr", help="the address of a machine; without it, the SDK simulates one")',
            "args = parser.parse_args()",
        )

    def _values(self) -> int:
        """Returns the line after the parameters."""
        source, design = self.source, self._design
        for name in (*design.parameters, *design.data):
            source.variables[name] = source.variable(name)
        if design.parameters:
            self._add("")
        if self._params:
            self._add('params = json.loads(Path(args.name, "out.json").read_text())["params"]')
        for name, value in design.parameters.items():
            python = f"int(params[{quoted(self._params[name])}])" if name in self._params else source.python(value)
            self._add(f"{source.variables[name]} = {python}")
        after = len(source.lines)
        if design.data:
            self._add("")
        for name, text in design.data.items():
            self._comment("data", name)
            self._add(f"{source.variables[name]} = {source.python(text, arrays=True)}")
        return after

    def _guard(self) -> list[str]:
        """Stops the script if a parameter that is pinned has been given another value."""
        pinned = {name: self._scope.names.maps[-1][name] for name in self._formulas.pinned if name in self._params}
        test = " or ".join(f"{self.source.variables[name]} != {value}" for name, value in pinned.items())
        values = ", ".join(f"{name} = {value}" for name, value in pinned.items())
        return [f"if {test}:", f"    sys.exit({quoted(f'the sizes of the copies are for {values}')})"] if pinned else []

    def _python(self, text: float | str) -> str:
        return self.source.python(text, self._variables, arrays=True)

    def _size(self, text: int | str) -> str:
        """Of the parameters alone."""
        return self.source.integer(text, self.source.scope)

    def _bind(self, name: str) -> str:
        if name not in self._variables.maps[0]:
            self._variables[name] = self.source.variable(name)
        return self._variables[name]

    def _follow(self, actions: Iterable[Action]) -> None:
        for do, name, body in actions:
            step = self._design.steps.get(name)
            if do in (Do.START, Do.REPEAT):
                self._comment("steps", name.removesuffix(LAUNCH_SUFFIX))
            if step is None:
                self._add("runtime.stop()", "")
            elif isinstance(step, RepeatStep):
                self._repeat(name, step, body)
            elif do is Do.COLLECT:
                self._collect(name, step)
            elif do is Do.VERIFY:
                self._verify(name, step)
            elif not isinstance(step, RequiresStep):
                self._start(name, step)
            elif not self._require(name, step):
                return

    def _require(self, name: str, step: RequiresStep) -> bool:
        """Whether it holds for the exported values. If not, the script has no steps, and so fails for any values."""
        if self._is_cut_short and not self._scope.number(step.requires):
            message = f"FAILED: the design's steps are only for {step.requires}, so this script has none; {_REMEDY}"
            self._requirements += ["", f"sys.exit({quoted(message)})"]
            note = f"the exported run.py has no steps, and only fails; {_REMEDY}"
            self.source.diagnostics.append(hint("export-note", note, self._design.span("steps", name)))
            return False
        if (test := self.source.condition(step.requires)) is not True:
            message = f"FAILED: this script is only for {step.requires}; for other values, {_REMEDY}"
            self._requirements += ["", f"if not {operand(str(test))}:", f"    sys.exit({quoted(message)})"]
        return True

    def _fail_unless(self, python: str, message: str) -> None:
        self._add(f"if not {python}:", f"    sys.exit({quoted(f'FAILED: {message}')})")

    def _start(self, name: str, step: Step) -> None:
        if isinstance(step, CopyInStep | SendStep):
            self._send(name, step, self._sites[name])
        elif isinstance(step, CopyOutStep | ReceiveStep):
            self._request(name, step, self._sites[name])
        elif isinstance(step, LaunchStep):
            declared = (each for _, each in functions_of(self._image.programs)[step.launch].parameters)
            arguments = [
                _scalar(self._python(each), element_type(kind)) for each, kind in zip(step.args, declared, strict=True)
            ]
            self._add(f"runtime.launch({', '.join([quoted(step.launch), *arguments])}, nonblock={not step.wait})")
        elif isinstance(step, ReadStep):
            message = f"only a simulator can read a symbol; make {name} a copy_out of one that the kernel exports"
            self.source.diagnostics.append(error("cannot-export", message, self._design.span("steps", name)))
            self._bind(name)

    def _area(self, step: Step, site: Site) -> Area:
        if site.cutting:
            return self._formulas.tensor(site.cutting)
        target = getattr(step, "copy_in", None) or getattr(step, "copy_out", "")
        return self._formulas.part(self._formulas.owner(target), getattr(step, "pes", None) or "all")

    def _symbol_or_color(self, step: Step, site: Site) -> str:
        if site.color is None:
            return quoted(site.export)
        assert self._design.memcpy
        given = self._design.memcpy.colors[getattr(step, "send", None) or getattr(step, "receive", "")]
        number = self._design.colors.get(given[1:], AUTO) if isinstance(given, ColorChoice) else str(given)
        return str(site.color) if number == AUTO else self._size(number)

    def _options(self, cutting: Cutting) -> str:
        """For the helpers `cut` and `join`."""
        halo = [self._size(each) for each in self._formulas.halo(cutting)]
        options = "" if halo == ["0", "0"] else f", halo=({', '.join(halo)})"
        return f"{options}, column_major=True" if cutting.column_major else options

    def _send(self, name: str, step: CopyInStep | SendStep, site: Site) -> None:
        area, data = self._area(step, site), self._python(step.data)
        width, height = self._size(area.width), self._size(area.height)
        is_one_number = name in self._scope.names.maps[0] and not np.ndim(self._scope.without(name).value(step.data))
        if site.cutting:
            sides = list(map(self._size, self._design.tensors[site.cutting.tensor.name].shape))
            shape = sides[0] if len(sides) == 1 else f"({', '.join(sides)})"
            data = f"np.full({shape}, {data})" if is_one_number else f"np.reshape({data}, {shape})"
        elif is_one_number and site.room:
            data = f"np.full({self._size(product(area.width, area.height, *self._held(site)))}, {data})"
        is_bf16 = type_name(site.dtype) == "bf16"
        data = f"round_to_bf16({data})" if is_bf16 else _converted(data, site.dtype)
        variable = self._bind(name)
        self._add(f"{variable} = {data}")
        bits = f"({variable}.view(np.uint32) >> 16).astype(np.uint16)" if is_bf16 else variable
        blocks = self._cut(bits, site.cutting, area) if site.cutting else f"share({bits}, {width}, {height})"
        waiting = "" if step.wait else ", nonblock=True"
        arguments = ", ".join([self._symbol_or_color(step, site), self._size(area.x), self._size(area.y), blocks])
        self._add(f"to_wafer({arguments}{waiting})")

    def _cut(self, array: str, cutting: Cutting, area: Area) -> str:
        grid, (_, columns) = self._formulas.grid(cutting), self._formulas.matrix(cutting)
        is_matrix = cutting.matrix == cutting.tensor.sharding.shape
        matrix = array if is_matrix else f"{array}.reshape(-1, {self._size(columns)})"
        blocks = f"cut({matrix}, {', '.join(map(self._size, grid))}{self._options(cutting)})"
        shape = f"{self._size(area.height)}, {self._size(area.width)}"
        if grid == (area.height, area.width):
            return blocks
        if _is_repeated(grid, area):
            return f"np.broadcast_to({blocks}, ({shape}, {self._size(self._formulas.length(cutting))}))"
        return f"{blocks}.reshape({shape}, -1)"

    def _held(self, site: Site) -> tuple[str, ...]:
        """The shape of the array that a whole symbol is."""
        return array_shape(self._formulas, self._image, site)

    def _out(self, step: CopyOutStep | ReceiveStep, site: Site) -> tuple[Area, str, str]:
        """The PEs that give, the values of each, and the rows that those make."""
        area = self._area(step, site)
        if site.cutting:
            grid = self._formulas.grid(site.cutting)
            area = area._replace(height=grid[0], width=grid[1]) if _is_repeated(grid, area) else area
            return area, self._formulas.length(site.cutting), "1"
        if step.count is not None:
            return area, share_of(str(step.count), product(area.width, area.height)), "1"
        shape = self._held(site)
        return area, product(*shape), shape[0] if site.rows > 1 else "1"

    def _request(self, name: str, step: CopyOutStep | ReceiveStep, site: Site) -> None:
        area, length, _ = self._out(step, site)
        dtype = "np.uint16" if type_name(site.dtype) == "bf16" else f"np.{site.dtype}"
        arguments = ", ".join([self._symbol_or_color(step, site), *map(self._size, (*area, length)), dtype])
        if step.wait:
            self._waits[name] = f"from_wafer({arguments})"
        else:
            waiter = self.source.variable("wait_for", name)
            self._add(f"{waiter} = from_wafer({arguments}, nonblock=True)")
            self._waits[name] = f"{waiter}()"

    def _collect(self, name: str, step: Step) -> None:
        assert isinstance(step, CopyOutStep | ReceiveStep)
        site, blocks, variable = self._sites[name], self._waits.pop(name), self._bind(name)
        area, length, rows = self._out(step, site)
        if cutting := site.cutting:
            grid, matrix = self._formulas.grid(cutting), ", ".join(map(self._size, self._formulas.matrix(cutting)))
            if grid != (area.height, area.width):
                blocks += f".reshape({', '.join(map(self._size, grid))}, -1)"
            python = f"join({blocks}, {matrix}{self._options(cutting)})"
            if cutting.matrix != site.shape:
                python += f".reshape({', '.join(map(self._size, self._design.tensors[cutting.tensor.name].shape))})"
        elif rows != "1":
            matrix_size = product(area.height, rows), product(area.width, share_of(length, rows))
            python = f"join({blocks}, {', '.join(map(self._size, matrix_size))})"
        else:
            python = f"{blocks}.ravel()" if len(site.shape) == 1 else f"{blocks}.reshape({self._size(area.height)}, -1)"
        if type_name(site.dtype) == "bf16":
            python = f"({python}.astype(np.uint32) << 16).view(np.float32)"
        self._add(f"{variable} = {python}")

    def _repeat(self, name: str, step: RepeatStep, body: tuple[Action, ...]) -> None:
        turns = self._python(step.repeat)
        turn = self._bind(name)
        self._add(f"for {turn} in range({turns if turns.isidentifier() or turns.isdigit() else f'int({turns})'}):")
        self._depth += 1
        self._follow(body)
        is_counted = self._is_used_later(name)
        if is_counted:
            self._add(f"{turn} += 1")
        if step.until:
            self._has_checks = True
            self._add(f"if holds({self._python(step.until)}):", "    break")
        elif not body and not is_counted:
            self._add("pass")
        self._depth -= 1
        if step.until:
            self._add("else:", f"    sys.exit({quoted(f'FAILED: {name} ended before {step.until}')})")

    def _is_used_later(self, name: str) -> bool:
        return any(name in names_used(self._design, each, expectations=True) for each in self._design.steps)

    def _verify(self, name: str, step: Step) -> None:
        self._has_checks = True
        if isinstance(step, CheckStep):
            self._comment("steps", name)
            self._fail_unless(f"holds({self._python(step.check)})", f"{name} does not hold")
        elif not isinstance(step, ReadStep):  # which has been refused
            assert isinstance(step, CopyOutStep | ReceiveStep)
            self._add(self.source.check(name, step, self._sites[name].dtype, self._variables))


def _converted(python: str, dtype: np.dtype[Any]) -> str:
    is_array = python.startswith(("np.reshape(", "np.full(")) and operand(python) == python
    return f"{python}.astype(np.{dtype})" if is_array else f"np.array({python}, np.{dtype}, ndmin=1)"


def _is_repeated(grid: tuple[str, str], area: Area) -> bool:
    return grid[0] in ("1", area.height) and grid[1] in ("1", area.width)


def _scalar(python: str, dtype: np.dtype[Any]) -> str:
    return f"float({python})" if type_name(dtype) == "bf16" else f"np.{dtype}({python})"
