"""What a layout offers to break on, to watch or to show as heat, and what typed text means."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import PurePath
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.geometry import Point, Rect
from meshwright.engine.image.base import Image
from meshwright.engine.image.program import Program, Symbol
from meshwright.engine.image.wafer import WaferImage
from meshwright.engine.runs.breakpoints import AtCycle, AtLine, Breakpoint, parse_trigger
from meshwright.engine.runs.views import Inspection, Watch

MOST_WATCHES = 32
"""The most that one request may add."""
_HEAT_MAPS = {
    "link load": (" wavelets", "over the PE's busiest link"),
    "stalls": (" cycles", "for which its links were held up"),
    "busy time": ("%", "of the run so far, at work"),
    "waiting time": (" cycles", "spent waiting"),
    "queue depth": (" wavelets", "in its router and queues now"),
    "memory": (" bytes", "in use"),
}
"""The unit of each heat map, and what it counts."""


class Reach(NamedTuple):
    """The PEs that a breakpoint or a watch is for."""

    label: str
    rects: tuple[Rect, ...] | None
    """None for all."""

    def mask(self, image: Image) -> NDArray[np.bool_]:
        mask = np.full((image.height, image.width), self.rects is None)
        for rect in self.rects or ():
            mask[rect.intersect(image.bounds).slices] = True
        return mask


def _points_of(mask: NDArray[np.bool_]) -> tuple[Point, ...]:
    return tuple(Point(x, y) for y, x in np.argwhere(mask).tolist())


def _symbols(programs: Iterable[Program]) -> list[Symbol]:
    """The user's own, the variables first."""
    own = (each for program in programs for each in program.symbols if not each.library)
    return sorted(own, key=lambda each: not each.mutable)


def _holds_numbers(symbol: Symbol) -> bool:
    """Descriptors and pointers are numbers only to the machine."""
    element = symbol.type.element or symbol.type
    return element.kind is not None and not element.name.endswith("_dsd") and "*" not in element.name


class Names:
    """What a layout without kernels offers, such as a card's: cycles, tensors and buffers."""

    note = "On a card, only breakpoints on a cycle are supported, such as cycle 200."
    """For the prompt, while its text is incomplete."""
    heat_maps = _HEAT_MAPS | {
        "link load": ("%", "of the time that the core's busiest link was in use"),
        "busy time": (" cycles", "at work"),
    }

    def __init__(self, image: Image) -> None:
        self.image = image

    def offers(self, reach: Reach) -> Iterator[tuple[str, str]]:
        """Texts for the prompt, each with a detail."""
        yield "cycle ", "stop at a cycle"

    def variables(self, inspection: Inspection | None) -> dict[str, str]:
        """What a heat map can show, each with a detail."""
        groups = (each for each in (inspection.entries if inspection else ()) if each.label == "Buffers")
        names = [each.name for each in self.image.tensors] + [row.label for each in groups for row in each.children]
        return dict.fromkeys(names, "its largest value on each core")

    def element_type(self, name: str) -> str | None:
        """The type of an element such as `y[3]`, if the layout has it."""
        return None

    def traceable(self, reach: Reach) -> NDArray[np.intp]:
        """The PEs that have tasks to show, counted row by row."""
        return np.flatnonzero(reach.mask(self.image))

    def watches(self, variable: str, reach: Reach) -> tuple[Watch, ...]:
        """Raises ValueError with what is wrong, as the next two do."""
        raise ValueError("Watches are not supported on cards; the inspector shows a core's buffers.")

    def breakpoint(self, text: str, reach: Reach) -> Breakpoint:
        with suppress(ValueError):
            if isinstance(trigger := parse_trigger(text), AtCycle):
                return Breakpoint(trigger)
        raise ValueError(self.note)

    def checked(self, breakpoint: Breakpoint) -> Breakpoint:
        raise ValueError(self.note)


