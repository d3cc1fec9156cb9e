"""What the vendor's releases ask of a DSD operation's operands, and where they read one otherwise than we do."""

from __future__ import annotations

from collections.abc import Sequence

from meshwright.engine.csl import types as t
from meshwright.engine.csl.builtins.registry import flag
from meshwright.engine.csl.coercion import known
from meshwright.engine.csl.context import Context
from meshwright.engine.csl.tile import DsrUse
from meshwright.engine.csl.values import Operand, Value
from meshwright.engine.image import descriptors as d
from meshwright.engine.image.bytecode import VectorOp
from meshwright.engine.sdks.table import holds

_FORMS = {
    "mov16 mov32 fmovh fmovs": "vv vn pv",
    "clz ctz popcnt fnegh fnegs fabsh fabss fh2s fs2h xp162fh xp162fs": "vv vn",
    "fh2xp16 fs2xp16": "vv vn pn",
    "fnormh fnorms": "pn",
    "add16 addc16 and16 or16 xor16 sll16 slr16 sar16": "vvv vnv vvn",
    "sub16": "vvv vvn",
    "faddh fadds faddhs fsubh fsubs fmulh fmuls fmaxh fmaxs": "vvv vnv vvn pnv",
    "fscaleh fscales": "pnn",
    "fmach fmacs fmachs": "vvvn",
}
"""A letter for each operand: a vector (a DSD, a DSR or a FIFO), a number or a pointer."""
_FORMS_OF = {VectorOp[name.upper()]: forms.split() for names, forms in _FORMS.items() for name in names.split()}
_SORTS = {"v": "DSD", "n": "number", "p": "pointer"}
_SCALARS = {"i": "i16", "I": "i32", "h": "f16", "s": "f32"}
_FABRIC = (t.FABIN, t.FABOUT)
PACKS = "these 16-bit elements go two to a wavelet there, and one to a wavelet here; give the DSDs a .simd_mode"


def check_form(cx: Context, op: VectorOp, operands: Sequence[Operand]) -> None:
    form = "".join(_sort(each.type) for each in operands)
    if form not in _FORMS_OF[op]:
        offered = " or ".join(map(_spelled, _FORMS_OF[op]))
        cx.breach("operand-form", f"@{op.name.lower()} does not take {_spelled(form)}; it takes {offered}")
    target, source = operands[:2]
    if source.type is not t.DSR_SRC0:
        return
    if len(operands) == 2:
        cx.breach("src0-as-only-source", "the only source of an operation cannot be a dsr_src0; use a dsr_src1")
    elif target.type is t.DSR_DEST and known(target, "a DSR").data != known(source, "a DSR").data:
        message = f"the DSRs are {dsr_name(target)} and {dsr_name(source)}; give them one number"
        cx.breach("dest-src0-numbers" if cx.spec.arch == "wse3" else "dest-src0-numbers-wse2", message)


def _sort(type: t.Type) -> str:
    if isinstance(type, t.PointerType):
        return "p"
    return "n" if isinstance(type, t.IntType | t.FloatType) else "v"


def _spelled(form: str) -> str:
    return f"({', '.join(_SORTS[letter] for letter in form)})"


def spelled_forms(op: VectorOp, signature: str) -> str:
    """As usage.toml writes what a builtin takes. The signature has a letter for each operand's type."""

    def spelled(form: str) -> str:
        operands = []
        for name, sort, letter in zip(("dest", "a", "b", "c"), form, signature, strict=False):
            types = {"v": "DSD", "n": _SCALARS[letter], "p": f"*{_SCALARS[letter]}"}
            operands.append(f"{name}: {types[sort]}")
        return ", ".join([*operands, "[settings]"])

    return " | ".join(map(spelled, _FORMS_OF[op]))


def packs_by_default(cx: Context, dsd: Operand) -> bool:
    """Of a fabric DSD. One made at run time is taken to, unless the kernel names a mode somewhere."""
    return bool(dsd.data >> d.PACKS_BY_DEFAULT & 1) if isinstance(dsd, Value) else not cx.tile.names_simd_mode


def check_packing(cx: Context, operands: Sequence[Operand], widths: Sequence[int], fields: dict[str, Operand]) -> None:
    """Whether its DSRs hold fabric DSDs is known only once the whole kernel is."""
    fabric = [each for each in operands if each.type in _FABRIC]
    extents = [each.data >> d.EXTENT & 0xFFFF for each in fabric if isinstance(each, Value)]
    may_pack = set(widths) == {2} and all(packs_by_default(cx, each) for each in fabric)
    may_pack &= not (fabric and extents == [1] * len(fabric)) and not isinstance(operands[0].type, t.PointerType)
    if may_pack and fabric:
        cx.differs("packs-by-default", PACKS)
        is_odd_relay = len({each.type for each in fabric}) == 2 and any(n % 2 and n != d.ENDLESS for n in extents)
        if is_odd_relay and cx.spec.arch == "wse3" and holds("packs-by-default", cx.sources.sdk):
            message = (
                "a packed move from fabric to fabric with an odd extent is reported never to end on WSE-3; "
                "make the extent even, or give the DSDs .simd_mode = .{ .simd_off = true }"
            )
            cx.warn("odd-relay", message)
    if dsrs := tuple(dsr_name(each) for each in operands if each.type in t.DSRS):
        alone = not fabric and all(each.type not in (t.FIFO, t.DSR_FIFO_DEST, t.DSR_FIFO_SRC1) for each in operands)
        cx.tile.dsr_uses.append(DsrUse(dsrs, cx.span, may_pack and not fabric, alone and flag(fields, "async")))


def dsr_name(dsr: Operand) -> str:
    return f"{dsr.type.name.rpartition('_')[2]} {known(dsr, 'a DSR').data}"
