import json
import re
from pathlib import Path

from meshwright.engine.design.functions import FUNCTIONS
from meshwright.engine.design.schema import design_schema
from support.designs import ran

DOCS = Path(__file__).parents[3] / "docs"


def _keys(schema):
    """What the format says, apart from how a version of pydantic spells it."""
    tables = {"": schema, **schema["$defs"]}
    return {name: (sorted(table.get("properties", ())), table.get("required")) for name, table in tables.items()}


def test_the_published_schema_is_current():
    published = json.loads((DOCS / "design.schema.json").read_text(encoding="utf-8"))
    remedy = "python -m meshwright.engine.design.schema > docs/design.schema.json"
    assert _keys(published) == _keys(json.loads(design_schema())), remedy
    assert published["$defs"]["Region"]["additionalProperties"] is False


def test_the_manual_names_every_function_and_its_example_runs(tmp_path):
    page = (DOCS / "design-file.md").read_text(encoding="utf-8")
    assert [name for name in FUNCTIONS if not re.search(rf"`{name}[`(]", page)] == []
    assert ran(tmp_path, re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1]).checked == ("y",)
