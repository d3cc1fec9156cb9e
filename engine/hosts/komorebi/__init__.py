"""komorebi's host API on a simulated card. A script that meshwright runs gets it as `import komorebi`."""

from meshwright.engine.hosts.komorebi.errors import (
    CommandRejected,
    CommandTimeout,
    KomorebiError,
    L1BudgetError,
    ProgramError,
    WaitTimeout,
)
from meshwright.engine.hosts.komorebi.program import Buffer, Program
from meshwright.engine.hosts.komorebi.run import Event, Run
from meshwright.engine.hosts.komorebi.session import Session
from meshwright.engine.hosts.komorebi.tensor import Tensor

__all__ = [
    "Buffer",
    "CommandRejected",
    "CommandTimeout",
    "Event",
    "KomorebiError",
    "L1BudgetError",
    "Program",
    "ProgramError",
    "Run",
    "Session",
    "Tensor",
    "WaitTimeout",
]
