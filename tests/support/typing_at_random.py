"""Types a file a character at a time, and asks the language service about it all along."""

from contextlib import suppress

from meshwright.engine.diagnostics import DiagnosticError, Span
from meshwright.engine.language.texts import applied


def type_file(workspace, file, generator, checks=0.02, most=None):
    """Types a stretch of the file, by default all of it, with slips. Counts the answers that had something."""
    text, answered = workspace.texts.text(file), 0
    start = generator.randrange(max(len(text) - most, 1)) if most else 0
    end = min(start + most, len(text)) if most else len(text)
    for typed in range(start, end + 1):
        slip = generator.choice("{}()[]\"'.@|,=é🙂\x0c\\\n") if generator.random() < 0.1 and typed < end else ""
        before = text[:typed] + slip
        workspace.edit(file, before + text[end:])
        if generator.random() < checks:
            workspace.check()
        cursor = Span(file, before.count("\n") + 1, len(before) - before.rfind("\n"))
        elsewhere = Span(file, generator.randint(1, cursor.line + 2), generator.randint(1, 60))
        for at in (cursor, elsewhere):
            answered += bool(workspace.completions(at).items) + bool(workspace.hover(at))
        at = generator.choice([cursor, elsewhere])
        generator.choice([workspace.signature, workspace.definitions, workspace.references])(at)
        if generator.random() < 0.1:
            workspace.outline(file)
            for remedy in workspace.remedies(file, range(10**6)):
                applied(workspace.texts.text(file), remedy.changes)
        if generator.random() < checks / 4:
            with suppress(DiagnosticError):
                workspace.rename(at, "fresh_name")
    return answered
