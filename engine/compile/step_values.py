"""What a design's steps send, and how what comes back is compared with what they expect."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from meshwright.engine.compile.expectations import arguments_of
from meshwright.engine.compile.problems import Problems, unknown_region
from meshwright.engine.compile.receivers import check_sent_type
from meshwright.engine.compile.symbols import element_type, symbols_in
from meshwright.engine.design.expressions import names_in
from meshwright.engine.design.fields import PythonFunction, Step
from meshwright.engine.design.functions import MAX_ELEMENTS, TYPES, convert, is_float, type_name
from meshwright.engine.design.memcpy import RepeatStep, RequiresStep
from meshwright.engine.design.model import CheckStep, Design, ReadStep, ReceiveStep, SendStep
from meshwright.engine.design.scope import Scope, blame
from meshwright.engine.diagnostics import DiagnosticError, Span, error, suggest
from meshwright.engine.image.wafer import PlacedStream, WaferImage
from meshwright.engine.wafer.commands import Words

Array = np.ndarray[Any, Any]

TOLERANCES = {"f64": 1e-12, "f32": 1e-5, "f16": 1e-2, "bf16": 5e-2}
"""Relative and absolute, where a step gives none. Integers must be equal."""


def sent_array(scope: Scope, step: SendStep, span: Span | None) -> Array:
    array = scope.array(step.data, span)
    with blame(span, "step-data"):
        if not array.size:
            raise ValueError("there is nothing to send")
        return convert(array, TYPES[step.type or own_type(array)])


def own_type(array: Array) -> str:
    return type_name(array.dtype) or "f32"


def to_words(array: Array) -> Words:
    """A 16-bit value takes the low half of a wavelet."""
    return np.ascontiguousarray(array).ravel().view(f"u{array.itemsize}").astype(np.uint32)


def from_words(words: Words, dtype: np.dtype[Any]) -> Array:
    return words.astype(f"u{dtype.itemsize}").view(dtype)


def receive_count(scope: Scope, step: ReceiveStep, stream: PlacedStream, span: Span | None) -> int:
    count = stream.size if step.count is None else scope.integer(step.count, span, least=1)
    if not count:
        message = f"say how much to receive: give the step a count, or the port of stream {stream.name} a size"
        raise DiagnosticError(error("step-data", message, span))
    if count > MAX_ELEMENTS:
        raise DiagnosticError(error("step-data", f"a step receives at most {MAX_ELEMENTS:,} values", span))
    return count


def read_pes(scope: Scope, step: ReadStep, image: WaferImage, span: Span | None) -> tuple[str, Array, Array] | None:
    """The symbol, and the x and y of each PE, in the region's own rows. None if its fault has been reported."""
    if (found := scope.design.find_symbol(step.read)) is None:
        raise unknown_region(step.read.partition(".")[0], scope.design.regions, span)
    placed = image.region_named(found[0])
    if placed is None or not image.bounds.covers(placed.rect):
        return None
    xs, ys = scope.pes(step.pes, *placed.size, span)
    if not xs or not ys:
        raise DiagnosticError(error("step-data", f"{step.pes!r} names no PE of {found[0]}", span))
    columns, rows = np.meshgrid(xs, ys)
    return found[1], *placed.orientation.place(columns, rows, placed.rect)


def check_read(scope: Scope, step: ReadStep, image: WaferImage, span: Span | None) -> None:
    if found := read_pes(scope, step, image, span):
        symbol, xs, ys = found
        symbols_in(image, image.program_at[ys, xs], symbol, span)


def read_symbol(
    read: Callable[[int, int, str], Array],
    image: WaferImage,
    symbol: str,
    xs: Array,
    ys: Array,
    kind: str | None,
    span: Span | None,
) -> Array:
    """Each PE's block stands where the PE does: the inverse of how a symbol is filled."""
    declared = symbols_in(image, image.program_at[ys, xs], symbol, span)[0].type
    dtype = TYPES[kind] if kind else element_type(declared)
    rows = declared.shape[0] if len(declared.shape) > 1 else 1
    with blame(span, "step-data"):
        pes = np.stack([xs, ys], axis=2).tolist()
        blocks = [[read(x, y, symbol).view(dtype).reshape(rows, -1) for x, y in row] for row in pes]
        matrix = np.concatenate([np.concatenate(row, axis=1) for row in blocks])
    return matrix.ravel() if len(declared.shape) < 2 and 1 in xs.shape else matrix


def tolerance(scope: Scope, written: float | str | None, kind: str | None, span: Span | None) -> float:
    """As a step gives it, or else that of the type named `kind`."""
    given = TOLERANCES.get(kind or "", 0) if written is None else scope.number(written, span)
    if not 0 <= given < np.inf:
        raise DiagnosticError(error("step-data", f"a tolerance is a number from 0 up, not {given}", span))
    return given


