"""What the IDE has open."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from meshwright.engine.design.document import Document
from meshwright.engine.design.model import Design

SHELL_SUFFIXES = (".sh", ".bash")
SCRIPT_SUFFIXES = (".py", *SHELL_SUFFIXES)


@dataclass
class Project:
    """A design, a host script, a commands script, a `cslc` output folder, or a CSL file by itself."""

    path: Path
    args: Sequence[str] = ()
    target: str | None = None
    overrides: Mapping[str, str] = field(default_factory=dict)
    folder: Path = field(default_factory=Path.cwd)
    """Where a script runs."""
    document: Document | None = None
    """None also for a design whose file cannot be read."""
    draft: str | None = None
    """The design's text as typed in the source pane, until the document has taken it."""

    @property
    def is_script(self) -> bool:
        return self.path.suffix.lower() in SCRIPT_SUFFIXES

    @property
    def is_design(self) -> bool:
        return self.path.suffix.lower() == ".toml"

    @property
    def is_csl(self) -> bool:
        """Then it is edited and checked, but has no layout and no run."""
        return self.path.suffix.lower() == ".csl"

    @property
    def is_variant(self) -> bool:
        """Whether `--target` or `--set` makes the design differ from its file."""
        return bool(self.target or self.overrides)

    def design(self) -> Design:
        """As the command line's `--target` and `--set` amend it."""
        assert self.document is not None
        return self.document.design.with_overrides(self.target, self.overrides)
