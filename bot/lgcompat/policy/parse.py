"""From a policy file's bytes to a `Policy`, or to one sentence about its first mistake."""

import re
from collections.abc import Iterator
from typing import get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from lgcompat.policy.document import InvalidPolicy, KeyPath, PolicyDocument
from lgcompat.policy.model import Policy
from lgcompat.policy.values import suggestion
from lgcompat_rules.model.finding import quoted

_ADVICE = {
    "bool": "write `true` or `false`.",
    "int": "write a whole number.",
    "greater": "write `0` or more.",
    "string": "write a single value that is not empty.",
    "tuple": "write a list, with `- ` before each item.",
    "dict": "write `key: value` lines, indented under it.",
    "model": "write `key: value` lines, indented under it.",
}


def parse(content: bytes) -> Policy:
    """Raises `InvalidPolicy`."""
    document = PolicyDocument(content)
    if not isinstance(document.data, dict | None):
        raise InvalidPolicy(1, "The policy is not a mapping: write lines such as `mode: warn`.")
    try:
        return Policy.model_validate(document.data)
    except ValidationError as invalid:
        # A later version explains every other mistake, and a misspelt key a missing one.
        first = min(
            invalid.errors(),
            key=lambda e: (
                e["loc"] != ("version",),
                e["type"] == "missing",
                document.line(e["loc"]),
            ),
        )
        raise InvalidPolicy(document.line(first["loc"]), _sentence(first)) from None


def _sentence(error: ErrorDetails) -> str:
    path, kind, given = error["loc"], error["type"], error["input"]
    if path[2:4] == ("threads", "metadata"):
        path = path[:5]  # the rest names a member of the union
    key = quoted(".".join(part for part in path if isinstance(part, str) and part != "[key]"))
    if kind == "extra_forbidden":
        return f"Unknown key {key}: {_key_advice(path)}"
    if kind == "missing":
        return f"{key} is missing: add it."
    if kind == "value_error":
        advice = str(error["ctx"]["error"])
    elif kind == "literal_error":
        advice = suggestion(given, re.findall(r"'(\w+)'", error["ctx"]["expected"]))
    else:
        advice = _ADVICE.get(kind.partition("_")[0], "see docs/policy.md.")
    if isinstance(given, str) and given and path[-1] != "[key]":
        return f"{key} cannot be {quoted(given[:80])}: {advice}"
    return f"{key} is not valid: {advice}"


def _key_advice(path: KeyPath) -> str:
    sections = dict(_sections(Policy, ()))
    here = next(
        keys
        for pattern, keys in sections.items()
        if len(pattern) == len(path) - 1
        and all(step in ("*", part) for step, part in zip(pattern, path, strict=False))
    )
    for pattern, keys in sections.items():
        if path[-1] in keys:  # a slip in the indentation
            where = re.sub(r"^(accepted|give_up)\.\*", r"\1", ".".join(pattern))
            where = where.replace("*", "<name>")
            return f"it belongs under {quoted(where)}." if where else "it belongs at the top level."
    return suggestion(path[-1], here)


def _sections(
    model: type[BaseModel], path: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], list[str]]]:
    """The keys of each section, by its path. "*" stands for a name or an index."""
    yield path, list(model.model_fields)
    for name, field in model.model_fields.items():
        below = (*path, name, "*") if get_origin(field.annotation) else (*path, name)
        for inner in get_args(field.annotation) or [field.annotation]:
            if isinstance(inner, type) and issubclass(inner, BaseModel):
                yield from _sections(inner, below)
