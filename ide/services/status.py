"""The lines that say where things stand: status line, fabric's title, tabs, message and key hints."""

from __future__ import annotations

import os

from rich.text import Text
from textual.events import DescendantFocus
from textual.message import Message
from textual.widgets import TextArea

from meshwright.engine.diagnostics import has_errors, plural
from meshwright.engine.runs.messages import State
from meshwright.engine.runs.simulator import SEED_VARIABLE
from meshwright.ide.actions import key_label
from meshwright.ide.feature import Service
from meshwright.widgets import inks
from meshwright.widgets.chips import Chip, Chips, width_of
from meshwright.widgets.fabric import Fabric
from meshwright.widgets.rows import Phrase, styled

_SEEK_BAR = 15
_RUNNING = {"run": "run", "step": "step", "step-back": "back"}
_STARTING = {"welcome": "samples", "open": "open", "new-design": "new"}
_ALWAYS = {"palette": "actions", "help": "help", "quit": "quit"}
_FOR_DESIGNS = {
    "new": "new",
    "connect": "connect",
    "zoom-in": "zoom",
    "add-stream": "stream",
    "edit": "edit",
    "open-kernel": "source",
    "move": "move",
    "undo": "undo",
}
_FOR_SCRIPTS = {"open-kernel": "source", "add-breakpoint": "break", "zoom-in": "zoom"}
_TYPING = {
    "save": "save",
    "back-to-fabric": "leave",
    "find": "find",
    "explain": "explain",
    "go-to-definition": "definition",
    "go-back": "back",
    "go-to-line": "go to",
    "rename-name": "rename",
    "maximize": "maximize",
}


