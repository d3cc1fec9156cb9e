from meshwright.engine.diagnostics import Note, Span, error, fold, suggest
from meshwright.engine.geometry import Point


def test_text_quotes_the_line_and_names_both_places(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    kernel = tmp_path / "k.csl"
    kernel.write_text("var a = 1;\nvar a = 2;\n")
    first = Note("first declared here", Span(str(kernel), 1))
    found = error("redeclared", "'a' is declared twice", Span(str(kernel), 2, 5, 1), [Point(1, 0)], [first])
    assert str(found).splitlines() == [
        "k.csl:2:5: error: 'a' is declared twice [redeclared]",
        "    var a = 2;",
        "        ^",
        "  at PE (1,0)",
        "  k.csl:1: first declared here",
    ]


def test_the_same_fault_on_many_pes_is_one_diagnostic():
    (folded,) = fold(error("assert", "failed", Span("k.csl", 3), [Point(x, 0)]) for x in range(1000))
    assert len(folded.pes) == 1000
    assert str(folded).endswith("at PEs (0,0) (1,0) (2,0) (3,0) and 996 more")


def test_suggestions_forgive_case():
    assert suggest("WIDHT", ["width", "kernel"]) == "; did you mean 'width'?"
    assert suggest("zzz", ["width"]) == ""
