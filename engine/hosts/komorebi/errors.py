"""komorebi's exceptions. One that a script does not catch is shown as a diagnostic."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NoReturn

from meshwright.engine.diagnostics import DiagnosticError, error, suggest
from meshwright.engine.hosts.calls import caller


class KomorebiError(DiagnosticError):
    pass


class ProgramError(KomorebiError):
    """The kernels do not compile."""


class L1BudgetError(ProgramError):
    pass


class WaitTimeout(KomorebiError):
    """The host stopped waiting. The command lives on, and may be waited for again."""


class CommandTimeout(KomorebiError):
    """A command missed its deadline."""


class CommandRejected(KomorebiError):
    """The dispatcher refused a command."""


class UnsupportedMember(DiagnosticError, AttributeError):
    def __init__(self, owner: str, name: str, offered: Iterable[str]) -> None:
        public = [each for each in offered if not each.startswith("_")]
        hint = suggest(name, public) or f"; there are {', '.join(public)}"
        super().__init__(error("unsupported", f"{owner}.{name} is not supported{hint}", caller()))


class Partial:
    """A class of which the real one has more."""

    def __getattr__(self, name: str) -> NoReturn:
        raise UnsupportedMember(type(self).__name__, name, dir(self))


def refuse(feature: str) -> NoReturn:
    raise DiagnosticError(error("unsupported", f"{feature} is not supported", caller()))
