"""Makes up a value that fits a JSON schema."""

from collections.abc import Callable
from typing import Any

MAX_DEPTH = 6
WORD = "rehearsal"
_FORMATS = {
    "date-time": "2030-01-02T10:00:00+00:00",
    "date": "2030-01-02",
    "time": "10:00:00",
    "email": "someone@example.com",
    "uri": "https://example.com/",
    "uuid": "00000000-0000-4000-8000-000000000000",
}

Choose = Callable[[list[Any]], Any]


def sample(
    schema: Any, choose: Choose, root: Any = None, depth: int = 0, *, nulls: bool = False
) -> Any:
    """`choose` picks wherever the schema lists the possibilities. `nulls` adds None to them."""
    if not isinstance(schema, dict) or depth > MAX_DEPTH:
        return WORD if depth <= MAX_DEPTH else None
    root = root or schema

    def inner(part: Any, deeper: int = 1) -> Any:
        return sample(part, choose, root, depth + deeper, nulls=nulls)

    if "$ref" in schema:
        definitions = root.get("$defs") or root.get("definitions") or {}
        return inner(definitions.get(schema["$ref"].rpartition("/")[2]))
    if "const" in schema:
        return schema["const"]
    if schema.get("enum"):
        return choose(schema["enum"])
    if options := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        filled = [each for each in options if each.get("type") != "null"]
        empty = [each for each in options if each not in filled and (nulls or not filled)]
        return inner(choose(filled + empty), 0)
    kind = schema.get("type", "object" if "properties" in schema else "string")
    kind = kind[0] if isinstance(kind, list) else kind
    if kind == "object":
        return {
            name: inner(_dated(name, part)) for name, part in schema.get("properties", {}).items()
        }
    if kind == "array":
        count = max(schema.get("minItems", 0), depth < MAX_DEPTH - 2)
        return [inner(schema.get("items")) for _ in range(count)]
    if kind == "boolean":
        return choose([False, True])
    if kind in ("integer", "number"):
        return min(max(1, schema.get("minimum", 1)), schema.get("maximum", 1 << 30))
    if kind == "null":
        return None
    text = _FORMATS.get(schema.get("format", ""), WORD).ljust(schema.get("minLength", 0), "x")
    return text[: schema.get("maxLength")]


def _dated(name: str, schema: Any) -> Any:
    """A text field whose name says that it holds a date is likely to be parsed as one."""
    if not isinstance(schema, dict) or not name.lower().endswith(("date", "day", "_at")):
        return schema
    options = (
        {"anyOf": [_dated(name, each) for each in schema["anyOf"]]} if "anyOf" in schema else {}
    )
    return {"format": "date"} | schema | options
