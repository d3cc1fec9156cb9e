"""What can be done to a design's entries: add, edit, rename, duplicate, delete, pin, undo."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from pydantic import BaseModel

from meshwright.engine.compile.memcpy.libraries import imports_of
from meshwright.engine.csl.sources import Files
from meshwright.engine.design import arranging, card, edits, memcpy
from meshwright.engine.design.document import Document
from meshwright.engine.design.fields import Keys
from meshwright.engine.design.model import STEPS, CheckStep
from meshwright.engine.design.params import by_pes
from meshwright.engine.sdks.names import SDK_VARIABLE, SDKS, named_sdk
from meshwright.ide.actions import Scope, action
from meshwright.ide.dialogs import Choice, Picker
from meshwright.ide.feature import Feature, Refusal
from meshwright.ide.fields import as_scalar, as_text
from meshwright.ide.forms import Field, Values
from meshwright.ide.services.entries import NOUNS, is_by_pes, named, target_names
from meshwright.widgets import inks

_IN_A_REGION = {"param": "set-param", "symbol": "attach-data", "port": "add-port", "route": "edit-route"}
"""What `add` offers for the selected region, and the actions that do it."""
_STEP_NAMES = {"copy_in": "put", "copy_out": "got", "repeat": "turns"}


def _entry(keys: Keys) -> Keys:
    """Of a param or a route on some PEs, the keys of the whole of it."""
    return keys[:-1] if is_by_pes(keys) else keys


class Editing(Feature):
    group = "Edit"

    def _chosen(self) -> list[Keys]:
        self.require_design()
        if chosen := [item.keys for item in self.ide.selection.items if item.keys]:
            return chosen
        raise Refusal("Put the cursor on something first, or select it in the outline.")

    def _each(self, verb: str, edit: Callable[[Document, Keys], object]) -> None:
        chosen = self._chosen()

        def apply(document: Document) -> None:
            for keys in chosen:
                if document.get(_entry(keys)) is not None:  # deleting one entry may take another with it
                    edit(document, keys)

        label = f"{verb} {_entry(chosen[0])[-1]}" if len(chosen) == 1 else f"{verb} {len(chosen)} entries"
        self.change(label, apply)
        self.ide.status.say(f"{label}: {self.ide.table.key_of('undo')} undoes it.")

    @action("edit", "Edit the selection; in a script, open its line", "e", edits=True)
    def edit(self) -> None:
        if self.ide.project and self.ide.project.document is None:
            self.ide.perform("open-definition")
        elif any(item.keys for item in self.ide.selection.items):
            self.ide.entries.edit(self._chosen()[-1])
        elif not self.ide.selection.items:
            self.ide.perform("new")

    @action("edit-at-cursor", "Edit what is under the cursor", "enter", scope=Scope.FABRIC, edits=True)
    def open_selection(self) -> None:
        self.edit()

    @action("rename", "Rename", "f2", edits=True)
    def rename(self) -> None:
        keys = _entry(self._chosen()[-1])
        self.form(
            f"Rename {keys[-1]}",
            [Field("name", keys[-1])],
            lambda document, values: named(document, keys, values["name"], False),
        )

    @action("duplicate", "Duplicate", "d", edits=True)
    def duplicate(self) -> None:
        def copy(document: Document, keys: Keys) -> None:
            if is_by_pes(keys):
                raise Refusal("A param or a route has no copy; set it on other PEs instead.")
            self.ide.selection.expect((*keys[:-1], edits.duplicate(document, keys, self.ide.image)))

        self._each("Duplicate", copy)

    @action("delete", "Delete", "delete", "backspace", edits=True)
    def delete(self) -> None:
        def remove(document: Document, keys: Keys) -> None:
            if is_by_pes(keys):
                is_last = len(by_pes(document.get(_entry(keys)))) <= 1
                document.remove(_entry(keys) if is_last else keys)
            else:
                edits.delete(document, keys)

        self._each("Delete", remove)

    @action("pin", "Pin the automatic place, path or color", "*", edits=True)
    def pin(self) -> None:
        if image := self.ide.image:
            self._each("Pin", lambda document, keys: arranging.pin(document, image, keys))

    @action("unpin", "Unpin: choose the place, path or color automatically", "~", edits=True)
    def unpin(self) -> None:
        self._each("Unpin", arranging.unpin)

    @action("move-step-earlier", "Move the step earlier", "{", edits=True)
    def step_earlier(self) -> None:
        self._move_step(-1)

    @action("move-step-later", "Move the step later", "}", edits=True)
    def step_later(self) -> None:
        self._move_step(1)

    def _move_step(self, by: int) -> None:
        names, keys = list(self.document.design.steps), self.ide.selection.current(what="a step").keys
        if keys[:1] != ("steps",) or keys[1] not in names:
            raise Refusal("Select a step in the outline first.")
        place = max(names.index(keys[1]) + by, 0)
        names.remove(keys[1])
        self.change(
            f"Move {keys[1]}", lambda document: edits.move_step(document, keys[1], next(iter(names[place:]), None))
        )

    @action("undo", "Undo", "ctrl+z")
    def undo(self) -> None:
        self._travel(self.require_design().undo(), "Undid", "undo")

    @action("redo", "Redo", "ctrl+y")
    def redo(self) -> None:
        self._travel(self.require_design().redo(), "Redid", "redo")

    def _travel(self, label: str | None, did: str, do: str) -> None:
        if label is None:
            raise Refusal(f"There is nothing to {do}.")
        self.ide.announce_edit()
        self.ide.status.say(f"{did}: {label}")

    @action("set-param", "Set a kernel param on the selected PEs, or on all", "P", edits=True)
    def set_param(self) -> None:
        region = self._region()
        given = self.document.design.regions[region].params
        automatic = imports_of(self.document.design.kernel_path(region), Files())
        unset = (each.name for each in self.ide.entries.kernel(region).params if each.name not in given)
        name = next((each for each in unset if each not in (automatic.memcpy, automatic.collectives)), "")
        pes = self.ide.entries.selected_pes(region) if self.ide.selection.area else "all"
        self.ide.entries.edit_by_pes(region, "params", name, pes)

    @action("attach-data", "Attach data to a symbol", "D", edits=True)
    def attach_data(self) -> None:
        region = self._region()
        names = [each.name for each in self.ide.entries.kernel(region).variables]
        self.ide.entries.edit_value(("regions", region, "symbols", next(iter(names), "")), True, names)

    def _region(self) -> str:
        self.require_design()
        return self.ide.selection.region().name

    @action("add", "Add a step, parameter, array, color…", "a", edits=True)
    def add(self) -> None:
        def value(*table: str) -> partial[None]:
            return partial(self.ide.entries.edit_value, (*table, ""), True)

        def step(verb: str, model: type[BaseModel]) -> None:
            name = edits.free_name(self.document.design.steps, _STEP_NAMES.get(verb, verb))
            first = {key: next(iter(self.ide.entries.choices(("steps", name), key)), None) for key in (verb, "first")}
            self.ide.entries.edit_table(("steps", name), model, first)

        self.require_design()
        choices = [
            Choice("parameter", value("parameters"), "a number that sizes and params can use"),
            Choice("array", value("data"), "named data for symbols and steps"),
        ]
        if self.has_kernels:
            choices.append(Choice("shared color", value("colors"), "one that every region can use"))
        if self.uses_memcpy:
            choices.append(Choice("memcpy settings", self.ide.entries.edit_memcpy, "channels, and colors that stream"))
            choices.append(Choice("CSL constant", value("constants"), "such as a module that params come from"))
        for item in self.ide.selection.items[-1:]:
            if item.keys[:1] == ("regions",):
                region, key = item.keys[1], self.ide.table.key_of
                choices += [
                    Choice(label, partial(self.ide.perform, id), f"in {region}", key(id))
                    for label, id in _IN_A_REGION.items()
                ]
                choices += [
                    Choice(NOUNS[table], value("regions", region, table), f"in {region}") for table in ("colors", "let")
                ]
        for verb, model in STEPS.items():
            if self._offers(model):
                summary = (model.__doc__ or "").partition("\n")[0]
                choices.append(Choice(f"{verb} step", partial(step, verb, model), summary))
        self.ide.ask(Picker("Add", choices, lambda then: then()))

    def _offers(self, model: type[BaseModel]) -> bool:
        """Whether this design can take a step of that kind."""
        if model is CheckStep:
            return True
        if not self.has_kernels:
            return model in card.STEPS.values()
        if model in (*memcpy.STEPS.values(), card.CollectiveStep):
            return self.uses_memcpy
        return model not in card.STEPS.values()

    @action("edit-parameters", "Change the design's parameters", "#", edits=True)
    def change_parameters(self) -> None:
        texts = {name: as_text(self.document.get(("parameters", name))) for name in self.document.design.parameters}
        if not texts:
            return self.ide.entries.edit_value(("parameters", ""), True)

        def apply(document: Document, values: Values) -> None:
            for name, text in values.items():
                if text != texts[name]:
                    document.set(("parameters", name), as_scalar(text))

        hints = {name: f"--set makes it {value} while this is open" for name, value in self.project.overrides.items()}
        self.form("Parameters", [Field(name, text, hints.get(name, "")) for name, text in texts.items()], apply)

    @action("change-target", "Change the target", "T", edits=True)
    def change_target(self) -> None:
        def apply(name: str) -> None:
            self.require_design().set(("target",), name)
            self.project.target = None
            self.ide.announce_edit()

        names = [*target_names(), *(self.document.get(("targets",)) or ())]
        self.ide.ask(Picker("Target", [Choice(name, name) for name in names], apply))

    @action("change-sdk", "Change the SDK release", edits=True)
    def change_sdk(self) -> None:
        def apply(choice: str) -> None:
            sdk = choice if choice in SDKS else None
            self.change(f"Set the SDK to {choice}", lambda document: document.set(("sdk",), sdk))
            if (forced := named_sdk()) and forced != sdk:
                self.ide.status.say(f"--sdk or {SDK_VARIABLE} makes it {forced} while this is open.", inks.WARNING)

        present = self.require_design().design.sdk or "none"
        if not self.has_kernels:
            raise Refusal("An SDK release is for a wafer, and this design is on a card.")
        choices = [Choice(each, each, "as it is now" if each == present else "") for each in (*SDKS, "none")]
        self.ide.ask(Picker("SDK", choices, apply))
