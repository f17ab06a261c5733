"""The policy's JSON Schema: `python -m lgcompat.policy.schema > docs/policy.schema.json`."""

import json
from datetime import timedelta
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from lgcompat.policy.model import Policy


class _ForEditors(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def encode_default(self, dft: Any) -> Any:
        if isinstance(dft, timedelta):
            return f"{dft.days}d"
        return {} if isinstance(dft, BaseModel) else super().encode_default(dft)


def json_schema() -> JsonSchemaValue:
    schema = Policy.model_json_schema(schema_generator=_ForEditors)
    return {"$schema": _ForEditors.schema_dialect, **schema, "title": "lgcompat policy"}


if __name__ == "__main__":
    print(json.dumps(json_schema(), indent=2))
