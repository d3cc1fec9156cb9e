"""Help with writing in the source pane: completion, jumps, renames and fixes, and finding and commenting."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import Future
from pathlib import Path

from rich.text import Text
from textual.message import Message
from textual.widgets import TextArea

from meshwright.engine.diagnostics import Diagnostic, Span
from meshwright.engine.language.answers import Completions, Heading, Remedy
from meshwright.engine.language.texts import Change, real
from meshwright.ide.actions import Scope, action
from meshwright.ide.background import Background
from meshwright.ide.dialogs import Answer, Choice, Page, Picker
from meshwright.ide.feature import Feature, Refusal
from meshwright.ide.finder import Finder
from meshwright.ide.forms import Field, Form, Values
from meshwright.widgets import inks
from meshwright.widgets.problems import SEVERITY_INKS
from meshwright.widgets.rows import Phrase, styled
from meshwright.widgets.source import SourceView


class Writing(Feature):
    group, rank = "Source", 1
    _finder: Finder | None = None

    def ready(self) -> None:
        self.ide.bench.source.completer = self._completions

    @property
    def view(self) -> SourceView:
        view = self.ide.bench.source
        if not (view.file and self.ide.bench.is_shown(view)):
            raise Refusal(f"Open a file in the source pane first, with {self.ide.table.key_of('open-kernel')}.")
        return view

    def _editable(self) -> SourceView:
        if self.view.read_only:
            raise Refusal(f"{Path(self.view.file).name} is read only.")
        return self.view

    def _cursor(self) -> Span:
        name = Path(self.view.file).name
        if (at := self.ide.language.cursor()) is None:
            raise Refusal(f"This works in CSL and in the design, and not in {name}.")
        return at

    def _completions(self) -> Completions | None:
        found: list[Completions] = []
        if at := self.ide.language.cursor():  # The pane asks from inside a key's handler, which must not fail.
            self.ide.guarded(lambda: found.append(self.ide.language.workspace.completions(at)))
        return next(iter(found), None)

    @action("complete", "Complete the word", "ctrl+space", "ctrl+@", scope=Scope.SOURCE)
    def complete(self) -> None:
        self._cursor()
        self.ide.bench.show(self._editable(), focus=True)
        if not self.view.open_menu(is_wanted=True):
            raise Refusal("Nothing is known that could stand here.")

    @action("explain", "Explain the name at the cursor, and the line's problems", "ctrl+l", scope=Scope.SOURCE)
    def explain(self) -> None:
        hover = self.ide.language.workspace.hover(self._cursor())
        lines: list[Phrase] = []
        if hover:
            lines += [[(each, inks.ACCENT)] for each in hover.code] + [[(each, inks.TEXT)] for each in hover.facts]
        for each in self._problems():
            if lines:
                lines.append([])
            lines.append([(f"{each.severity} ", SEVERITY_INKS[each.severity]), (each.message, inks.TEXT)])
            for note in each.notes:
                place = f"{note.span.brief}: " if note.span else ""
                lines.append([(f"  {place}", inks.MUTED), (note.message, inks.TEXT)])
        if not lines:
            raise Refusal("There is no name at the cursor, and no problem on this line.")
        answers = [Answer("f", each.title, self.fix) for each in self._remedies()[:1]]
        text = Text("\n").join(styled(line, inks.palette(self.ide.theme)) for line in lines)
        self.ide.ask(Page(self._cursor().brief, text, answers))

    def _problems(self) -> list[Diagnostic]:
        here = self.view.file, self.view.cursor_location[0] + 1
        return [each for each in self.ide.problems.found if each.span and each.span[:2] == here]

    def _remedies(self) -> list[Remedy]:
        return self.ide.language.workspace.remedies_for(self._problems())

    @action("fix", "Apply the fix for this line's problem", "f6", scope=Scope.SOURCE)
    def fix(self) -> None:
        self._cursor()
        self.ide.language.settle()
        if not (remedies := self._remedies()):
            raise Refusal(f"No fix is known for {'this problem' if self._problems() else 'a line with no problem'}.")
        self.ide.language.apply(remedies[0].changes)
        self.ide.status.say(f"Done: {remedies[0].title}")

    @action("go-to-definition", "Go to the definition", "ctrl+]", "f12", scope=Scope.SOURCE)
    def go_to_definition(self) -> None:
        self._choose("Definitions", self.ide.language.workspace.definitions(self._cursor()))

    @action("find-references", "List the uses of the name", "ctrl+\\", "shift+f12", scope=Scope.SOURCE)
    def find_references(self) -> None:
        at = self._cursor()
        self.ide.language.settle()  # only a check finds the uses in other files
        self._choose("Uses", self.ide.language.workspace.references(at), always=True)

    def _choose(self, title: str, places: Sequence[Span], always: bool = False) -> None:
        language = self.ide.language
        if not places:
            raise Refusal("There is no name at the cursor that this program declares.")
        if len(places) == 1 and not always:
            return self.ide.source.open(language.spelled(places[0]))
        lines = {file: language.workspace.texts.text(file).split("\n") for file in {each.file for each in places}}
        choices = [
            Choice(each.brief, language.spelled(each), lines[each.file][each.line - 1].strip()) for each in places
        ]
        self.ide.ask(Picker(title, choices, self.ide.source.open))

    @action("go-back", "Go back to before the last jump", "ctrl+t", "alt+left", scope=Scope.SOURCE)
    def go_back(self) -> None:
        self.ide.source.back()

    @action("go-to-line", "Go to a line or a declaration", "ctrl+g", scope=Scope.SOURCE)
    def go_to_line(self) -> None:
        file, language = self.view.file, self.ide.language

        def choice(heading: Heading) -> Choice:
            return Choice(heading.name, language.spelled(heading.span), f"{heading.span.line:>4}  {heading.detail}")

        def line(text: str) -> Choice | None:
            if not text.isdecimal() or len(text) > 9:
                return None
            return Choice(f"line {text}", Span(file, max(int(text), 1), 1))

        headings = language.workspace.outline(real(file)) if language.cursor() else []
        choices = [choice(each) for heading in headings for each in (heading, *heading.children)]
        self.ide.ask(Picker("Go to", choices, self.ide.source.open, line, placeholder="a line's number, or a name"))

    @action("rename-name", "Rename the name at the cursor", "f2", scope=Scope.SOURCE)
    def rename(self) -> None:
        language, at = self.ide.language, self._cursor()
        workspace, span = language.workspace, language.workspace.renamable(at)
        old = self.view.document[span.line - 1][span.column - 1 :][: span.length]

        def start(values: Values) -> None:
            typed = workspace.texts.typed

            def finish(changes: Future[list[Change]]) -> None:
                language.catch_up()
                if language.workspace is not workspace or workspace.texts.typed != typed:
                    raise Refusal(f"{old} was not renamed: the text changed while the new name was checked.")
                files = language.apply(changes.result())
                self.ide.status.say(f"Renamed {old} in {', '.join(files)}." if files else "")

            self.ide.status.say("Checking the new name…")
            Background(self.ide, lambda: workspace.rename(at, values["name"]), finish).await_briefly()

        self.ide.ask(Form(f"Rename {old}", [Field("name", old, "in every file that uses it")], lambda _: None, start))

    @action("find", "Find and replace", "ctrl+f", scope=Scope.SOURCE)
    def find(self) -> None:
        selected = self.view.selected_text
        last = self._finder.wanted.value if self._finder else ""
        self._finder = Finder(self.view, selected if selected and "\n" not in selected else last)
        self.ide.ask(self._finder)

    @action("toggle-comment", "Comment the lines, or uncomment them", "ctrl+/", "ctrl+_", scope=Scope.SOURCE)
    def toggle_comment(self) -> None:
        self._editable().toggle_comment()

    def handle(self, message: Message) -> None:
        if isinstance(message, TextArea.Changed):
            self.ide.language.catch_up()

    def tick(self) -> None:
        view = self.ide.bench.source
        at = self.ide.language.cursor() if view.has_focus else None
        self.ide.source.remark(self._remark(at) if at else ())

    def _remark(self, at: Span) -> Phrase:
        """For the pane's title: the line's fix, or else what the name at the cursor is, or the call that it is in."""
        workspace = self.ide.language.workspace
        if remedies := self._remedies():
            return [(f"{self.ide.table.key_of('fix', typing=True)} ", inks.ACCENT), (remedies[0].title, inks.TEXT)]
        hover, call = workspace.hover(at), workspace.signature(at)
        if hover and not hover.code[0].startswith("@"):
            return [(hover.summary, inks.TEXT)]
        if call is None:
            return [(hover.code[0], inks.TEXT)] if hover else ()
        form = call.forms[call.fitting]
        phrase = [(f"{call.name}(", inks.MUTED)]
        for number, text in enumerate(form):
            if number:
                phrase.append((", ", inks.MUTED))
            phrase.append((text, inks.ACCENT if number == call.argument else inks.MUTED))
        return [*phrase, (")", inks.MUTED)]
