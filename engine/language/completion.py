"""What may be typed at a place in CSL."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from meshwright.engine.csl import types as t
from meshwright.engine.csl.builtins import BUILTINS
from meshwright.engine.csl.builtins.registry import ADDED_IN_2_10
from meshwright.engine.csl.lexer import KEYWORDS, TokenKind, tokenize_line
from meshwright.engine.csl.library import helpers_of, library_names
from meshwright.engine.csl.modules import PREDEFINED
from meshwright.engine.language.answers import Completion, Completions
from meshwright.engine.language.describing import builtin_signature, comment_on, heading_of, settings_at, shortened
from meshwright.engine.language.index import Binding, Index, Role, role_after_dot
from meshwright.engine.language.names import FILE_ARGUMENT, Meaning, Names
from meshwright.engine.sdks.names import SDKS, Sdk, named_sdk
from meshwright.engine.sdks.table import rules

_TYPED = re.compile(r"@?\w*$", re.ASCII)
_LONGEST_NAME = 200
_DECLARING = frozenset(("const", "var", "param", "fn", "task"))


def complete(names: Names, index: Index, line: int, column: int) -> Completions:
    before = index.lines[line - 1][: column - 1] if line <= len(index.lines) else ""
    last = tokenize_line(before)[-1:]
    if last and last[0].kind is TokenKind.COMMENT:
        return Completions(column, [])
    if last and last[0].kind is TokenKind.INVALID and last[0].text.startswith('"'):
        files = _files(index, index.after(line, last[0].column), last[0].text[1:])
        return Completions(last[0].column + 1, list(files), fill_a_string=True)
    typed = next(_TYPED.finditer(before, max(len(before) - _LONGEST_NAME, 0)))[0]
    start = len(before) - len(typed) + 1
    at = index.after(line, start)
    if last and last[0].kind is TokenKind.NUMBER and not before[-1].isspace():
        items = []
    elif typed.startswith("@"):
        items = list(_builtins(names))
    elif index.text(at - 1) == "." and role_after_dot(index.text(at - 2)) is Role.KEY:
        items = list(_keys(names, index, at))
    elif index.text(at - 1) == ".":
        items = [each for owner in names.value_before(index, at - 1) for each in _members(names, owner)]
    elif index.text(at - 1) in _DECLARING or index.role(at) is Role.DECLARED:
        items = []
    else:
        items = list(_in_scope(index, at))
    return Completions(start, list({each.text: each for each in items}.values()))


def completion_of(index: Index, binding: Binding, tail: str = "") -> Completion:
    return Completion(binding.name, binding.kind, heading_of(index, binding), comment_on(index, binding), tail)


def _in_scope(index: Index, at: int) -> Iterator[Completion]:
    visible = index.visible(at)
    yield from (completion_of(index, each) for each in visible)
    words = {name: "type" if value.type is t.TYPE else "value" for name, value in PREDEFINED.items()}
    words |= dict.fromkeys(sorted(KEYWORDS), "keyword")
    yield from (Completion(word, kind) for word, kind in words.items() if not index.resolve(word, at))


def _builtins(names: Names) -> Iterator[Completion]:
    setting = next(filter(None, (each.setting() for each in names.analyses)), None)
    arch = setting.spec.arch if setting and names.analyses[0].user else None
    sdk = setting.sources.sdk if setting else named_sdk()
    for name, entry in sorted(BUILTINS.items()):
        signature = builtin_signature(f"@{name}")
        if signature and not (arch and entry.arch and arch != entry.arch) and _is_offered(name, sdk):
            forms = [signature.spelled(form) for form in signature.forms]
            yield Completion(f"@{name}", "builtin", forms[0], "\n".join([*forms[1:], signature.about]))


def _is_offered(builtin: str, sdk: Sdk | None) -> bool:
    """A rule that is named for a builtin says that it is gone, or going."""
    rule = rules().get("added-in-2-10" if builtin in ADDED_IN_2_10 else builtin.replace("_", "-"))
    releases = [sdk] if sdk else SDKS
    return rule is None or any(each not in rule.releases for each in releases)


def _members(names: Names, owner: Meaning) -> Iterator[Completion]:
    if owner.file:
        index, hidden = names.texts.index(owner.file), helpers_of(owner.file)
        declared = sorted(index.globals.values(), key=lambda each: each.kind == "param")
        yield from (completion_of(index, each) for each in declared if each.name not in hidden)
    elif isinstance(owner.data, t.EnumType):
        yield from (Completion(name, "value", str(number)) for name, number in owner.data.members.items())
    elif isinstance(owner.type, t.RecordType):
        yield from _fields(owner.type)


def _fields(type: t.RecordType, tail: str = "") -> Iterator[Completion]:
    for name, each in zip(type.names or (), type.types, strict=False):
        yield Completion(name, "field", shortened(str(each)), "", tail)


def _params(index: Index, tail: str) -> Iterator[Completion]:
    hidden = helpers_of(index.path)
    for each in index.globals.values():
        if each.kind == "param" and each.name not in hidden:
            yield completion_of(index, each, tail)


def _keys(names: Names, index: Index, at: int) -> Iterator[Completion]:
    """Of a struct's value, without those that it has already."""
    if (opener := next(index.brackets(at), None)) is None:
        return
    tail = "" if "=" in (index.text(at), index.text(at + 1)) else " = "
    found = [Completion(name, "setting", about, "", tail) for name, about in settings_at(index, at).items()]
    if not found:
        found = [each for file in names.receivers(index, at) for each in _params(names.texts.index(file), tail)]
    for each in names.value_before(index, opener.at):
        if isinstance(each.data, t.RecordType):
            found += _fields(each.data, tail)
    given = {
        index.text(each)
        for each in range(opener.at, at)
        if index.role(each) is Role.KEY and next(index.brackets(each)).at == opener.at
    }
    yield from (each for each in found if each.text not in given)


def _files(index: Index, at: int, typed: str) -> Iterator[Completion]:
    call = next(index.brackets(at), None)
    callee = index.text(call.at - 1) if call else ""
    if call is None or FILE_ARGUMENT.get(callee) != call.argument:
        return
    yield from (each for each in files_in(Path(index.path).parent, typed) if each.text != Path(index.path).name)
    if callee == "@import_module":
        yield from (Completion(f"<{name}>", "file") for name in library_names() if not name.startswith("private/"))


def files_in(folder: Path, typed: str) -> list[Completion]:
    """The CSL files and the folders that a path may go on to."""
    start = typed[: typed.rfind("/") + 1]
    with suppress(OSError, ValueError):
        paths = sorted(each for each in (folder / start).iterdir() if not each.name.startswith((".", "__")))
        names = [each.name for each in paths if each.suffix == ".csl"]
        names += [f"{each.name}/" for each in paths if each.is_dir()]
        return [Completion(start + name, "file") for name in names]
    return []
