"""The run in its child process: starting it, giving it orders, and showing what it says."""

from __future__ import annotations

import signal
import sys
from functools import partial

from textual.message import Message

from meshwright.engine.diagnostics import Diagnostic, error, has_errors
from meshwright.engine.runs import messages
from meshwright.engine.runs.breakpoints import Breakpoint
from meshwright.engine.runs.child import Child
from meshwright.engine.runs.messages import Event, Order, Play, Seek, State, Update
from meshwright.engine.runs.tether import cause_of_death
from meshwright.engine.runs.views import Look
from meshwright.ide import jobs
from meshwright.ide.feature import Refusal, Service
from meshwright.ide.project import SHELL_SUFFIXES
from meshwright.ide.recovery import names_of
from meshwright.widgets import inks
from meshwright.widgets.fabric import Fabric
from meshwright.widgets.painters import painter_for
from meshwright.widgets.seeking import Seeking


class Runner(Service):
    child: Child | None = None
    status: int | None = None
    """The exit status, once the script or the steps have ended."""
    speed: int | None = None
    playing = False
    hex = False
    heat_maps: tuple[str, ...] = ()
    """Those that the present run offers."""
    breakpoints: tuple[Breakpoint, ...] = ()
    _token: object = None
    """Tells the present child's events from those that an earlier one left in the queue."""
    _newest: Update | None = None
    _looked: Look | None = None
    _reported: tuple[Diagnostic, ...] = ()
    _edited = False
    _runs = 0
    _quiet_ticks = 0

    def send(self, order: Order) -> None:
        """Starts the run if it has not been started."""
        if self.project.is_csl:
            key = self.ide.table.key_of("open")
            raise Refusal(f"A CSL file cannot run by itself. {key} opens the design or the script that uses it.")
        if self.project.document:
            self.require_design()
        if self.child is None:
            self.ide.compiler.settle()
            self._start()
        if self.ide.image and not self.ide.image.ok:
            self.ide.bench.show(self.ide.bench.problems)
            raise Refusal("The layout has errors, so it cannot run.")
        if any(each.code == "run-killed" for each in self._reported):
            raise Refusal(f"The run's process has gone. Press {self.ide.table.key_of('restart')} to start again.")
        if self.child is None or (self.status is not None and self.ide.update is None):
            raise Refusal("Still compiling." if self.ide.compiler.busy else "There is nothing to run.")
        self.playing = isinstance(order, Play)
        self.child.send(order)
        self._mention_unsaved()

    def _mention_unsaved(self) -> None:
        """A run uses the saved kernels, so its verdict says nothing of the text on the screen."""
        if unsaved := self.ide.files.buffers.unsaved():
            save = self.ide.table.key_of("save")
            self.ide.status.say(f"This run lacks your changes to {names_of(unsaved)}: {save} saves them.", inks.WARNING)

    def look_again(self) -> None:
        """Asks the run for what the features now want to see."""
        fabric = self.ide.bench.fabric
        look = Look(
            fabric.window, scale=fabric.camera.zoom.scale, pe=fabric.cursor, heat=fabric.scene.heat, hex=self.hex
        )
        for feature in self.ide.all_features:
            look = feature.look(look)
        if self.child and look != self._looked:
            self._looked = look
            self.child.send(look)

    def break_at(self, breakpoints: tuple[Breakpoint, ...]) -> None:
        self.breakpoints = breakpoints
        if self.child:
            self.child.send(messages.Breakpoints(breakpoints))

    def restart(self) -> None:
        self._stop()
        self._start()

    def opened(self) -> None:
        self._begin_again(edited=False)

    def closed(self) -> None:
        self._token = None
        if self.child:
            self.child.close()
        self.child = None

    def edited(self) -> None:
        self._begin_again(edited=True)

    def _begin_again(self, edited: bool) -> None:
        self._edited = edited
        self._stop()
        if self.ide.project and not self.ide.project.is_design:
            self._start()

    def layout_changed(self) -> None:
        """A design that has just been opened does not wait for a pause in the edits."""
        if self.ide.project and self.ide.project.document and not self.ide.project.document.revision:
            self._start()

    def tick(self) -> None:
        """A design's run starts once the edits pause, not after each of them."""
        self._quiet_ticks += 1
        if self._quiet_ticks > 1 and self.ide.mode is None and self.ide.project and self.ide.project.document:
            self._start()

    def handle(self, message: Message) -> None:
        if isinstance(message, Fabric.Moved):
            self.look_again()
        elif isinstance(message, Seeking.Sought):
            self.send(Seek(message.cycle))

    def _stop(self) -> None:
        self.closed()
        self.status, self.playing, self._looked, self._reported = None, False, None, ()
        self._runs = self._quiet_ticks = 0
        self.ide.bench.output.clear()
        self._update(None)

    def _start(self) -> None:
        project, design, image = self.ide.project, self.ide.compiler.design, self.ide.image
        if project is None or project.is_csl or self.child:
            return
        self._token = token = object()
        listen = partial(self._hear, token)
        if project.is_script:
            argv = [sys.executable, "-P", "-m", "meshwright.ide.cli", "run", str(project.path), "--", *project.args]
            self.child = Child(argv, listen, project.folder)
        elif not project.is_design:
            self.child = Child.calling(jobs.run_compiled, (project.path, self._edited), listen)
        elif design and image and image.ok and (image.regions or design.steps):
            self.child = Child.calling(jobs.run_design, (design, image), listen)
        if self.child:
            self.ide.tell(lambda each: each.started())
        self.look_again()

    def _hear(self, token: object, event: Event) -> None:
        """On the child's thread."""
        if isinstance(event, Update):
            self._newest = event
        self.ide.soon(partial(self._receive, token, event))

    def _receive(self, token: object, event: Event) -> None:
        if token is not self._token:
            return
        match event:
            case Update() if event is self._newest:  # frames that a newer one has overtaken are dropped
                self._update(event)
            case messages.Attached():
                self._attach(event)
            case messages.Output(text):
                self.ide.bench.output.append(text)
            case messages.Reported(diagnostics):
                self._reported += diagnostics
                self._report()
            case messages.Ended(status):
                self._end(status)

    def _attach(self, event: messages.Attached) -> None:
        ide = self.ide
        self.heat_maps = event.heat_maps
        if ide.project and not ide.project.is_design:
            ide.compiler.show(painter_for(event.image))
        self._runs += 1
        if self._runs > 1:
            self.playing = False
            ide.status.say(f"The script has started run {self._runs}, which is paused at cycle 0.")
        self._looked = None
        self.look_again()
        self.break_at(self.breakpoints)  # a script may start one run after another
        ide.tell(lambda each: each.attached())

    def _update(self, update: Update | None) -> None:
        before, self.ide.update = self.ide.update, update
        # A pause that was on its way before the order to play does not end the playing.
        was_running = before is not None and before.state is State.RUNNING
        stale = update is not None and update.state is State.PAUSED and not update.stop and not was_running
        if update and update.state is not State.RUNNING and not stale:
            self.playing = False
        self.ide.bench.fabric.amend(frame=update.frame if update else None)
        self.ide.bench.seek_bar.show(*((update.cycle, update.furthest) if update else (0, 0)))
        self._report()
        self.ide.tell(lambda each: each.updated())

    def _report(self) -> None:
        """A host repeats its run's errors, and may add a note to them."""
        repeated = {(each.code, each.message, each.span) for each in self._reported}
        own = self.ide.update.diagnostics if self.ide.update else ()
        fresh = (each for each in own if (each.code, each.message, each.span) not in repeated)
        self.ide.problems.report("run", [*self._reported, *fresh])

    def _report_death(self, status: int) -> None:
        """Tells of a process that was killed. A design's run always prints a verdict, so silence means the same."""
        if self.project.path.suffix.lower() in SHELL_SUFFIXES and status - 128 in signal.valid_signals():
            status = 128 - status  # as a shell reports a signal
        if status < 0 or (self.project.is_design and not self.ide.bench.output.text):
            self.status = self.status or 1
            death = error("run-killed", f"the run's process {cause_of_death(status)}")
            self._reported += (death, *(self.ide.update.diagnostics if self.ide.update else ()))
            self.ide.bench.output.append(f"{death}\n")
            self._update(None)

    def _end(self, status: int) -> None:
        ide, output = self.ide, self.ide.bench.output
        self.status, self.playing = status, False
        self._report_death(status)
        if ide.project and ide.project.is_script:
            output.append(f"[{ide.project.path.name} {'ended' if status == 0 else 'failed'} with status {status}]")
        pane = ide.bench.problems if self.status and has_errors(ide.problems.found) else output
        if pane is not output or output.text:
            ide.bench.show(pane)
        output.show_end()  # the verdict is the last line, and a burst of output outruns the pane
        if status:
            ide.status.say(f"The run failed. {ide.table.key_of('pane-output')} shows its output.", inks.ERROR)
        ide.tell(lambda each: each.updated())
