"""Imports each of tt-mlir's test files that has a layout and is not a negative test.

mlir_modules.py FOLDER      FOLDER is `test`, in a clone of tenstorrent/tt-mlir
"""

import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

from meshwright.engine.compile.compiler import compile_design
from meshwright.engine.design.file import load_design
from meshwright.engine.diagnostics import DiagnosticError
from meshwright.engine.export.importer import import_script

counts = Counter()
with tempfile.TemporaryDirectory() as folder:
    output = Path(folder) / "module.mesh.toml"
    for path in sorted(Path(sys.argv[1]).rglob("*.mlir")):
        text = path.read_text(encoding="utf-8")
        is_negative = "negative" in path.name or re.search(r"RUN: *not |verify-diagnostics", text)
        if is_negative or not re.search(r"^[^/\n]*#ttnn\.ttnn_layout<", text, re.MULTILINE):
            continue
        counts["have layouts"] += 1
        try:
            import_script(path, [], output, force=True)
        except DiagnosticError as problem:
            print("not read:", str(problem).partition("\n")[0])
            continue
        image = compile_design(load_design(output))
        counts.update({"import": 1, "give tensors": bool(image.tensors), "pass check": image.ok})
        for each in [each for each in image.diagnostics if each.is_error][:1]:
            print(f"{path.name}: {each.message}")
print(", ".join(f"{count} {what}" for what, count in counts.items()))
