"""Writes a card design as two scripts, one for komorebi and one for ttnn. What neither can do is listed."""

from __future__ import annotations

from meshwright.engine.design.model import Design
from meshwright.engine.diagnostics import Diagnostic, Severity
from meshwright.engine.export import ttnn
from meshwright.engine.export.card_parts import Parts, word
from meshwright.engine.export.files import SCRIPT, Export
from meshwright.engine.export.komorebi import KomorebiScript
from meshwright.engine.image.base import Image
from meshwright.engine.image.placed import PlacedTensor
from meshwright.engine.tensors.parts import shape_text

UNTESTED = "this export has been run only in meshwright's simulator; it is untested on hardware"


def card_export(design: Design, image: Image) -> Export:
    """The image has no errors."""
    parts = Parts(design, image)
    for_komorebi, for_ttnn = KomorebiScript(parts), ttnn.TtnnScript(parts)
    scripts = {SCRIPT: for_komorebi.text()}
    if image.tensors:
        scripts[ttnn.SCRIPT] = for_ttnn.text()
        scripts["layouts.mlir"] = "".join(_layout_text(*each) for each in enumerate(image.tensors))
    if design.runtime == "komorebi" or not image.tensors:
        left_out = list(for_komorebi.left_out.values())
    elif design.runtime == "ttnn":
        left_out = list(for_ttnn.left_out.values())
    else:
        left_out = _in_neither(for_komorebi.left_out, for_ttnn.left_out)
    files = {name: text.encode(errors="replace") for name, text in scripts.items()} | parts.files
    diagnostics = (*left_out, Diagnostic(Severity.HINT, "untested", UNTESTED))
    return Export(files, diagnostics, tuple(design.folder / name for name in parts.scope.files))


def _in_neither(
    komorebi: dict[tuple[str, str], Diagnostic], ttnn: dict[tuple[str, str], Diagnostic]
) -> list[Diagnostic]:
    """What is only a part of a step, such as its expectation, is reported by the script that has the step."""
    both = ttnn | komorebi
    return [each for key, each in both.items() if key[0] not in ("tensor", "step") or (key in komorebi and key in ttnn)]


def _layout_text(index: int, tensor: PlacedTensor) -> str:
    sharding = tensor.sharding
    return f"// {tensor.name}: {shape_text(sharding.shape)}\n#layout_{word(index, tensor.name)} = {sharding.layout}\n"
