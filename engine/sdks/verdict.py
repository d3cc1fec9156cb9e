"""From the places where a program meets a rule, to what the user is told.

Whether a rule matters depends on the whole program: one that is right for a release gets no word about the other. So
whoever finds a `Breach` only records it and goes on, and `judge` weighs them all at the end.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from meshwright.engine.diagnostics import Diagnostic, Note, Span, error, plural, warning
from meshwright.engine.sdks.names import SDKS, Sdk
from meshwright.engine.sdks.table import Effect, Rule, rules

_PLACES_SHOWN = 4


class Breach(NamedTuple):
    rule: str
    message: str
    """What is wrong here and then, after a semicolon, the remedy. It names no release."""
    span: Span | None
    notes: tuple[Note, ...] = ()


class Verdict(NamedTuple):
    diagnostics: list[Diagnostic]
    taken_by: tuple[Sdk, ...]


def judge(breaches: Iterable[Breach], sdk: Sdk | None, among: Sequence[Sdk] = SDKS, strict: bool = False) -> Verdict:
    """`among` has the releases that take the rest of the program; `strict` is `--warnings-as-errors`."""
    found = _in_order(breaches)
    fatal = (Effect.REFUSED, Effect.DEPRECATED) if strict else (Effect.REFUSED,)
    refusals = [each for each in found if _rule(each).effect in fatal]
    taken_by = tuple(each for each in among if not _against(refusals, each))
    if sdk:
        return Verdict(_as_release(found, sdk, fatal), taken_by)
    if taken_by:
        return Verdict(_differences(found, taken_by), taken_by)
    return Verdict(_why_none(refusals, among or SDKS), ())


def _rule(breach: Breach) -> Rule:
    return rules()[breach.rule]


def _in_order(breaches: Iterable[Breach]) -> list[Breach]:
    distinct = {breach[:3]: breach for breach in reversed(list(breaches))}
    return sorted(distinct.values(), key=lambda each: (each.span or Span(""), each.rule, each.message))


def _against(breaches: list[Breach], *releases: Sdk) -> list[Breach]:
    """Those whose rule all of the releases have."""
    return [each for each in breaches if set(releases) <= set(_rule(each).releases)]


def _as_release(breaches: list[Breach], sdk: Sdk, fatal: tuple[Effect, ...]) -> list[Diagnostic]:
    diagnostics = []
    for each in _against(breaches, sdk):
        rule = _rule(each)
        if rule.effect is not Effect.DIFFERS:
            verb = "refuses" if rule.effect is Effect.REFUSED else "deprecates"
            make = error if rule.effect in fatal else warning
            found = make(rule.code, f"SDK {sdk} {verb} this: {each.message}", each.span, notes=each.notes)
            diagnostics.append(replace(found, fixes=rule.fixes))
    return diagnostics


def _differences(breaches: list[Breach], taken_by: tuple[Sdk, ...]) -> list[Diagnostic]:
    diagnostics = []
    for places in _by_rule(each for each in breaches if _rule(each).effect is Effect.DIFFERS):
        if readers := [each for each in taken_by if each in _rule(places[0]).releases]:
            advice = Note(f"--sdk {readers[-1]} runs it as that release does")
            diagnostics.append(_folded(places, f"SDK {' and '.join(readers)} would read this otherwise", advice))
    return diagnostics


def _why_none(refusals: list[Breach], among: Sequence[Sdk]) -> list[Diagnostic]:
    """The least that must be mended: what all refuse and, if that is not enough, what the nearest release does."""
    common = _against(refusals, *among)
    diagnostics = []
    for places in _by_rule(common):
        releases = _rule(places[0]).releases
        lead = f"SDK {' and '.join(releases)} would refuse this"
        rest = [Note(f"SDK {each} would refuse other parts of the program") for each in SDKS if each not in releases]
        diagnostics.append(_folded(places, lead, *rest))
    own = {each: [breach for breach in _against(refusals, each) if breach not in common] for each in among}
    if all(own.values()):
        nearest = min(reversed(among), key=lambda each: len(own[each]))
        others = [
            Note(f"and SDK {each} would refuse this: {places[0].message}", places[0].span)
            for each, places in own.items()
            if each != nearest
        ]
        for places in _by_rule(own[nearest]):
            diagnostics.append(_folded(places, f"SDK {nearest} would refuse this", *others))
    return diagnostics


def _by_rule(breaches: Iterable[Breach]) -> Iterable[list[Breach]]:
    groups: dict[str, list[Breach]] = {}
    for each in breaches:
        groups.setdefault(each.rule, []).append(each)
    return groups.values()


def _folded(places: list[Breach], lead: str, *closing: Note) -> Diagnostic:
    """One warning for all the places that meet one rule."""
    first, *others = {each.span: each for each in places}.values()
    notes = [Note("also here" if each.message == first.message else each.message, each.span) for each in others]
    if len(notes) > _PLACES_SHOWN:
        notes[_PLACES_SHOWN:] = [Note(f"and in {plural(len(notes) - _PLACES_SHOWN, 'more place')}")]
    found = warning(_rule(first).code, f"{lead}: {first.message}", first.span, notes=(*first.notes, *notes, *closing))
    return replace(found, fixes=_rule(first).fixes)
