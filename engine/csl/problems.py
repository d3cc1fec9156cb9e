"""How the compiler gives up on one piece of a program."""

from __future__ import annotations

from meshwright.engine.diagnostics import Fix, Note, Span


class CslError(Exception):
    """Raised with no span where none is at hand: the innermost expression being evaluated supplies its own."""

    def __init__(self, code: str, message: str, span: Span | None = None, *notes: Note) -> None:
        super().__init__(message)
        self.code, self.message, self.span, self.notes = code, message, span, list(notes)
        self.fixes: tuple[Fix, ...] = ()


class AlreadyReported(CslError):
    """The use of a name whose declaration failed, which would only repeat that error."""

    def __init__(self) -> None:
        super().__init__("", "")


class GaveUp(Exception):
    """Ends the whole compilation, once its errors are reported."""


def type_error(message: str, span: Span | None = None) -> CslError:
    return CslError("type-error", message, span)


def unsupported(feature: str, span: Span | None = None) -> CslError:
    return CslError("unsupported", f"{feature} is not supported", span)
