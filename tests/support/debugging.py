"""What the debugger's stories have in common."""

import shutil
from pathlib import Path

from meshwright.engine.geometry import Point
from meshwright.engine.runs.messages import State

PROGRAMS = Path(__file__).parents[1] / "programs"
METER, TALLY = Point(1, 1), Point(4, 1)


def copied(name, folder):
    return Path(shutil.copytree(PROGRAMS / name, folder / name))


def line_of(path, mark):
    return next(number for number, line in enumerate(path.read_text().splitlines(), 1) if f"// {mark}" in line)


def shown_line(user):
    view = user.ide.bench.source
    return view.document[view.cursor_location[0]] if user.ide.bench.is_shown(view) else ""


def watched(user):
    return [each.value for each in user.ide.update.watches] if user.ide.update else []


def breakpoints(user):
    return [str(each.trigger) for each in user.ide.runner.breakpoints]


async def moves(user, *keys):
    """Presses keys, and waits until the run rests at another cycle and shows the PE under the cursor."""
    ide, before = user.ide, user.ide.update.cycle
    await user.press(*keys)
    await user.until(lambda: ide.update.cycle != before and ide.update.state is not State.RUNNING)
    await user.until(lambda: ide.update.inspection.pe == ide.bench.fabric.cursor)
    await user.settle()


def ring(folder, *edits):
    """The design of tests/programs/ring, with each (old, new) replaced in its kernel."""
    kernel = copied("ring", folder) / "ring.csl"
    for old, new in edits:
        assert old in kernel.read_text()
        kernel.write_text(kernel.read_text().replace(old, new))
    return kernel.with_name("ring.mesh.toml")


NAN = "  lap += 1;", "  if (place == 2 and lap == 1) x[1] = x[0] / (y[0] - y[0]);  // mistake\n  lap += 1;"
HANG = "lap < pes - 1;", "lap < pes - 1 and (place != 2 or lap < 1);"
OFF_BY_ONE = "@fmovs(x_dsd, incoming_dsd);", "if (place != 2 or lap != 2) @fmovs(x_dsd, incoming_dsd);"
