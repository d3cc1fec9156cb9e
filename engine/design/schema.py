"""The JSON Schema of the design file, for editors. `python -m meshwright.engine.design.schema` prints it."""

from __future__ import annotations

import json
from functools import reduce
from operator import or_
from typing import Any

from pydantic import create_model
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from meshwright.engine.design.model import STEPS, Design


class _ForToml(GenerateJsonSchema):
    """TOML has no null, and a key needs no title that only repeats it."""

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        generated = super().default_schema(schema)
        return {key: value for key, value in generated.items() if key != "default" or value not in (None, {}, [])}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def design_schema() -> str:
    step: Any = reduce(or_, dict.fromkeys(STEPS.values()))
    model = create_model("meshwright design", __base__=Design, __doc__=Design.__doc__, steps=(dict[str, step], {}))
    schema = model.model_json_schema(schema_generator=_ForToml)
    return json.dumps({"$schema": _ForToml.schema_dialect, **schema, "required": ["format"]}, indent=1) + "\n"


if __name__ == "__main__":
    print(design_schema(), end="")
