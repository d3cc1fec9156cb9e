"""The app: what is open, the services and the features, and the routing of keys and messages to them."""

from __future__ import annotations

import asyncio
import gc
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from textual import events
from textual.app import App
from textual.message import Message
from textual.widgets import TextArea

from meshwright.engine.diagnostics import Diagnostic, DiagnosticError
from meshwright.engine.image.base import Image
from meshwright.engine.runs.messages import Update
from meshwright.ide.actions import Action, ActionTable, Scope, key_name
from meshwright.ide.dialogs import Dialog, Page
from meshwright.ide.failures import headline, log_failure, rescue
from meshwright.ide.feature import GROUPS, Feature, Mode, Refusal
from meshwright.ide.features import FEATURES
from meshwright.ide.project import Project
from meshwright.ide.recovery import Unsaved
from meshwright.ide.services.compiler import Compiler
from meshwright.ide.services.entries import Entries
from meshwright.ide.services.files import Files
from meshwright.ide.services.language import Language
from meshwright.ide.services.problems import Problems
from meshwright.ide.services.runner import Runner
from meshwright.ide.services.selection import Selection
from meshwright.ide.services.source import Source
from meshwright.ide.services.status import Status
from meshwright.ide.settings import Settings, settings_path
from meshwright.ide.workbench import Workbench
from meshwright.widgets import inks
from meshwright.widgets.drawn import Drawn

_TICK_SECONDS = 0.5
_SECONDS_TO_END = 3
_EDITOR_KEYS = frozenset(f"ctrl+{letter}" for letter in "acdekuvwxyz")
"""Those that the source pane keeps for itself."""
_HARMLESS_GROUPS = ("Look around",)
"""Their actions leave a mode as it is."""


