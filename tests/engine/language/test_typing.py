"""Half-typed text is the normal case."""

import random

import pytest

from meshwright.engine.diagnostics import has_errors
from meshwright.samples import copy_sample
from support.language import DESIGNED, PROGRAM, Editor
from support.typing_at_random import type_file


@pytest.mark.parametrize(
    ("files", "name"), [(PROGRAM, "kernel.csl"), (PROGRAM, "layout.csl"), (DESIGNED, "pair.mesh.toml")]
)
def test_a_file_is_typed_from_nothing(tmp_path, files, name):
    editor = Editor(tmp_path, files, name)
    assert type_file(editor.workspace, editor.file, random.Random(name)) > len(files[name]) / 2
    assert editor.workspace.check() == []


@pytest.mark.parametrize("sample", ["gemv", "ring"])
def test_a_stretch_of_each_kernel_of_a_sample_is_typed_again(tmp_path, sample):
    copy_sample(sample, tmp_path / sample)
    for path in sorted((tmp_path / sample).glob("*.csl")):
        editor = Editor(path.parent, {}, path.name)
        assert type_file(editor.workspace, editor.file, random.Random(path.name), most=80) > 10
        assert not has_errors(editor.workspace.check())
