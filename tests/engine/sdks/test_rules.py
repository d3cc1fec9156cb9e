"""Every rule of the table, on a faulty program and on its corrected twin.

`twins/*.toml` has one or more cases under each rule's name:

    wrong, right  the text that is at fault, and what mends it; `right` may be a table, by release
    says          part of the message
    kernel        pe.csl. `fn main() void` is bound to a task that runs at once, unless `memcpy` is set
    layout        more statements for the layout block, after the tile's code is set
    files         other files, by name; a `layout.csl` here replaces ours
    arch, flags   for cslc; `memcpy = true` adds what a memcpy program needs, and imports it as `sys`
    script        a host script, run once the program is compiled to `out`; it has `np` and `sdkruntimepybind`'s names
    only          the one release that has what the program uses
    at            text on the line that is blamed, where that is not the line of `wrong`

For a rule by which a release *differs*, `wrong` is what it would read otherwise, and `right` what all read alike.
"""

import re
import runpy
import shlex
import tomllib
from pathlib import Path

import pytest

from meshwright.engine.diagnostics import DiagnosticError
from meshwright.engine.hosts import calls
from meshwright.engine.hosts.environment import SHIMS
from meshwright.engine.hosts.sdk import cslc, runtime
from meshwright.engine.sdks.names import SDKS
from meshwright.engine.sdks.table import Effect, rules
from support.hosts import PRELUDE

PAGES = sorted(Path(__file__).with_name("twins").glob("*.toml"))
TWINS = tomllib.loads("\n".join(page.read_text(encoding="utf-8") for page in PAGES))
CASES = [pytest.param(name, case, id=f"{name}-{n}") for name, cases in TWINS.items() for n, case in enumerate(cases)]
START = """
task start_() void { main(); }
comptime { @bind_local_task(start_, @get_local_task_id(26)); @activate(@get_local_task_id(26)); }
"""
SCRIPT_PRELUDE = "import numpy as np\nfrom cerebras.sdk.runtime.sdkruntimepybind import *\n"
SAID = re.compile(r"^(?:(.*?):(\d+)(?::\d+)?: |.*?: )??(error|warning): (.*) \[([\w-]+)\]$", re.MULTILINE)


def texts_of(case):
    kernel, memcpy = case.get("kernel", ""), case.get("memcpy")
    top = 'const memcpy = @import_module("<memcpy/get_params>", .{ .width = 1, .height = 1 });' if memcpy else ""
    params = ", .{ .memcpy_params = memcpy.get_params(0) }" if memcpy else ""
    block = f'@set_rectangle(1, 1);\n@set_tile_code(0, 0, "pe.csl"{params});\n{case.get("layout", "")}'
    flags = f"--arch={case.get('arch', 'wse3')} --fabric-dims=12,6 --fabric-offsets=4,1"
    texts = {
        "pe.csl": PRELUDE + kernel if memcpy else kernel + (START if "fn main()" in kernel else ""),
        "layout.csl": f"{top}\nlayout {{\n{block}\n}}\n",
        "flags": f"layout.csl {flags} {'--memcpy --channels=1' if memcpy else ''} {case.get('flags', '')}",
        **case.get("files", {}),
    }
    return texts | ({"run.py": SCRIPT_PRELUDE + case["script"]} if "script" in case else {})


@pytest.fixture
def attempt(tmp_path, monkeypatch, capsys):
    """Gives each diagnostic as its severity, its message, its code and the text of its line."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(str(SHIMS))
    monkeypatch.setattr(runtime, "_running", set())  # else a faulty script is warned of as pytest exits

    def run(texts, sdk):
        monkeypatch.setenv("MESHWRIGHT_SDK", sdk or "")
        calls._warned.clear()
        for name, text in texts.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text, encoding="utf-8")
        if cslc.main(shlex.split(texts["flags"])) == 0 and "run.py" in texts:
            try:
                runpy.run_path("run.py")
            except DiagnosticError as fault:
                calls.announce(fault.diagnostics)
        return [
            (severity, message, code, texts[file].splitlines()[int(line) - 1] if file in texts else "")
            for file, line, severity, message, code in SAID.findall(capsys.readouterr().err)
        ]

    return run


def test_every_rule_has_twins():
    assert sorted(TWINS) == sorted(rules())


@pytest.mark.parametrize(("name", "case"), CASES)
def test_a_rule_holds_in_its_releases_alone(attempt, name, case):
    rule, faulty = rules()[name], texts_of(case)
    assert any(case["wrong"] in text for text in faulty.values())
    blamed = case.get("at", "" if case["wrong"] in faulty["flags"] else case["wrong"].splitlines()[0])

    def met(sdk):
        return [each for each in attempt(faulty, sdk) if case["says"] in each[1]]

    for sdk in SDKS:
        if sdk not in rule.releases or rule.effect is Effect.DIFFERS:
            assert not met(sdk)
            continue
        severity, _, code, line = met(sdk)[0]
        assert (severity, code) == ("error" if rule.effect is Effect.REFUSED else "warning", rule.code)
        assert blamed in line

    unnamed = met(None)
    if rule.effect is Effect.DIFFERS or (rule.effect is Effect.REFUSED and (rule.releases == SDKS or "only" in case)):
        assert [(severity, code) for severity, _, code, _ in unnamed] == [("warning", rule.code)]
    else:
        assert not unnamed, "the program is right for another release"

    for sdk in rule.releases:
        right = case["right"][sdk] if isinstance(case["right"], dict) else case["right"]
        corrected = {file: text.replace(case["wrong"], right) for file, text in faulty.items()}
        assert attempt(corrected, sdk) == []
        if rule.effect is Effect.DIFFERS:
            assert attempt(corrected, None) == []