class Ide(App[None], inherit_bindings=False):
    TITLE = "meshwright"
    ENABLE_COMMAND_PALETTE = False

    class Called(Message):
        def __init__(self, function: Callable[[], object]) -> None:
            super().__init__()
            self.function = function

    def __init__(self, project: Project | None = None, features: Iterable[type[Feature]] = FEATURES) -> None:
        super().__init__()
        self.settings, self._first_problems = _load_settings()
        self.register_theme(inks.DEFAULT_THEME)
        self.theme = self.settings.theme if self.settings.theme in inks.THEMES else inks.DEFAULT_THEME.name
        self.animation_level = "none"
        self.project: Project | None = None
        self.image: Image | None = None
        self.update: Update | None = None
        self.mode: Mode | None = None
        self.failures: list[BaseException] = []
        self.last_words: list[str] | None = None
        """What to print once the screen is gone. None until the IDE has begun to end."""
        self.compiler, self.selection, self.runner = Compiler(self), Selection(self), Runner(self)
        self.files, self.source, self.entries = Files(self), Source(self), Entries(self)
        self.language, self.problems, self.status = Language(self), Problems(self), Status(self)
        files = self.files.buffers, self.files.draft, self.files, self.files.safekeeping
        services = self.compiler, self.selection, self.runner, self.source, *files, self.entries, self.problems
        chosen = sorted((each(self) for each in features), key=_place)
        self.all_features = [*services, self.language, *chosen, self.status]
        """In the order in which they are told of a change."""
        self.bench = Workbench([pane for each in self.all_features for pane in each.panes()], self._relay)
        self.table = ActionTable(action for each in sorted(self.all_features, key=_place) for action in each.actions())
        self._first = project
        self._thread_hook = threading.excepthook

    def get_default_screen(self) -> Workbench:
        return self.bench

    def on_ready(self) -> None:
        self.set_interval(_TICK_SECONDS, self._tick)
        threading.excepthook = self._thread_failed
        self.problems.report("settings", self._first_problems)
        self.tell(lambda each: each.ready())
        if project := self._first:
            self.guarded(lambda: self.files.open(project))
        else:
            self.perform("welcome")

    @property
    def _is_ending(self) -> bool:
        """Timers, keys and messages still come while Textual takes the screens down."""
        return self.last_words is not None or not self.screen_stack

    def _tick(self) -> None:
        if not self._is_ending:
            self.tell(lambda each: each.tick())

    def on_unmount(self) -> None:
        threading.excepthook = self._thread_hook
        self.wind_up()

    def leave(self) -> None:
        """Ends at the user's wish, with the work saved or given up."""
        self.files.safekeeping.let_go()
        self.last_words = []
        self.exit()

    def wind_up(self, *reasons: str) -> None:
        """Puts unsaved work aside, unless the user has quit, and ends the child processes. It may be repeated."""
        if self.last_words is None:
            self.last_words = [*reasons, *rescue(self)]
        for each in self.all_features:
            with suppress(Exception):  # there is no screen left to report it on
                each.closed()

    def _handle_exception(self, error: Exception) -> None:
        """Textual's only hook for an error in a widget's handler or rendering, which it cannot go on from."""
        self.failures.append(error)
        if self.last_words is None:
            self.wind_up(f"meshwright has ended. {headline(error)}", log_failure(error))
        super()._handle_exception(error)
        self._exit_renderables.clear()  # a traceback, with its locals, would bury the last words

    def _thread_failed(self, raised: threading.ExceptHookArgs) -> None:
        if failure := raised.exc_value:
            self.soon(lambda: self.fail(failure))

    def fail(self, failure: BaseException) -> None:
        """Tells of an internal error that the IDE survives: in full the first time, and in a line after that."""
        line = headline(failure)
        is_new = all(headline(each) != line for each in self.failures)
        self.failures.append(failure)
        self.status.say(line, inks.ERROR)
        if is_new:
            self.ask(Page("Internal error", "\n\n".join([line, *rescue(self), log_failure(failure)])))

    def unsaved(self) -> list[Unsaved]:
        return [work for each in self.all_features for work in each.unsaved()]

    def ask(self, dialog: Dialog) -> None:
        self.push_screen(dialog)
        self.status.show_hints()

    def enter(self, mode: Mode | None) -> None:
        self.mode = mode
        self.tell(lambda each: each.mode_changed())

    def leave_mode(self, keep: bool = True) -> None:
        if mode := self.mode:
            self.enter(None)
            self.guarded(mode.finish if keep else mode.cancel)

    def tell(self, hook: Callable[[Feature], object]) -> None:
        for each in self.all_features:
            self.guarded(partial(hook, each))

    def soon(self, function: Callable[[], object]) -> None:
        """Calls a function on the app's thread. Any thread may ask."""
        with suppress(RuntimeError):  # the app has ended
            self.post_message(self.Called(function))

    def announce_edit(self) -> None:
        """The design, or a file that the layout is built from, has changed."""
        self.tell(lambda each: each.edited())

    def guarded(self, function: Callable[[], object]) -> None:
        """Whatever goes wrong becomes a message, and the IDE stays up."""
        try:
            function()
        except Refusal as refusal:
            self.status.say(str(refusal), inks.WARNING)
        except DiagnosticError as problem:
            self.status.say("; ".join(map(_in_brief, problem.diagnostics)), inks.ERROR)
        except OSError as problem:
            self.status.say(f"{problem.filename or 'A file'}: {problem.strerror or problem}", inks.ERROR)
        except Exception as failure:
            self.fail(failure)

    def perform(self, id: str) -> None:
        if (action := self.table.actions.get(id)) is None:
            return self.status.say(f"No feature has the action {id!r}.", inks.WARNING)
        if action.group not in _HARMLESS_GROUPS:
            self.leave_mode()
        self.guarded(self.source.keep_typing)
        self.guarded(self.files.draft.apply)
        if action.edits:
            self.guarded(self.compiler.settle)
        self.guarded(action.run)

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key) and not event.is_forwarded:
            if self._is_ending:
                return
            self.status.say("")
            if await self._take_key(key_name(event.key)) or await self._run_binding(event.key):
                return
        await super().on_event(event)

    async def _take_key(self, key: str) -> bool:
        """Keys are acted on here, one after another, so that what is typed ahead lands where it was meant to."""
        await self._catch_up(key)
        if isinstance(dialog := self.screen, Dialog):
            if key == "ctrl+q":
                dialog.close(lambda: self.perform("quit"))
            taken = key == "ctrl+q" or dialog.key(key)
            await self.on_dialog_closed()
            return taken
        if self.screen is not self.bench:
            return False
        if self.focused is self.bench.source and self.bench.source.menu_key(key):
            return True
        if self.mode and key in ("enter", "escape"):
            self.leave_mode(keep=key == "enter")
        elif action := self.action_for(key):
            self.perform(action.id)
        else:
            return False
        return True

    async def _run_binding(self, key: str) -> bool:
        """Left to itself, Textual would run a backspace after the letters that were typed ahead of it."""
        found = self.screen.active_bindings.get(key)
        return bool(found and found.node is self.focused and await self.run_action(found.binding.action, found.node))

    async def _catch_up(self, key: str) -> None:
        """Waits until a new dialog is up, and until a text has taken the letters typed before this key."""
        if self.screen is self.bench and not isinstance(self.focused, TextArea):
            return
        for node in (self.screen, None if len(key) == 1 else self.screen.focused):
            if node and node.call_later((done := asyncio.Event()).set):
                with suppress(TimeoutError):
                    await asyncio.wait_for(done.wait(), 1)

    def action_for(self, key: str) -> Action | None:
        focused = self.focused
        if focused is self.bench.source and len(key) > 1 and (own := self.table.for_key(key, [Scope.SOURCE])):
            return own
        if isinstance(focused, TextArea) and not focused.read_only:
            typed = key in _EDITOR_KEYS or key == "space" or len(key) == 1
            return None if typed else self.table.for_key(key, [Scope.EVERYWHERE])
        if key in getattr(focused, "OWN_KEYS", ()):
            return None
        scopes = [Scope.PANES, Scope.EVERYWHERE]
        if focused in (self.bench.fabric, None):
            scopes.append(Scope.FABRIC)
        return self.table.for_key(key, scopes)

    async def on_dialog_closed(self) -> None:
        while self.screen_stack and isinstance(dialog := self.screen, Dialog) and dialog.outcome:
            popped = self.pop_screen()
            self.status.show_hints()
            self.guarded(dialog.outcome)  # before a timer can find the question still open
            await popped

    def _relay(self, message: Message) -> None:
        if self._is_ending:
            return
        if isinstance(message, Drawn.Failed):
            self.fail(message.error)
        elif isinstance(message, Workbench.Arranged):
            self.tell(lambda each: each.panes_changed())
        self.tell(lambda each: each.handle(message))

    def on_ide_called(self, message: Ide.Called) -> None:
        if not self._is_ending:
            self.guarded(message.function)


