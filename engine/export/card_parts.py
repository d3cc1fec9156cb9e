"""What the two scripts of a card's export share."""

from __future__ import annotations

import re

import numpy as np

from meshwright.engine.card.operations import Array
from meshwright.engine.compile.card.places import Places
from meshwright.engine.compile.card.planned import PlannedStep
from meshwright.engine.compile.card.planner import Planner
from meshwright.engine.design.card import STEPS
from meshwright.engine.design.model import Design
from meshwright.engine.design.scope import Scope
from meshwright.engine.diagnostics import Diagnostic, Span, warning
from meshwright.engine.files.npy import npy_bytes
from meshwright.engine.image.base import Image


class Parts:
    def __init__(self, design: Design, image: Image) -> None:
        self.design, self.image = design, image
        self.scope = Scope(design).with_data()
        self.planner = Planner(Places(Scope(design), image.target))
        self.files: dict[str, bytes] = {}

    def save(self, name: str, data: Array) -> str:
        """Gives the file's path. Equal arrays share one."""
        content = npy_bytes(data if data.dtype.kind in "iuf" else data.astype(np.float32))
        saved = {each: path for path, each in self.files.items() if path.startswith("data/")}
        path = saved.get(content, f"data/{word(len(saved), name)}.npy")
        self.files[path] = content
        return path


class CardScript:
    def __init__(self, parts: Parts) -> None:
        self.parts, self.design, self.image, self.scope = parts, parts.design, parts.image, parts.scope
        self.left_out: dict[tuple[str, str], Diagnostic] = {}
        """By kind and name."""

    def leave_out(self, kind: str, name: str, message: str, span: Span | None) -> None:
        self.left_out[kind, name] = warning("simulation-only", message, span)

    def leave_out_step(self, step: PlannedStep, reason: str = "runs only in simulation") -> None:
        verb = next(verb for verb in (*STEPS, "check") if hasattr(step.table, verb))
        self.leave_out("step", step.name, f"step {step.name} ({verb} {getattr(step.table, verb)}) {reason}", step.span)

    def leave_out_expectation(self, step: PlannedStep) -> None:
        message = f"the expectation of step {step.name} is checked only in simulation"
        self.leave_out("expectation", step.name, message, step.span)

    def omissions(self) -> list[str]:
        """For the top of the script."""
        listed = [f"# - {one_line(each.message)}" for each in self.left_out.values()]
        return ["", "# Left out of this script:", *listed] if listed else []


def word(index: int, name: str) -> str:
    """Safe as a file's name and as an alias, and distinct whatever the names and the file system's idea of case."""
    return f"{re.sub(r'[^A-Za-z0-9_]', '_', name)[:40]}_{index}"


def one_line(text: str) -> str:
    return " ".join(text.split())
