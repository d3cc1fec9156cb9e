"""Routes inside a region: walked with the cursor, or typed for some PEs."""

from __future__ import annotations

from collections.abc import Callable

from meshwright.engine.design import edits
from meshwright.engine.design.notation import format_route
from meshwright.engine.geometry import Point
from meshwright.engine.image.placed import PlacedRegion
from meshwright.ide.actions import action
from meshwright.ide.dialogs import Choice, Picker
from meshwright.ide.feature import Feature, Mode, Refusal


class _Walk(Mode):
    """From the ramp of the first PE to that of the last. Stepping onto the path cuts it back to there."""

    def __init__(self, painting: Painting, region: PlacedRegion, color: str) -> None:
        self._painting, self._region, self._color = painting, region, color
        self._fabric = painting.ide.bench.fabric
        self._path = [self._fabric.cursor]
        self.prompt = f"Walk the route of {color} with the arrows"

    def cursor_moved(self) -> None:
        goal = self._fabric.cursor
        if not self._region.rect.contains(goal):
            self._fabric.go_to(self._path[-1])
            raise Refusal(f"A painted route stays inside {self._region.name}; a port takes it further.")
        while (at := self._path[-1]) != goal:
            right, down = (goal.x > at.x) - (goal.x < at.x), (goal.y > at.y) - (goal.y < at.y)
            step = Point(at.x + right, at.y) if right else Point(at.x, at.y + down)
            self._path = self._path[: self._path.index(step) + 1] if step in self._path else [*self._path, step]
        self._fabric.amend(trails=(tuple(self._path),))

    def finish(self) -> None:
        self.cancel()
        if len(self._path) > 1:
            name, points = self._region.name, list(map(self._region.own, self._path))
            self._painting.change(
                f"Paint {self._color}", lambda document: edits.paint_walk(document, name, self._color, points)
            )

    def cancel(self) -> None:
        self._fabric.amend(trails=())


class Painting(Feature):
    group, rank = "Wire", 1

    @action("paint-route", "Paint a route by walking the cursor", "b", edits=True)
    def paint(self) -> None:
        self.require_design()
        region = self.ide.selection.region()

        def walk(color: str) -> None:
            if placed := self.ide.image and self.ide.image.region_named(region.name):
                self.ide.bench.show(self.ide.bench.fabric, focus=True)
                self.ide.enter(_Walk(self, placed, color))

        self._choose_color("Paint from here, on color", region.name, walk)

    @action("edit-route", "Edit the routes and switch positions of these PEs", "u", edits=True)
    def edit_route(self) -> None:
        self.require_design()
        region, entries = self.ide.selection.region().name, self.ide.entries

        def edit(color: str) -> None:
            entries.edit_by_pes(region, "paint", color, entries.selected_pes(region), self._route_here(region, color))

        self._choose_color("Route of color", region, edit)

    def _choose_color(self, title: str, region: str, then: Callable[[str], None]) -> None:
        colors = self.ide.entries.colors(region)
        choices = [Choice(color, color, self._route_here(region, color)) for color in colors]
        fresh = edits.free_name(colors, "c")
        choices = [*sorted(choices, key=lambda each: not each.detail), Choice(fresh, fresh, "a new color")]

        def typed(text: str) -> Choice | None:
            is_new = text.isidentifier() and not any(each.label.startswith(text) for each in choices)
            return Choice(text, text, "a new color") if is_new else None

        self.ide.ask(Picker(title, choices, then, typed, placeholder="choose a color, or name a new one"))

    def _route_here(self, region: str, color: str) -> str:
        """As the region's table would have it."""
        image = self.ide.image
        if image and (placed := image.region_named(region)):
            route = image.route(*self.ide.bench.fabric.cursor, region, color)
            return format_route(placed.orientation.inverse.route(route).positions) if route else ""
        return ""