class _KernelNames(Names):
    image: WaferImage
    note, heat_maps = "", _HEAT_MAPS

    def _programs(self, reach: Reach) -> dict[int, Program]:
        indexes = np.unique(self.image.program_at[reach.mask(self.image)]).tolist()
        return {index: self.image.programs[index] for index in indexes if index >= 0}

    def _files(self) -> list[str]:
        functions = (each for program in self.image.programs for each in program.functions if not each.library)
        return sorted({each.span.file for each in functions if each.span})

    def offers(self, reach: Reach) -> Iterator[tuple[str, str]]:
        from meshwright.engine.wafer.debug.probes import entry_points

        image, programs, mask = self.image, self._programs(reach).values(), reach.mask(self.image)
        symbols = _symbols(programs)
        numbers = [each for each in symbols if each.mutable and _holds_numbers(each)]
        for program in programs:
            own = {each.name: each.span.brief for each in program.functions if each.span and not each.library}
            tasks = list(entry_points(program))
            yield from ((f"task {name}", own[name]) for name in tasks if name in own)
            yield from ((f"fn {name}", place) for name, place in own.items() if name not in tasks)
        yield from ((f"write {each.name}", f"{each.type.name}; may end in a condition, as > 3") for each in numbers)
        yield from (
            (f"{PurePath(file).name}:", "and a line number; may end in `if` and a condition") for file in self._files()
        )
        for color, plane in sorted(image.routes.planes.items()):
            if (plane[mask] >= 0).any():
                yield f"color {color}", ", ".join(name for name, number in image.colors.items() if number == color)
        yield from ((f"link {side}", "a wavelet of any color") for side in ("north", "east", "south", "west", "ramp"))
        yield "cycle ", "and its number"
        yield "nan", "arithmetic gives a NaN or an infinity"
        yield "watch @", "raw memory: an address, and after a colon how many bytes"
        yield from ((f"watch {each.name}", each.type.name) for each in symbols)

    def variables(self, inspection: Inspection | None) -> dict[str, str]:
        return {
            each.name: f"{each.type.name}; the element furthest from zero" if each.type.element else each.type.name
            for each in filter(_holds_numbers, _symbols(self.image.programs))
        }

    def element_type(self, name: str) -> str | None:
        from meshwright.engine.wafer.debug.values import locate_variable

        if "[" not in name:
            return None
        places = (locate_variable(program, name) for program in self.image.programs)
        return next((place.type.name for place in places if place), None)

    def traceable(self, reach: Reach) -> NDArray[np.intp]:
        return np.flatnonzero(reach.mask(self.image) & (self.image.program_at >= 0))

    def watches(self, variable: str, reach: Reach) -> tuple[Watch, ...]:
        from meshwright.engine.wafer.debug.expressions import check

        programs = self._programs(reach)
        if not programs:
            raise ValueError(f"no program runs on {reach.label}")
        if not variable:
            raise ValueError("name a variable, or write an expression such as y[i] - 1")
        check(variable, programs.values())
        having = []
        for index, program in programs.items():
            with suppress(ValueError):
                check(variable, [program])
                having.append(index)
        mask = reach.mask(self.image) & np.isin(self.image.program_at, having)
        if (count := int(mask.sum())) > MOST_WATCHES:
            raise ValueError(f"{count:,} PEs have {variable}; watch at most {MOST_WATCHES}, or show it as a heat map")
        return tuple(Watch(pe, variable) for pe in _points_of(mask))

    def breakpoint(self, text: str, reach: Reach) -> Breakpoint:
        trigger = parse_trigger(text)
        if isinstance(trigger, AtCycle):
            return Breakpoint(trigger)
        if isinstance(trigger, AtLine) and trigger.is_the_hosts:
            return self.checked(Breakpoint(trigger))
        if isinstance(trigger, AtLine):
            ending = PurePath(trigger.file).parts
            files = [file for file in self._files() if PurePath(file).parts[-len(ending) :] == ending]
            trigger = trigger._replace(file=files[0]) if len(files) == 1 else trigger
        mask = reach.mask(self.image)
        return self.checked(Breakpoint(trigger, None if mask.all() else _points_of(mask)))

    def checked(self, breakpoint: Breakpoint) -> Breakpoint:
        from meshwright.engine.wafer.debug.probes import refusal

        if isinstance(at := breakpoint.trigger, AtLine) and at.is_the_hosts:
            if at.condition:
                raise ValueError("a breakpoint on the host's line cannot have a condition")
            return breakpoint
        if breakpoint.pes == ():
            raise ValueError("the layout has no PE there")
        if reason := refusal(self.image, breakpoint):
            raise ValueError(reason)
        return breakpoint


def names_in(image: Image) -> Names:
    return _KernelNames(image) if image.runs_kernels else Names(image)
