"""The screen: status line, outline, fabric, inspector, dock and key hints. It knows nothing of projects."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.events import DescendantFocus, Event
from textual.message import Message
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import ContentSwitcher, Static

from meshwright.ide.feature import Pane
from meshwright.widgets.chips import Chips
from meshwright.widgets.fabric import Fabric
from meshwright.widgets.inspector import Inspector
from meshwright.widgets.minimap import Minimap
from meshwright.widgets.outline import Outline
from meshwright.widgets.output import Output
from meshwright.widgets.problems import Problems
from meshwright.widgets.seeking import SeekBar
from meshwright.widgets.source import SourceView

_WIDE, _MEDIUM, _TALL = 128, 100, 32


class Workbench(Screen[None]):
    AUTO_FOCUS = "Fabric"
    DEFAULT_CSS = """
    Workbench { background: $background; overflow: hidden; }
    Workbench * { scrollbar-background: $background; scrollbar-color: $foreground 25%; }
    Workbench #status { height: 1; background: $panel; }
    Workbench #status Static { text-wrap: nowrap; text-overflow: ellipsis; padding: 0 1; }
    Workbench #subject { width: 1fr; }
    Workbench #state { width: auto; }
    Workbench #middle { height: 1fr; }
    Workbench #left { width: 26; }
    Workbench #outline { height: 1fr; }
    Workbench #inspector { width: 27%; min-width: 36; max-width: 60; height: 1fr; }
    Workbench .framed { border: round $foreground 25%; border-title-color: $foreground 70%; }
    Workbench .framed { border-subtitle-color: $foreground 50%; }
    Workbench .framed:focus { border: round $primary; border-title-color: $primary; border-title-style: bold; }
    Workbench #bar { height: 1; }
    Workbench #tabs { width: auto; }
    Workbench #dock { height: 20%; min-height: 6; }
    Workbench #dock.roomy { height: 38%; min-height: 10; }
    Workbench #dock { layout: horizontal; }
    Workbench #dock > * { width: 1fr; height: 1fr; }
    Workbench #dock > #source { border-top: solid $foreground 25%; border-title-color: $foreground 70%; }
    Workbench #dock > #source:focus { border-top: solid $primary; border-title-color: $primary; }
    Workbench #dock > #debug { width: 30%; min-width: 36; max-width: 60; }
    Workbench #message { height: auto; max-height: 3; padding: 0 1; background: $panel; }
    Workbench #hints { background: $panel; }
    Workbench.zoomed #left, Workbench.zoomed #inspector { width: 1fr; max-width: 100%; }
    Workbench.zoomed #dock { height: 1fr; }
    Workbench.zoomed #dock > #debug:focus { width: 1fr; max-width: 100%; }
    """

    class Arranged(Message):
        """Other panes are shown than before."""

    def __init__(self, panes: Sequence[Pane], relay: Callable[[Message], None]) -> None:
        """`relay` is given every message that a pane posts."""
        super().__init__()
        self._relay = relay
        self.problems, self.output, self.source = Problems("problems"), Output("output"), SourceView("source")
        self.panes = [Pane("Problems", self.problems), Pane("Output", self.output), Pane("Source", self.source), *panes]
        self.subject, self.state, self.message = (Static(id=id, markup=False) for id in ("subject", "state", "message"))
        self.outline, self.minimap = Outline("outline"), Minimap("minimap")
        self.fabric, self.inspector = Fabric(id="fabric"), Inspector("inspector")
        self.tabs, self.seek_bar, self.hints = Chips(id="tabs"), SeekBar(id="seek-bar"), Chips(id="hints")
        self.dock = ContentSwitcher(*(pane.widget for pane in self.panes), id="dock", initial="problems")
        self._left = Vertical(self.outline, self.minimap, id="left")
        self._middle = Horizontal(self._left, self.fabric, self.inspector, id="middle")
        self._chosen: dict[Widget, bool] = {}
        """The parts that the user has shown or hidden; the size of the terminal decides the rest."""
        self._alone: Widget | None = None
        self._shown: list[bool] = []
        self.message.display = False
        for widget in (self.outline, self.minimap, self.fabric, self.inspector):
            widget.add_class("framed")
        self.outline.border_title, self.minimap.border_title = Text("Outline"), Text("Map")

    def compose(self) -> ComposeResult:
        yield Horizontal(self.subject, self.state, id="status")
        yield self._middle
        yield Horizontal(self.tabs, self.seek_bar, id="bar")
        yield self.dock
        yield self.message
        yield self.hints

    @on(Message)
    def _pass_on(self, message: Message) -> None:
        if not isinstance(message, Event) or isinstance(message, DescendantFocus):
            self._relay(message)

    def on_mount(self) -> None:
        self._arrange()

    def on_resize(self) -> None:
        self._arrange()

    def on_fabric_moved(self) -> None:
        self.minimap.show(self.fabric.painter, self.fabric.window)
        self._arrange()

    def on_descendant_focus(self) -> None:
        self._arrange()

    def numbered(self) -> list[Pane]:
        return [
            Pane("Outline", self.outline),
            Pane("Fabric", self.fabric),
            Pane("Inspector", self.inspector),
            *self.panes,
        ]

    @property
    def beside(self) -> str:
        """The id of the pane that shares the dock with the chosen tab, or else nothing."""
        return next((pane.beside for pane in self.panes if pane.widget.id == self.dock.current), "")

    def is_shown(self, widget: Widget) -> bool:
        return all(node.display for node in widget.ancestors_with_self)

    def show(self, widget: Widget, focus: bool = False) -> None:
        """Unfolds a pane. In a narrow terminal, one side pane takes the place of the other."""
        if widget.parent is self.dock:
            self.dock.current = widget.id
        if not self.is_shown(widget):
            self._alone = None
            self._chosen[self._part(widget)] = True
            if self.app.size.width < _MEDIUM and widget in (self.outline, self.inspector):
                self._chosen[self.inspector if widget is self.outline else self._left] = False
        self._arrange()
        if focus:
            self.set_focus(widget)

    def hide(self, widget: Widget) -> None:
        self._chosen[self._part(widget)], self._alone = False, None
        self._arrange()

    def toggle_minimap(self) -> None:
        self._chosen[self.minimap] = shown = not self.is_shown(self.minimap)
        if shown:
            self.show(self.outline)
        self._arrange()

    def toggle_alone(self) -> None:
        """Gives the whole screen to the pane that has the focus, or takes it back."""
        self.show_alone(None if self._alone else self.focused or self.fabric)

    def show_alone(self, widget: Widget | None) -> None:
        self._alone = None if widget is None else self._part(widget)
        self._arrange()

    def _part(self, widget: Widget) -> Widget:
        return next((part for part in (self.dock, self._left) if part in widget.ancestors), widget)

    def _arrange(self) -> None:
        width, height = self.app.size
        room = {self._left: width >= _WIDE, self.inspector: width >= _MEDIUM, self.dock: height >= _TALL}
        for part, fits in {**room, self.fabric: True}.items():
            part.display = part is self._alone if self._alone else self._chosen.get(part, fits)
        self.minimap.display = self._chosen.get(self.minimap, height >= _TALL and self.fabric.shows_little)
        beside = "" if self._alone is self.dock and self.focused is self.dock.visible_content else self.beside
        for pane in self.panes:
            pane.widget.display = pane.widget.id in (self.dock.current, beside)
        self._middle.display = self._alone is not self.dock
        self.set_class(self._alone is not None, "zoomed")
        self.dock.set_class(self.dock.current not in ("problems", "output"), "roomy")
        if self.focused is not None and not self.is_shown(self.focused):
            self.set_focus(self.fabric if self.fabric.display else self.dock.visible_content)
        if (shown := [self.is_shown(pane.widget) for pane in self.numbered()]) != self._shown:
            self._shown = shown
            self.post_message(self.Arranged())
