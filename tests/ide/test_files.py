"""Nothing is lost."""

import pytest

from meshwright.engine.compile.compiler import compile_design
from meshwright.engine.design.document import Document
from meshwright.engine.design.lock import Lock, load_lock, lock_path
from meshwright.ide.settings import keymap_path
from support.ide import SMALL, opened
from support.stories import story

pytestmark = pytest.mark.usefixtures("runs_only_when_asked")


@story
async def test_quitting_asks_about_unsaved_work(hello):
    async with opened(hello, size=SMALL) as user:
        await user.type("mj\n")
        await user.press("ctrl+q")
        await user.sees("Save the changes to hello.mesh.toml?")
        await user.press("escape")
        assert user.ide.return_code is None
        await user.press("ctrl+q", "s")
        assert user.ide.return_code == 0
    assert "at = [2, 1]" in hello.read_text()


@story
async def test_a_failed_save_says_why_and_does_not_quit(folder):
    (folder / "taken").write_text("a file where the folder should be")
    async with opened(folder / "new.mesh.toml", size=SMALL) as user:
        await user.type("#n\t4\n")
        user.ide.project.document.path = folder / "taken" / "new.mesh.toml"
        await user.press("ctrl+q", "s")
        assert user.ide.return_code is None
        assert "new.mesh.toml: cannot write it" in user.ide.status.said
        assert user.ide.project.document.dirty


@story
async def test_a_change_outside_is_reloaded_and_a_conflict_asks(hello):
    async with opened(hello, size=SMALL) as user:
        await user.type("gtotal\n-")
        camera = user.ide.bench.fabric.camera
        hello.write_text(hello.read_text().replace("count = 8", "count = 9"))
        await user.until(lambda: user.design.parameters == {"count": 9})
        await user.settle()
        assert [item.name for item in user.ide.selection.items] == ["total"]
        assert user.ide.bench.fabric.camera.zoom == camera.zoom
        await user.type("#10\n")
        hello.write_text(hello.read_text().replace("count = 9", "count = 11"))
        await user.sees("has changed on disk, and here too")
        await user.press("escape", "ctrl+s")
        assert "count = 11" in hello.read_text()
        await user.press("k", "ctrl+s")
        assert "count = 10" in hello.read_text()


@story
async def test_a_save_never_overwrites_unseen_changes(hello):
    kernel = hello.with_name("square.csl")
    async with opened(hello, size=SMALL) as user:
        await user.type("o// mine\n")
        kernel.write_text("// theirs\n")
        hello.write_text("half typed [")
        await user.press("ctrl+s")
        assert kernel.read_text() == "// theirs\n"
        await user.sees("square.csl has changed on disk, and here too")
        await user.press("k", "ctrl+s")
        assert kernel.read_text().startswith("// mine\n")
        assert hello.read_text() == "half typed ["


@story
async def test_a_kernel_is_recompiled_on_save_and_keeps_its_line_ends(hello):
    kernel = hello.with_name("square.csl")
    before = b"\xef\xbb\xbf" + kernel.read_bytes().replace(b"\n", b"\r\n")
    kernel.write_bytes(before)
    async with opened(hello, size=SMALL) as user:
        await user.type("oconst = 1;\n")
        await user.press("ctrl+s")
        await user.sees("◀ error")
        assert kernel.read_bytes() == before[:3] + b"const = 1;\r\n" + before[3:]
        kernel.write_bytes(before)
        await user.until(lambda: not user.ide.problems.found)
        assert "const = 1;" not in user.ide.bench.source.text


@story
async def test_a_design_that_is_not_toml_opens_at_its_fault_and_loads_once_mended(hello):
    hello.write_text("=" + hello.read_text())
    async with opened(hello, size=SMALL) as user:
        await user.sees("1 error")
        await user.press("delete", "ctrl+s")
        await user.until(lambda: user.ide.image is not None)
        assert user.ide.problems.found == []


@story
async def test_the_design_is_edited_as_text_and_a_half_typed_line_holds_other_edits_back(hello):
    hello.write_bytes(before := b"\xef\xbb\xbf" + hello.read_bytes().replace(b"\n", b"\r\n"))
    async with opened(hello, size=SMALL) as user:
        await user.type("O")
        user.ide.bench.source.go_to(before.count(b"\n") + 1)
        await user.type("[data]\nmore = [1")
        await user.press("escape", "m", "ctrl+s")
        assert [each.code for each in user.ide.problems.found] == ["toml-syntax"]
        assert "not valid TOML" in user.ide.status.said
        assert user.ide.mode is None and hello.read_bytes() == before
        await user.type("6]\n")
        await user.until(lambda: "more" in user.design.data)
        await user.press("escape", "m", "j", "enter", "ctrl+s")
        assert "at = [2, 1]" in user.ide.bench.source.text
    assert hello.read_bytes() == before.replace(b"at = [2, 0]", b"at = [2, 1]") + b"[data]\r\nmore = [1]\r\n"