def difference(actual: Array, expected: Any, tolerance: float) -> str | None:
    """None if they agree. One number stands for every element; otherwise they are compared row by row."""
    if np.ndim(expected) and np.size(expected) != actual.size:
        return f"has {actual.size:,} values, and {np.size(expected):,} are expected"
    got = actual.ravel()
    wanted = np.ravel(expected) if np.ndim(expected) else np.full(got.shape, expected)
    if not (wrong := wrong_indexes(actual, expected, tolerance)).size:
        return None
    first = wrong[0]
    index = ", ".join(str(each) for each in np.unravel_index(first, actual.shape))
    return f"differs in {wrong.size:,} of {got.size:,} values: [{index}] is {got[first]!s}, not {wanted[first]!s}"


def wrong_indexes(actual: Array, expected: Any, tolerance: float) -> Array:
    got, wanted = actual.ravel(), np.ravel(expected)
    with np.errstate(all="ignore"):
        close = np.isclose(got.astype(float), wanted.astype(float), tolerance, tolerance, equal_nan=True)
    return np.flatnonzero(~close if tolerance or is_float(got.dtype) else got != wanted)


def require_true(scope: Scope, name: str, check: str, span: Span | None) -> None:
    if not holds(scope, check, span):
        raise DiagnosticError(error("expectation-failed", f"{name} does not hold: {check}", span))


def holds(scope: Scope, check: str, span: Span | None) -> bool:
    """Numbers are refused: `y - x` would pass just when every element differs, and so would a NaN."""
    if (truths := scope.array(check, span)).dtype != bool:
        raise DiagnosticError(error("step-data", "a check is true or false, as in 'max(y) < 1', not a number", span))
    return bool(truths.size and truths.all())


def find_stream(design: Design, image: WaferImage, name: str, is_input: bool, span: Span | None) -> PlacedStream | None:
    if name not in design.streams:
        message = f"there is no stream {name!r}{suggest(name, design.streams)}"
        raise DiagnosticError(error("unknown-stream", message, span))
    stream = next((each for each in image.streams if each.name == name), None)
    if stream and stream.is_input != is_input:
        way = "into the wafer, so it cannot be received" if stream.is_input else "to the host, so it cannot be sent to"
        raise DiagnosticError(error("stream-direction", f"stream {name} leads {way}", span))
    return stream


def check_steps(scope: Scope, image: WaferImage, problems: Problems) -> None:
    """Evaluates all that does not depend on the run."""
    design, scope = scope.design, scope.with_names({})
    pending: set[str] = set()  # the steps whose values only a run gives
    for name, step in design.steps.items():
        span = design.span("steps", name)
        with problems.caught():
            _refuse_memcpy_step(step, span)
            if isinstance(step, SendStep):
                _check_send(scope, name, step, image, pending, problems)
            elif isinstance(step, ReceiveStep) and (stream := find_stream(design, image, step.receive, False, span)):
                receive_count(scope, step, stream, span)
            elif isinstance(step, ReadStep):
                check_read(scope, step, image, span)
        if name not in scope.names.maps[0]:
            pending.add(name)
    for name, step in design.steps.items():
        with problems.caught():
            _check_expectation(scope, name, step, pending)


def _refuse_memcpy_step(step: Step, span: Span | None) -> None:
    if isinstance(step, RepeatStep | RequiresStep):
        what = "this step"
    elif isinstance(step, SendStep | ReceiveStep) and step.pes:
        what = "pes on a stream"
    else:
        return
    raise DiagnosticError(error("no-memcpy", f"{what} needs a design that copies with memcpy", span))


def _check_expectation(scope: Scope, name: str, step: Step, pending: set[str]) -> None:
    text = step.check if isinstance(step, CheckStep) else getattr(step, "expect", None)
    if isinstance(text, PythonFunction):
        arguments_of(scope.design, name, text)
    elif text and isinstance(step, CheckStep | ReceiveStep | ReadStep) and _is_known(scope, text, pending, name):
        scope.value(text, scope.design.span("steps", name))


def _check_send(
    scope: Scope, name: str, step: SendStep, image: WaferImage, pending: set[str], problems: Problems
) -> None:
    span = scope.design.span("steps", name)
    awaited = [each for each in names_in(step.data) if each in pending]
    if reads := [each for each in awaited if isinstance(scope.design.steps[each], ReadStep)]:
        message = f"{reads[0]} is read only when the run has ended, so it cannot be sent"
        raise DiagnosticError(error("step-order", message, span))
    if _is_known(scope, step.data, pending, name):
        scope.names[name] = sent_array(scope, step, span)
    stream = find_stream(scope.design, image, step.send, True, span)
    if stream and step.type is None and name in scope.names.maps[0]:
        problems += check_sent_type(image, stream, own_type(scope.names[name]), span)


def _is_known(scope: Scope, text: str, pending: set[str], step: str) -> bool:
    names = names_in(text)
    for name in (name for name in names if name not in pending and name not in scope.names):
        message = f"nothing here is named {name!r}{suggest(name, [*scope.names, *pending])}"
        raise DiagnosticError(error("bad-expression", message, scope.design.span("steps", step)))
    return pending.isdisjoint(names)
