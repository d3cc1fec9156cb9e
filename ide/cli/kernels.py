"""`check`, on a CSL file that has no layout block."""

from __future__ import annotations

from itertools import pairwise
from pathlib import Path
from typing import NoReturn

import typer

from meshwright.engine.diagnostics import Span, has_errors
from meshwright.ide.cli import reports
from meshwright.ide.cli.files import FileKind, locate


def is_kernel(path: Path) -> bool:
    file, kind = locate(path)
    if kind is not FileKind.KERNEL:
        return False
    from meshwright.engine.csl.lexer import tokenize
    from meshwright.engine.csl.sources import Files

    words = [token.text for token in tokenize(Files().read(str(file)))]
    return ("layout", "{") not in pairwise(words)


def check_kernel(path: Path, arguments: list[str] | None, deny: list[str] | None, as_json: bool) -> NoReturn:
    """With flags of `cslc`, it is checked alone under those."""
    from meshwright.engine.language.checker import Checker
    from meshwright.engine.language.texts import Texts, real
    from meshwright.engine.language.users import users_in

    file, texts = real(path), Texts()
    texts.put(file, texts.read(file))
    checker = Checker(texts)
    if arguments:
        with reports.blaming_usage():
            analysis = checker.alone(file, arguments)
    else:
        checker.check()
        analysis = checker.latest[file]
    # A script may call cslc several times.
    calls = [each for each in users_in(analysis.user, texts) if not each.is_bare] if analysis.user else []
    others = [checker.under(each) for each in calls if file in each.sources(texts)]
    found = list(dict.fromkeys(fault for each in (analysis, *others) for fault in each.diagnostics))
    diagnostics = [*found, *reports.denials(found, deny)]
    ok, setting = not has_errors(diagnostics), analysis.setting()
    target = setting.sources.target.name if setting else None
    if as_json:
        reports.print_json(ok, diagnostics, target=target, used_by=analysis.user or None, unchecked=analysis.guessed)
    else:
        reports.print_diagnostics(diagnostics)
        unused = "in part" if analysis.guessed else "alone"
        how = f"as {Span(analysis.user)} uses it" if analysis.user else unused
        problems = reports.count_problems(diagnostics)
        print(f"{'ok' if ok else 'FAILED'}: checked {how}, for {target}, {problems or 'no problems'}")
    raise typer.Exit(0 if ok else reports.AT_FAULT)