@story
async def test_unsaved_kernels_are_not_taken_for_run_or_exported(hello):
    async with opened(hello, size=SMALL) as user:
        await user.type("o// mine\n")
        await user.press("escape", ".")
        assert user.ide.status.said == "This run lacks your changes to square.csl: ^s saves them."
        await user.press("X")
        assert user.ide.status.said == "An export reads kernels from their files. Save square.csl first."


@story
async def test_keys_are_remapped_and_a_bad_entry_is_named(hello):
    keymap_path().parent.mkdir(parents=True)
    keymap_path().write_text('zoom-out = ["n", "Ctrl+J"]\nzoom-ot = "q"\nsave = "hyper+s"\n', encoding="utf-8-sig")
    async with opened(hello, size=SMALL) as user:
        await user.press("n", "ctrl+j", "-")
        assert user.ide.bench.fabric.camera.zoom.name == "PEs"
        assert [each.message for each in user.ide.problems.found] == [
            "there is no action 'zoom-ot'; did you mean 'zoom-out'?",
            "save: there is no key 'hyper+s'",
        ]
        keymap_path().write_text('zoom-in = ["Shift+N", "shift+ctrl+Up", "Esc"]')
        await user.until(lambda: not user.ide.problems.found)
        keys = {id: user.ide.table.actions[id].keys for id in ("zoom-in", "zoom-out")}
        assert keys == {"zoom-in": ("N", "ctrl+shift+up", "escape"), "zoom-out": ("-", "_")}


@story
async def test_a_sample_the_theme_and_recent_files_are_remembered(folder):
    async with opened(size=SMALL) as user:
        await user.type("\n")
        assert user.ide.project.path.name == "hello.mesh.toml"
        await user.type(":theme\nsolarized-light\ny")
        assert "square" in user.ide.clipboard
    async with opened(size=SMALL) as user:
        assert user.ide.theme == "solarized-light"
        assert [each.label for each in user.ide.screen.choices if each.key == "recent"] == ["hello.mesh.toml"]


@story
async def test_the_file_picker_enters_folders_and_takes_a_typed_path(hello):
    async with opened(size=SMALL) as user:
        await user.type("open a file\nmy des\n")
        assert [each.label for each in user.ide.screen.choices] == ["hello.mesh.toml", "../"]
        await user.type("..\nmy designs/hello.mesh.toml\n")
        assert user.ide.project.path == hello


@story
async def test_no_two_actions_share_a_key(folder):
    async with opened(size=SMALL) as user:
        keys = [key for each in user.ide.table.actions.values() for key in each.keys]
        keys.remove("f2")  # It renames a name in the source pane, and the selection elsewhere.
        assert sorted(keys) == sorted(set(keys))


def with_square_at(design, y):
    """The texts of a design that leaves `square` to the lock, and of a lock that has it in that row."""
    document = Document(design, design.read_text(), Lock(regions={"square": (2, y)}))
    document.remove(("regions", "square", "at"))
    document.adopt(compile_design(document.design, document.lock), document.revision)
    return f"{document.text}# row {y}\n", f"{document.lock.text()}# as committed\n"


@pytest.mark.parametrize("arrivals", [["design lock"], ["lock"], ["design", "lock"], ["lock", "design"]], ids=str)
@story
async def test_the_lock_is_reloaded_with_the_design_and_a_save_with_no_edit_writes_nothing(hello, arrivals):
    files = {"design": hello, "lock": lock_path(hello)}
    ours, theirs = (dict(zip(files, with_square_at(hello, y), strict=True)) for y in (3, 7))
    for name, path in files.items():
        path.write_text(ours[name])
    async with opened(hello, size=SMALL) as user:
        assert user.ide.image.regions[0].rect.y == 3
        for names in arrivals:
            user.ide.status.say("")
            for name in names.split():
                files[name].write_text(theirs[name])
            stamps = [path.stat().st_ino for path in files.values()]
            await user.until(lambda: "Reloaded" in user.ide.status.said)
            await user.settle()
            await user.press("ctrl+s")
            assert [path.stat().st_ino for path in files.values()] == stamps
        assert user.ide.image.regions[0].rect.y == 7


@story
async def test_a_lock_that_changes_under_an_edit_is_a_conflict(hello):
    async with opened(hello, size=SMALL) as user:
        await user.type("mj\n")
        lock_path(hello).write_text(theirs := Lock(regions={"total": (9, 9)}).text())
        await user.press("ctrl+s")
        assert lock_path(hello).read_text() == theirs
        await user.press("k", "ctrl+s")
        assert load_lock(hello).regions["square"] == (2, 1)
