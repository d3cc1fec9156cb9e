"""The palette, help, legend, themes, keymap and copying."""

from __future__ import annotations

from itertools import groupby

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text
from textual.widget import Widget
from textual.widgets import TextArea

from meshwright.engine.diagnostics import Diagnostic, Note, Span
from meshwright.engine.runs.views import Entry
from meshwright.ide.actions import Action, Scope, action, key_label
from meshwright.ide.dialogs import Choice, Page, Picker
from meshwright.ide.feature import Feature, Refusal
from meshwright.ide.settings import keymap_path
from meshwright.ide.watching import ChangedFiles
from meshwright.widgets import inks
from meshwright.widgets.debug.timeline import Timeline
from meshwright.widgets.output import Output
from meshwright.widgets.painter import Item, Meaning
from meshwright.widgets.rows import Rows, styled

_TWO_COLUMNS = 124
_MOUSE = (
    ("click", "Select; with ctrl, add to the selection"),
    ("double click", "Edit; on a free PE, new"),
    ("drag", "Move a region; on free PEs, draw one"),
    ("drag a corner", "Resize, from the south-east"),
    ("drag a port", "Connect it to the port where you let go"),
    ("ctrl+drag", "Select PEs"),
    ("wheel", "Pan; with shift sideways, with ctrl zoom"),
    ("right drag", "Pan"),
)
_TYPING = (
    ("^z ^y", "Undo and redo typing"),
    ("^x ^c ^v", "Cut, copy and paste"),
    ("tab", "Indent, or take the completion"),
)
_MARKS = (
    Meaning("!", inks.ERROR, "a problem names this PE"),
    Meaning("━━━▶", inks.ERROR, "in a hang: waits for that PE; the numbers follow the explanation"),
    Meaning("╔══╗", inks.ACCENT, "selected"),
    Meaning("════", inks.ACCENT, "a path that the last edit moved"),
)


class Habits(Feature):
    group = "Help and habits"
    _on_disk: ChangedFiles

    def ready(self) -> None:
        self._on_disk = ChangedFiles()
        self._on_disk.among([keymap_path()])
        self._remap()

    def tick(self) -> None:
        if self._on_disk.among([keymap_path()]):
            self._remap()

    def _remap(self) -> None:
        self.ide.problems.report("keymap", self.ide.table.remap(keymap_path()))

    @action("palette", "Find any action", "ctrl+p", ":", scope=Scope.EVERYWHERE)
    def palette(self) -> None:
        table = self.ide.table
        actions = sorted(table.actions.values(), key=lambda each: each.scope is Scope.FABRIC)
        choices = [Choice(each.title, each.id, key=table.key_of(each.id)) for each in actions if each.id != "palette"]
        self.ide.ask(Picker("Actions", choices, self.ide.perform))

    @action("help", "Help for this pane", "?", "f1", scope=Scope.EVERYWHERE)
    def help(self) -> None:
        ide, focused = self.ide, self.ide.bench.focused
        title = next((title for title, widget, _ in ide.bench.numbered() if widget.has_focus_within), "Fabric")
        own = _own_keys(focused)
        parts = [(title, own)] if own else []
        actions = sorted(ide.table.actions.values(), key=lambda each: each.group != "Run")
        for group, members in groupby(actions, lambda each: each.group):
            if rows := [(keys, each.title) for each in members if (keys := self._working_keys(each))]:
                parts.append((group, rows))
        if focused is ide.bench.fabric:
            parts.append(("Mouse", list(_MOUSE)))
        ide.ask(Page(f"Help: {title}", self._columns([self._keys(*part) for part in parts]), wide=True))

    def _working_keys(self, action: Action) -> str:
        """Those that the pane with the focus does not keep for itself."""
        return " ".join(key_label(key) for key in action.keys if self.ide.action_for(key) is action)

    def _keys(self, title: str, rows: list[tuple[str, str]]) -> RenderableType:
        palette, table = inks.palette(self.ide.theme), Table.grid(padding=(0, 1))
        table.add_column(width=13)
        for keys, text in rows:
            table.add_row(styled([(keys, inks.ACCENT)], palette), Text(text))
        return Group(Text(title, palette.style(inks.PRIMARY, flags=inks.BOLD)), table, Text())

    def _columns(self, parts: list[RenderableType]) -> RenderableType:
        if self.ide.size.width < _TWO_COLUMNS:
            return Group(*parts)
        table = Table.grid(padding=(0, 2), expand=True)
        table.add_column(ratio=1)
        table.add_column(ratio=1)
        table.add_row(Group(*parts[::2]), Group(*parts[1::2]))
        return table

    @action("legend", "Legend: what the fabric's marks mean", "L")
    def legend(self) -> None:
        painter, palette = self.ide.bench.fabric.painter, inks.palette(self.ide.theme)
        meanings = [*(painter.legend() if painter else ()), *_MARKS]
        lines = [styled([(f"{glyph:>5}  ", ink), (text, inks.TEXT)], palette) for glyph, ink, text in meanings]
        self.ide.ask(Page("Legend", Text("\n").join(lines)))

    @action("change-theme", "Change the theme")
    def choose_theme(self) -> None:
        themes = {name: theme for name, theme in inks.THEMES.items() if "ansi" not in name}
        choices = [Choice(name, name, "dark" if theme.dark else "light") for name, theme in themes.items()]
        self.ide.ask(Picker("Theme", choices, self._set_theme))

    def _set_theme(self, name: str) -> None:
        self.ide.theme = self.ide.settings.theme = name
        self.ide.settings.store()

    @action("edit-keymap", "Change the keys: open the keymap file")
    def edit_keymap(self) -> None:
        if not (path := keymap_path()).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(self.ide.table.keymap_text(), encoding="utf-8")
        self.ide.source.open(Span(str(path)))
        self.ide.status.say(f"{path} takes effect when it is saved.")

    @action("copy", "Copy the row, the output or the selection", "y")
    def copy(self) -> None:
        """Textual sends it through the terminal (OSC 52), so it works over ssh."""
        focused = self.ide.bench.focused
        if isinstance(focused, Rows):
            text = _as_text(focused.current.data) if focused.current else ""
        elif isinstance(focused, Output | TextArea):
            text = getattr(focused, "selected_text", "") or focused.text
        else:
            text = "\n".join(row.rstrip() for row in self.ide.bench.fabric.canvas().rows())
        if not text.strip():
            raise Refusal("There is nothing here to copy.")
        self.ide.copy_to_clipboard(text)
        self.ide.status.say(f"Copied {len(text):,} characters.")


def _own_keys(pane: Widget | None) -> list[tuple[str, str]]:
    if isinstance(pane, TextArea):
        return [] if pane.read_only else list(_TYPING)
    if not isinstance(pane, Rows | Timeline):
        return []
    kinds = dict.fromkeys([Rows, type(pane)] if isinstance(pane, Rows) else [Timeline])
    bindings = [each for kind in kinds for each in vars(kind).get("BINDINGS", ())]
    return [(" ".join(map(key_label, each.key.split(","))), each.description.capitalize()) for each in bindings]


def _as_text(data: object, indent: str = "") -> str:
    if isinstance(data, Entry):
        lines = [f"{indent}{data.label} {data.value}", *(_as_text(each, f"{indent}  ") for each in data.children)]
        return "\n".join(lines)
    if isinstance(data, Item):
        return data.name
    if isinstance(data, Note):
        return data.message
    return str(data) if isinstance(data, Diagnostic) else ""
