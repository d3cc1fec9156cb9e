"""Between the service's answers and the protocol's types."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable
from typing import Protocol

from lsprotocol import types as lsp
from pygls.uris import from_fs_path, to_fs_path
from pygls.workspace import PositionCodec

from meshwright.engine.diagnostics import Diagnostic, Severity, Span, describe_pes
from meshwright.engine.language.answers import Completions, Heading, Hover, Remedy, Signature
from meshwright.engine.language.texts import Change, Point, Texts, is_design, real

_SEVERITIES = {
    Severity.ERROR: lsp.DiagnosticSeverity.Error,
    Severity.WARNING: lsp.DiagnosticSeverity.Warning,
    Severity.HINT: lsp.DiagnosticSeverity.Hint,
}
_KINDS = {
    **dict.fromkeys(("fn", "task", "builtin"), "Function"),
    **dict.fromkeys(("var", "argument", "capture"), "Variable"),
    **dict.fromkeys(("const", "param", "value"), "Constant"),
    **dict.fromkeys(("comptime", "layout", "entry"), "Module"),
    "field": "Field",
    "setting": "Property",
    "type": "Class",
    "file": "File",
    "keyword": "Keyword",
}
"""Their names in both `CompletionItemKind` and `SymbolKind`."""
_HOVER_WIDTH = 78


class _Placed(Protocol):
    text_document: lsp.TextDocumentIdentifier
    position: lsp.Position


class Translator:
    """It has its own lines, since pygls also ends one at a form feed, where no editor does."""

    def __init__(self, texts: Texts) -> None:
        self.texts, self.codec = texts, PositionCodec()
        self.uris: dict[str, str] = {}
        """As the editor spells them, by real name."""
        self.newlines: dict[str, str] = {}
        self._split: tuple[str, list[str]] = "", [""]

    def file(self, uri: str) -> str | None:
        """None for what is neither CSL nor a design, or has no place on the disk."""
        path = to_fs_path(uri) or ""
        return real(path) if path.lower().endswith((".csl", ".mesh.toml")) else None

    def uri(self, file: str) -> str:
        return self.uris.get(real(file)) or from_fs_path(file) or file

    def _lines(self, file: str) -> list[str]:
        text, split = self.texts.text(file), self._split
        if text != split[0]:
            self._split = split = text, text.split("\n")
        return split[1]

    def place(self, params: _Placed) -> Span | None:
        if (file := self.file(params.text_document.uri)) is None:
            return None
        lines = self._lines(file)
        line = min(params.position.line, len(lines) - 1)
        character = min(params.position.character, self.codec.client_num_units(lines[line]))
        position = self.codec.position_from_client_units(lines, lsp.Position(line, character))
        return Span(file, line + 1, position.character + 1)

    def range(self, file: str, start: Point, end: Point) -> lsp.Range:
        lines = self._lines(file)
        ends = (lsp.Position(min(line, len(lines)) - 1, column - 1) for line, column in (start, end))
        return lsp.Range(*(self.codec.position_to_client_units(lines, each) for each in ends))

    def range_of(self, span: Span) -> lsp.Range:
        """With no column, it is all that is written on its line."""
        line = max(span.line, 1)
        if span.column:
            return self.range(span.file, (line, span.column), (line, span.column + span.length))
        text = "".join(self._lines(span.file)[line - 1 : line])
        return self.range(span.file, (line, len(text) - len(text.lstrip()) + 1), (line, len(text) + 1))

    def location(self, span: Span) -> lsp.Location:
        return lsp.Location(self.uri(span.file), self.range_of(span))

    def diagnostic(self, found: Diagnostic) -> lsp.Diagnostic:
        assert found.span
        placed = [
            lsp.DiagnosticRelatedInformation(self.location(each.span), each.message)
            for each in found.notes
            if each.span
        ]
        lines = [found.message]
        if found.pes:
            lines.append(f"at {describe_pes(found.pes)}")
        lines += [each.message for each in found.notes if not each.span]
        return lsp.Diagnostic(
            self.range_of(found.span),
            "\n".join(lines),
            _SEVERITIES[found.severity],
            found.code,
            source="meshwright",
            related_information=placed or None,
        )

    def completions(self, at: Span, found: Completions) -> lsp.CompletionList:
        line = self._lines(at.file)[at.line - 1]
        replaced = self.range(at.file, (at.line, found.column), (at.line, found.end(line, at.column)))
        typed = line[found.column - 1 : at.column - 1]
        items = [
            lsp.CompletionItem(
                each.text,
                kind=lsp.CompletionItemKind[_KINDS[each.kind]],
                detail=each.detail or None,
                documentation=each.about or None,
                sort_text=f"{number:04}",
                text_edit=lsp.TextEdit(replaced, each.text + each.tail),
            )
            for number, each in enumerate(found.matching(typed))
        ]
        return lsp.CompletionList(bool(typed), items)

    def hover(self, found: Hover, markdown: bool) -> lsp.Hover:
        if markdown:  # Fences keep the user's text as it is. Not every editor hides a backslash.
            facts = [line for each in found.facts for line in textwrap.wrap(each, _HOVER_WIDTH)]
            parts = {"toml" if is_design(found.span.file) else "csl": found.code, "text": facts}
            text = "\n".join("\n".join([f"````{kind}", *lines, "````"]) for kind, lines in parts.items() if lines)
        else:
            text = "\n".join([*found.code, *found.facts])
        kind = lsp.MarkupKind.Markdown if markdown else lsp.MarkupKind.PlainText
        return lsp.Hover(lsp.MarkupContent(kind, text.rstrip()), self.range_of(found.span))

    def signature(self, found: Signature) -> lsp.SignatureHelp:
        forms = []
        for form in found.forms:
            starts = [len(found.spelled([*form[:number], ""])) - 1 for number in range(len(form))]
            arguments = [
                lsp.ParameterInformation((start, start + len(text))) for start, text in zip(starts, form, strict=True)
            ]
            forms.append(lsp.SignatureInformation(found.spelled(form), found.about or None, arguments))
        return lsp.SignatureHelp(forms, found.fitting, found.argument)

    def symbol(self, heading: Heading) -> lsp.DocumentSymbol:
        file = heading.span.file
        end = len(self._lines(file)[heading.last_line - 1]) + 1
        return lsp.DocumentSymbol(
            heading.name or '""',
            lsp.SymbolKind[_KINDS[heading.kind]],
            self.range(file, (heading.first_line, 1), (heading.last_line, end)),
            self.range_of(heading.span),
            heading.detail,
            children=[self.symbol(each) for each in heading.children],
        )

    def action(self, remedy: Remedy) -> lsp.CodeAction:
        diagnostics, edit = [self.diagnostic(remedy.diagnostic)], self.edit(remedy.changes)
        return lsp.CodeAction(remedy.title, lsp.CodeActionKind.QuickFix, diagnostics, is_preferred=True, edit=edit)

    def edit(self, changes: Iterable[Change]) -> lsp.WorkspaceEdit:
        edits: dict[str, list[lsp.TextEdit]] = {}
        for file, start, end, text in changes:
            written = text.replace("\n", self.newlines.get(file, "\n"))
            edits.setdefault(self.uri(file), []).append(lsp.TextEdit(self.range(file, start, end), written))
        return lsp.WorkspaceEdit(edits)
