"""Compiles a design for a card: there is nothing to route, only things to place and steps to check."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from meshwright.engine.card import ttnn_fit
from meshwright.engine.card.fit import check_fit
from meshwright.engine.card.memory import core_point
from meshwright.engine.card.operations import Array
from meshwright.engine.compile.card.lifetimes import phases_of
from meshwright.engine.compile.card.places import Places
from meshwright.engine.compile.card.planned import PlannedStep
from meshwright.engine.compile.card.planner import Planner
from meshwright.engine.compile.expectations import arguments_of
from meshwright.engine.design.card import LoadStep
from meshwright.engine.design.expressions import names_in
from meshwright.engine.design.fields import PythonFunction
from meshwright.engine.design.model import CheckStep, Design
from meshwright.engine.design.scope import Scope, blame
from meshwright.engine.diagnostics import Diagnostic, Span, error, fold, has_errors, suggest
from meshwright.engine.image.card import CardImage
from meshwright.engine.image.placed import Phase, PlacedTensor
from meshwright.engine.targets import Target
from meshwright.engine.tensors import Sharding
from meshwright.engine.tensors.parts import shape_text
from meshwright.engine.tensors.values import stored

_WAFER_TABLES = ("regions", "connections", "streams", "colors", "libraries", "constants")


def compile_card(design: Design, target: Target) -> CardImage:
    places = Places(Scope(design), target)
    steps = Planner(places).steps  # a run plans again
    phases = phases_of(places, steps)
    if places.is_for_ttnn:
        places.against_ttnn(each for step in steps for each in _on_dispatch_cores(target, step))
    _check_memory(places, phases)
    _check_expressions(places)
    # What follows from an entry that was left out would only hide its cause.
    found = [each for each in places.diagnostics if not (design.problems and each.code.startswith("unknown-"))]
    diagnostics = fold([*design.problems, *_wafer_only(design, target), *found])
    groups, tensors = tuple(places.groups.values()), tuple(places.tensors.values())
    image = CardImage(target, groups=groups, tensors=tensors, planned_phases=phases, is_for_ttnn=places.is_for_ttnn)
    return replace(image, diagnostics=tuple(diagnostics))


def tensor_data(scope: Scope, text: str, sharding: Sharding, span: Span | None) -> Array:
    return as_tensor(scope.value(text, span), sharding, span)


def first_contents(scope: Scope, tensor: PlacedTensor) -> Array | None:
    """Those that its own `data` gives it, if it has any."""
    text = scope.design.tensors[tensor.name].data
    return None if text is None else tensor_data(scope, text, tensor.sharding, tensor.span)


def as_tensor(data: ArrayLike, sharding: Sharding, span: Span | None) -> Array:
    """From an array of the tensor's shape, a flat one with as many elements, or one number for all."""
    values = np.asarray(data)
    with blame(span, "bad-data"):
        if values.ndim == 1 and values.size == math.prod(sharding.shape):
            values = values.reshape(sharding.shape)
        if values.ndim and values.shape != sharding.shape:
            raise ValueError(f"the data is {shape_text(values.shape)}, and the tensor {shape_text(sharding.shape)}")
        return np.broadcast_to(stored(values, sharding.layout.data_type), sharding.shape)


def _wafer_only(design: Design, target: Target) -> Iterator[Diagnostic]:
    for table in (table for table in _WAFER_TABLES if getattr(design, table)):
        message = f"{table} belong to a wafer, and {target.name} is a card"
        yield error("wrong-target", message, design.span(table, next(iter(getattr(design, table)))))
    if design.memcpy:
        yield error("wrong-target", f"memcpy belongs to a wafer, and {target.name} is a card", design.span("memcpy"))
    if design.fp16_format != "f16":
        message = f"fp16_format belongs to a wafer, and {target.name} is a card; give each tensor its dtype"
        yield error("wrong-target", message, design.span("fp16_format"))


def _on_dispatch_cores(target: Target, step: PlannedStep) -> Iterator[Diagnostic]:
    """Where a step only follows its tensors, they have been blamed already."""
    if getattr(step.table, "group", None) or step.is_queued:
        cores = [core_point(target, core) for core in step.possible_cores(target)]
        subject = f"step {step.name} {'may run' if step.is_queued else 'runs'}"
        yield from ttnn_fit.check_cores(target, subject, cores, step.span)


def _check_memory(places: Places, phases: Sequence[Phase]) -> None:
    target = places.target
    if sum(len(phase.steps) for phase in phases) < len(places.design.steps):
        # The tensors of a step that was left out would seem to be there throughout.
        phases = [Phase((), (tensor,)) for tensor in places.tensors.values()]
    found = check_fit(target, phases)
    places.diagnostics += found
    for tensor in places.tensors.values():
        places.against_ttnn(ttnn_fit.check_tensor(target, tensor))
    if not has_errors(found):
        places.against_ttnn(ttnn_fit.check_memory(target, phases))


def _check_expressions(places: Places) -> None:
    """Evaluates all that does not depend on the run."""
    design, scope = places.design, None
    with places.reporting("bad-expression", "data"):
        scope = Scope(design).with_data()
    if scope is None:
        return
    for name, tensor in places.tensors.items():
        with places.reporting("bad-data", "tensors", name, "data") as span:
            first_contents(scope, tensor._replace(span=span))
    earlier: set[str] = set()
    for name, step in design.steps.items():
        with places.reporting("bad-expression", "steps", name) as span:
            if isinstance(step, LoadStep) and not _needs_the_run(scope, step.data, earlier):
                tensor_data(scope, step.data, places.tensor_named(step.load).sharding, span)
            text = step.check if isinstance(step, CheckStep) else getattr(step, "expect", None)
            if isinstance(text, PythonFunction):
                for argument in arguments_of(design, name, text):
                    _needs_the_run(scope, argument, earlier)
            elif text and not _needs_the_run(scope, text, earlier):
                scope.value(text, span)
        if step.has_value:
            earlier.add(name)


def _needs_the_run(scope: Scope, text: str, steps: set[str]) -> bool:
    names = names_in(text)
    for name in (name for name in names if name not in steps and name not in scope.names):
        hint = suggest(name, [*scope.names, *steps])
        if name in scope.design.tensors:
            hint = "; a step that fetches it gives its contents a name"
        if name in scope.design.steps and not scope.design.steps[name].has_value:
            raise ValueError(f"{name} is a stream, which has no value")
        raise ValueError(f"no parameter, array or earlier step is named {name!r}{hint}")
    return not steps.isdisjoint(names)
