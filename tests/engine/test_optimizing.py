import json
import signal
import subprocess
import sys

import pytest

from meshwright.engine.compile.compiler import compile_design
from meshwright.engine.design.document import Document
from meshwright.engine.design.lock import lock_path
from meshwright.engine.diagnostics import DiagnosticError
from meshwright.engine.optimizing.search import Request, Search, _agrees
from meshwright.engine.optimizing.trials import Layout, Verdict
from meshwright.engine.steps.run import run_steps
from meshwright.samples import copy_sample
from support.designs import CHAIN, write_design
from support.hosts import meshwright
from support.wirings import bottleneck


def searched(path, jobs=None, **request):
    (search := Search(Document.open(path), Request(**request))).run(jobs)
    return search


def cycles_of(path):
    document = Document.open(path)
    result = run_steps(document.design, compile_design(document.design, document.lock))
    assert result.ok and result.checked
    return result.cycles


def test_paths_that_share_links_are_parted_alike_on_any_number_of_cores(tmp_path):
    path = bottleneck(tmp_path)
    one, two = (searched(path, jobs, tries=4) for jobs in (1, 2))
    assert one.best.cycles < 0.8 * one.before.cycles and not one.change.edits and one.best == two.best


def test_only_write_changes_a_file_and_it_then_runs_as_promised(tmp_path):
    path = write_design(tmp_path, CHAIN.replace('["n + 2", 3]', "[60, 3]"))
    text, before = path.read_text(), cycles_of(path)
    assert "--unpin would let" in meshwright("optimize", path, "--tries", "2").out
    found = json.loads(meshwright("optimize", path, "--tries", "2", "--unpin", "--json").out)
    assert found["before"]["cycles"] == before > found["after"]["cycles"] and set(found["after"]) == {
        "cycles",
        "hops",
        "area",
    }
    assert path.read_text() == text and not lock_path(path).exists()
    assert meshwright("optimize", path, "--tries", "2", "--unpin", "--write").status == 0
    assert cycles_of(path) == found["after"]["cycles"] and "# The first stage doubles." in path.read_text()


def test_a_value_of_a_parameter_counts_only_if_the_expectations_hold(tmp_path):
    text = CHAIN.replace('expect = "6 * x"', 'expect = "6 * x * (n > 2)"')
    search = searched(write_design(tmp_path, text), values={"n": ["1", "3", "9"]}, tries=1)
    assert search.change.edits == {("parameters", "n"): 3}


@pytest.mark.parametrize(
    ("old", "new", "why"), [("6 * x", "7 * x", "must pass as it is"), (', expect = "6 * x"', "", "no step expects")]
)
def test_what_could_not_be_judged_is_refused(tmp_path, old, new, why):
    with pytest.raises(DiagnosticError, match=why):
        searched(write_design(tmp_path, CHAIN.replace(old, new)), values={"n": ["1"]})


@pytest.mark.parametrize("change", [{"unchecked": "other"}, {"reversed_lanes": frozenset("c")}, {"crossings": 1}])
def test_a_layout_may_not_change_what_no_expectation_looks_at(change):
    layout = Layout({}, Document.new("a.mesh.toml").lock)
    assert _agrees(Verdict("ok", layout=layout), Verdict("ok", layout=layout))
    assert not _agrees(Verdict("ok", layout=layout, **change), Verdict("ok", layout=layout))


def test_a_cards_groups_move_on_request(tmp_path):
    document = Document.open(copy_sample("ring", tmp_path))
    document.set(("parameters", "n"), 12288)
    document.save()
    assert (held := searched(document.path)).change is None and held.held == ["tidy", "crossed"]
    search = searched(document.path, unpin=True, only=["crossed"], tries=4)
    assert list(search.change.edits) == [("groups", "crossed")] and search.best.cycles < 0.8 * search.before.cycles


def test_an_interruption_ends_with_the_best_so_far(tmp_path):
    script = """
import os, signal, sys
from meshwright.engine.optimizing.search import Search
from meshwright.ide.cli.app import dispatch
weigh = Search._weigh
Search._weigh = lambda self, verdicts: (weigh(self, verdicts), self.change and os.kill(os.getpid(), signal.SIGINT))
sys.exit(dispatch(sys.argv[1:]))
"""
    path = bottleneck(tmp_path)
    command = [sys.executable, "-c", script, "optimize", path, "--tries", "100000", "--write", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    found = json.loads(done.stdout)
    assert done.returncode == 128 + signal.SIGINT and found["interrupted"] and found["written"]
    assert cycles_of(path) == found["after"]["cycles"] < found["before"]["cycles"]