class Status(Service):
    """It is told of a change last, since it sums up what the others make of it."""

    said = ""
    _shown: tuple[object, ...] = ()

    def say(self, text: str, ink: int = inks.TEXT) -> None:
        """Shows a line above the key hints, until the next key."""
        if text or self.said:
            self.said = text
            self.ide.bench.message.update(styled([(text, ink)], inks.palette(self.ide.theme)))
            self.ide.bench.message.display = bool(text)

    def refresh(self) -> None:
        bench, palette = self.ide.bench, inks.palette(self.ide.theme)
        shown = self._subject(), self._state(), self._titles(), self._placeholder(), palette
        if shown != self._shown:
            self._shown = shown
            subject, state, (title, subtitle), placeholder, _ = shown
            bench.fabric.placeholder = placeholder
            bench.subject.update(styled(subject, palette), layout=False)
            text = styled(state, palette, inks.BOLD)
            bench.state.update(text, layout=text.cell_len != bench.state.size.width)  # laying out costs a frame
            bench.fabric.border_title, bench.fabric.border_subtitle = Text(title), Text(subtitle)
            bench.fabric.redraw()
        bench.tabs.show(self._tabs())
        self.show_hints()

    def show_hints(self) -> None:
        self.ide.bench.hints.show(self._hints())

    ready = opened = edited = layout_changed = selection_changed = refresh
    updated = problems_changed = panes_changed = mode_changed = tick = refresh

    def handle(self, message: Message) -> None:
        if isinstance(message, Chips.Clicked) and message.line is self.ide.bench.hints:
            if message.value in self.ide.table.actions:
                self.ide.perform(message.value)
            elif message.value:
                self.ide.leave_mode(keep=message.value == "enter")
        if isinstance(message, Fabric.Moved | DescendantFocus | TextArea.Changed | Chips.Clicked):
            self.refresh()

    def _subject(self) -> Phrase:
        ide, phrase = self.ide, [("meshwright", inks.PRIMARY)]
        if ide.project:
            phrase += [(f"  {ide.project.path.name}", inks.TEXT), (" ●" if ide.unsaved() else "", inks.ACCENT)]
        if ide.image:
            phrase += [(f"  {ide.image.target.name} {ide.image.width}x{ide.image.height}", inks.MUTED)]
            phrase += [(f"  SDK {ide.image.sdk}" if ide.image.sdk else "", inks.MUTED)]
        if ide.project:
            phrase += [(f"  {name}={value}", inks.MUTED) for name, value in ide.project.overrides.items()]
        if seed := os.environ.get(SEED_VARIABLE, "").lstrip("0"):
            phrase += [(f"  seed {seed}", inks.WARNING)]
        return phrase

    def _state(self) -> Phrase:
        ide, runner, update = self.ide, self.ide.runner, self.ide.update
        cycle = f"  cycle {update.cycle if update else 0}", inks.TEXT
        errors = sum(each.is_error for each in ide.problems.found)
        if ide.project is None or ide.project.is_csl:
            return [(plural(errors, "error"), inks.ERROR)] if errors else []
        if ide.compiler.busy:
            return [("compiling…", inks.MUTED), cycle]
        if update is None and errors:
            return [(plural(errors, "error"), inks.ERROR), cycle]
        state = update.state if update else State.PAUSED
        if runner.status is not None and (update is None or update.cycle == update.furthest):
            state = State.FAILED if runner.status or state is State.FAILED else State.FINISHED
        elif state is State.FINISHED:  # the host has yet to give its verdict
            state = State.RUNNING
        elif update is None and not ide.project.is_design:
            return [("starting…", inks.MUTED)]
        elif update is None and runner.child:
            return [("loading…", inks.MUTED), cycle]
        ink = {State.PAUSED: inks.WARNING, State.FAILED: inks.ERROR}.get(state, inks.SUCCESS)
        return [(f"{runner.speed}/s  " if runner.speed else "", inks.MUTED), (state, ink), cycle]

    def _titles(self) -> tuple[str, str]:
        fabric, area, selection = self.ide.bench.fabric, self.ide.selection.area, self.ide.selection.items
        title, subtitle = ["Fabric", fabric.camera.zoom.name], [str(fabric.cursor)]
        if fabric.scene.color is not None:
            title.append(f"color {fabric.scene.color} only")
        if area:
            subtitle.append(f"{area.width}x{area.height} PEs")
        if len(selection) > 1:
            subtitle.append(f"{len(selection)} selected")
        elif selection:
            subtitle.append(f"{selection[0].kind} {selection[0].name}")
        return " · ".join(title), " · ".join(subtitle)

    def _placeholder(self) -> str:
        project, key = self.ide.project, self.ide.table.key_of
        if project is None:
            return f"{key('welcome')}  samples and recent files\n{key('open')}  open a file"
        if project.is_csl:
            return f"A CSL file has no layout by itself.\n\n{key('open')}  opens the design or the script that uses it"
        if project.document and project.document.design.model_fields_set <= {"format", "target", "sdk"}:
            if self.ide.image and self.ide.image.target.is_card:
                start = f"{key('new-group')}  makes a group of cores\n{key('new-tensor')}  puts a tensor on it"
            else:
                start = f"{key('new')}  puts a block or a kernel at the cursor"
            return f"This design is empty.\n\n{start}\n{key('help')}  lists the keys"
        if self.ide.image is None and not self.ide.compiler.busy and not self.ide.problems.found:
            ended = self.ide.runner.status is not None
            return (
                f"{project.path.name} started no run." if ended else f"Waiting for {project.path.name} to start a run…"
            )
        return ""

    def _tabs(self) -> list[Chip]:
        bench, problems = self.ide.bench, self.ide.problems.found
        chips = []
        for title, widget, _ in bench.numbered():
            docked = widget.parent is bench.dock
            if docked or not bench.is_shown(widget):
                active = bench.is_shown(widget) and widget.id == bench.dock.current
                chip = Chip(str(widget.id), title, self.ide.table.key_of(f"pane-{widget.id}"), active)
                if widget.id == "problems" and problems:
                    chip = chip._replace(
                        label=f"{title} ({len(problems)})", ink=inks.ERROR if has_errors(problems) else inks.WARNING
                    )
                chips.append(chip)
        # Where they do not all fit, those furthest from the dock's tab give way. Their keys still work.
        while width_of(chips) > self.ide.size.width - _SEEK_BAR and len(chips) > 1:
            at = [chip.value for chip in chips].index(str(bench.dock.current))
            del chips[0 if at > len(chips) - 1 - at else -1]
        return chips

    def _hints(self) -> list[Chip]:
        ide = self.ide
        if ide.screen is not ide.bench:  # a dialog lists its own keys, and lets only this one through
            return [Chip("quit", "quit", key_label("ctrl+q"))]
        if ide.mode:
            keys = [Chip(key, label, key_label(key)) for key, label in (("enter", "done"), ("escape", "cancel"))]
            return [Chip("", ide.mode.prompt, ink=inks.TEXT), *keys]
        if isinstance(ide.bench.focused, TextArea) and not ide.bench.focused.read_only:
            return self._fitted(_TYPING, typing=True)
        if ide.project is None or ide.project.is_csl:
            return self._fitted(_STARTING)
        labels = {**_RUNNING, "run": "pause" if ide.runner.playing else "run"}
        labels |= _FOR_DESIGNS if ide.project.document else _FOR_SCRIPTS
        for feature in ide.all_features:
            labels = feature.hints(labels)
        return self._fitted(labels)

    def _fitted(self, labels: dict[str, str], typing: bool = False) -> list[Chip]:
        """As many as there is room for, from the first on, and then those that are always shown."""

        def chips(labels: dict[str, str]) -> list[Chip]:
            return [Chip(id, label, key) for id, label in labels.items() if (key := self.ide.table.key_of(id, typing))]

        some, always = chips(labels), chips(_ALWAYS)
        while some and width_of(some + always) > self.ide.size.width:
            some.pop()
        return some + always
