"""The arguments and options that several commands take."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Annotated, Any

import typer

from meshwright.engine.sdks.names import SDK_VARIABLE, SDKS, named_sdk, parse_sdk
from meshwright.ide.cli.reports import blaming_usage, unusable


def file_argument(text: str, name: str = "FILE") -> Any:
    # `locate` says better than typer what is wrong with a file.
    return typer.Argument(metavar=name, help=text, readable=False)


def output_option(name: str, text: str) -> Any:
    return typer.Option("-o", "--output", metavar=name, help=text, readable=False)


def jobs_option(what: str) -> Any:
    return typer.Option("--jobs", "-j", metavar="N", min=1, help=f"{what} at once; by default one for each CPU.")


def target_names() -> list[str]:
    from meshwright.engine.targets import known_targets

    return [each.name for each in known_targets() if each.width]


def _name_sdk(text: str | None) -> str | None:
    """Through the environment, which reaches every process of a run. A wrong one there is refused before any work."""
    try:
        if text is not None:
            os.environ[SDK_VARIABLE] = parse_sdk(text)
    except ValueError as problem:
        raise unusable(f"--sdk: {problem}") from None
    with blaming_usage():
        return named_sdk()


Sdk = Annotated[
    str | None,
    typer.Option(
        "--sdk",
        metavar="|".join(SDKS),
        help="Behave as this release of Cerebras's SDK, its refusals included.",
        callback=_name_sdk,
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document, alone, on standard output.")]
Force = Annotated[bool, typer.Option("--force", help="Replace files that are in the way.")]
Target = Annotated[
    str | None,
    typer.Option(
        "--target",
        metavar="NAME",
        help="Lay the design out for this target instead of its own.",
        autocompletion=target_names,
    ),
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Override a parameter of the design. Repeatable."),
]
Values = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=A,B,C", help="Values of a parameter. Repeatable.")
]
MaxCycles = Annotated[
    int | None, typer.Option("--max-cycles", metavar="N", min=1, help="Fail a run that goes past this cycle.")
]
Deny = Annotated[
    list[str] | None,
    typer.Option("--deny", metavar="CODE", help="Fail on this warning, or with `warnings` on any. Repeatable."),
]


def _set_seed(seed: int | None) -> int | None:
    """Through the environment, which reaches whichever process simulates."""
    if seed is not None:
        from meshwright.engine.runs.simulator import SEED_VARIABLE

        os.environ[SEED_VARIABLE] = str(seed)
    return seed


Seed = Annotated[
    int | None,
    typer.Option(
        "--seed",
        metavar="N",
        min=0,
        max=10**9 - 1,
        help="Run with the timing of this seed of --jitter.",
        callback=_set_seed,
    ),
]
Arguments = Annotated[list[str] | None, typer.Argument(metavar="-- ARGS", help="Passed to the script.")]


def parse_settings(settings: Sequence[str] | None, form: str = "NAME=VALUE") -> list[tuple[str, str]]:
    pairs = []
    for setting in settings or ():
        name, _, value = (part.strip() for part in setting.partition("="))
        if not (name and value):
            raise unusable(f"--set takes {form}, not {setting!r}")
        pairs.append((name, value))
    return pairs


def parse_values(settings: Sequence[str] | None) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for name, text in parse_settings(settings, "NAME=A,B,C"):
        values.setdefault(name, []).extend(split_option(f"--set {name}", text))
    return values


def split_option(option: str, text: str) -> list[str]:
    from meshwright.engine.sweeps.points import split_values

    try:
        return split_values(text)
    except ValueError as problem:
        raise unusable(f"{option}: {problem}") from None
