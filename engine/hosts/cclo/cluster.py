"""The ranks of a group on a card, and their communicators."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar

from meshwright.engine.card.machine import Card
from meshwright.engine.card.memory import core_point
from meshwright.engine.card.operations import Array
from meshwright.engine.card.transfers import Resident
from meshwright.engine.diagnostics import Diagnostic, DiagnosticError, Note, Span, error
from meshwright.engine.hosts import journal
from meshwright.engine.hosts.calls import announce, bad_call, caller
from meshwright.engine.hosts.cclo.device import CCLO
from meshwright.engine.hosts.cclo.turns import Turns
from meshwright.engine.hosts.scripts import report_errors
from meshwright.engine.image.card import CardImage
from meshwright.engine.image.groups import Group
from meshwright.engine.image.placed import PlacedGroup
from meshwright.engine.runs.run import Run
from meshwright.engine.targets import Target, find_target

if TYPE_CHECKING:
    from meshwright.engine.hosts.cclo.designs import DesignTensors

T = TypeVar("T")


class Cluster:
    """`cluster[rank]` is that rank's CCLO. `cores` is core numbers by rank, a `Group`, or a count from core 0."""

    def __init__(self, cores: int | Group | Iterable[int], target: str | Target = "p150") -> None:
        report_errors()
        self.target = find_target(target) if isinstance(target, str) else target
        if not isinstance(cores, Group):
            cores = Group.run(self.target, 0, cores) if isinstance(cores, int) else Group.selection(self.target, cores)
        self.run = Run(Card(CardImage(self.target, groups=(PlacedGroup("ranks", cores, caller()),))))
        self._turns = Turns(self.run)
        self._communicators = [cores.cores]
        self._calls: dict[tuple[int, int], tuple[int, str, Span | None]] = {}
        """The first call that was made of each collective, by communicator and turn: its core, label and line."""
        self._made: Counter[tuple[int, int]] = Counter()
        self._ranks = [CCLO(self, rank, core) for rank, core in enumerate(cores.cores)]
        self._design: DesignTensors | None = None
        self._tensors: dict[str, Resident] = {}

    @classmethod
    def from_design(cls, path: Path | str, group: str) -> Self:
        """The ranks of a design's group, or of a tensor's cores. `CCLO.tensor` then gives each its shards."""
        from meshwright.engine.hosts.cclo.designs import DesignTensors

        report_errors()
        design = DesignTensors(Path(path))
        cluster = cls(design.group(group), design.image.target)
        cluster._design = design
        return cluster

    def tensor(self, name: str) -> Array:
        """The whole of one of the design's tensors, as the cores hold it now."""
        return self._tensor(name).contents(self.run)

    def __len__(self) -> int:
        return len(self._ranks)

    def __getitem__(self, rank: int) -> CCLO:
        return self._ranks[rank]

    def __iter__(self) -> Iterator[CCLO]:
        return iter(self._ranks)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            announce(self.stop())

    def create_communicator(self, ranks: Iterable[int]) -> int:
        """Of some of the ranks, which it numbers from 0 in the order given. Returns the value for `Options.comm`."""
        listed = list(ranks)
        if not listed or len(set(listed)) < len(listed) or not set(listed) <= set(range(len(self))):
            raise bad_call("bad-argument", f"a communicator is distinct ranks from 0 to {len(self) - 1}, not {listed}")
        self._communicators.append(tuple(self._ranks[rank].core for rank in listed))
        return len(self._communicators) - 1

    def each(self, function: Callable[[CCLO], T]) -> list[T]:
        """Runs a function for every rank side by side, so that it can use `call` and `wait` in a collective."""
        return self._turns.play([partial(function, rank) for rank in self._ranks])

    def stop(self) -> list[Diagnostic]:
        """Finishes every request. Returns warnings of unreceived messages, and of failures that nobody looked at."""
        leftovers = self.run.stop()
        journal.record_profiles()
        return [*leftovers, *(each for rank in self._ranks for each in rank._unchecked_failures())]

    def _tensor(self, name: str) -> Resident:
        """It takes its room when it is first asked for."""
        if self._design is None:
            raise bad_call("bad-call", "only a cluster that is made by Cluster.from_design has tensors")
        if name not in self._tensors:
            self._tensors[name], stores = self._design.tensor(name)
            for store in stores:
                self.run.wait(self.run.submit(store))
        return self._tensors[name]

    def _communicator(self, comm: int, rank: int) -> tuple[int, ...]:
        if comm not in range(len(self._communicators)):
            raise bad_call("bad-argument", f"there is no communicator {comm!r}")
        if self._ranks[rank].core not in self._communicators[comm]:
            raise bad_call("bad-argument", f"rank {rank} is not in communicator {comm}")
        return self._communicators[comm]

    def _agree(self, comm: int, core: int, label: str) -> int:
        """Which of the communicator's collectives a call is, counting from 0. Every rank must make the same call."""
        turn, cores = self._made[comm, core], self._communicators[comm]
        other, expected, span = self._calls.setdefault((comm, turn), (core, label, caller()))
        if label != expected:
            message = f"rank {cores.index(core)} calls {label} where rank {cores.index(other)} calls {expected}"
            pes = [core_point(self.target, each) for each in (core, other)]
            notes = [Note(f"the call of rank {cores.index(other)}", span, pes[1])]
            raise DiagnosticError(error("mismatched-collective", message, caller(), pes, notes))
        self._made[comm, core] += 1
        return turn
