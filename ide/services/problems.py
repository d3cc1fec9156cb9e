"""The diagnostics from every source, in the problems pane and on the fabric."""

from collections.abc import Iterable, Sequence

from meshwright.engine.diagnostics import Diagnostic, Severity
from meshwright.ide.feature import Service
from meshwright.widgets.picture import marked


class Problems(Service):
    def set_up(self) -> None:
        self.found: list[Diagnostic] = []
        self._by_source: dict[str, Sequence[Diagnostic]] = {}
        self._changed: set[str] = set()

    def report(self, source: str, diagnostics: Iterable[Diagnostic]) -> None:
        """Replaces the problems that come from one source."""
        if (given := tuple(diagnostics)) != self._by_source.get(source, ()):
            self._by_source[source] = given
            self._show()

    def apart_from(self, source: str) -> list[Diagnostic]:
        return [each for name, some in self._by_source.items() if name != source for each in some]

    def set_aside(self, files: Iterable[str]) -> None:
        """The layout's problems in these files are of their saved text, and they have been typed into since."""
        if (given := set(files)) != self._changed:
            self._changed = given
            self._show()

    def _show(self) -> None:
        layout = self._by_source.get("layout", ())
        current = [each for each in layout if not each.span or each.span.file not in self._changed]
        by_source = self._by_source | {"layout": current}
        self.found = found = list(dict.fromkeys(each for some in by_source.values() for each in some))
        self.ide.bench.problems.show(found)
        self.ide.bench.fabric.amend(errors=marked(found, Severity.ERROR), warnings=marked(found, Severity.WARNING))
        self.ide.tell(lambda each: each.problems_changed())