def _place(feature: Feature) -> tuple[int, int, str]:
    return GROUPS.index(feature.group), feature.rank, type(feature).__name__


def _load_settings() -> tuple[Settings, Sequence[Diagnostic]]:
    try:
        return Settings.read(settings_path()) or Settings(), ()
    except DiagnosticError as problem:
        return Settings(), problem.diagnostics


def _in_brief(problem: Diagnostic) -> str:
    return f"{problem.span.brief}: {problem.message}" if problem.span else problem.message


def open_ide(
    path: Path | None, args: Sequence[str] = (), target: str | None = None, overrides: Mapping[str, str] | None = None
) -> int:
    """Runs the IDE until the user quits, and returns the exit status."""
    ide = Ide(Project(path.absolute(), args, target, overrides or {}) if path else None)
    gc.freeze()  # a full collection over all that is imported would cost a frame

    def end_on(number: int, _: object) -> None:
        """Not left to the event loop, which may be stuck writing to a terminal that has gone."""
        ide.wind_up(f"meshwright was ended by {signal.Signals(number).name}.")
        signal.alarm(_SECONDS_TO_END)  # whose default is to end the process, should it not get to the end itself
        ide.exit(return_code=128 + number)

    for number in (signal.SIGHUP, signal.SIGTERM, signal.SIGINT):
        signal.signal(number, end_on)
    try:
        ide.run()
    finally:
        ide.wind_up()
    with suppress(OSError):
        for line in ide.last_words or ():
            print(line, file=sys.stderr)
    return ide.return_code or 0
