"""GitHub's published schemas, as githubkit generates them."""

import json
from datetime import UTC, datetime
from functools import cache
from importlib import import_module
from types import NoneType, UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

from githubkit_schemas.v2022_11_28 import models
from pydantic import BaseModel, ValidationError

API_VERSION = "2022-11-28"
BLANKS = {NoneType: None, bool: False, int: 0, float: 0, str: "", datetime: "2020-01-01T00:00:00Z"}


class SchemaViolation(Exception):
    pass


def timestamp(when=None):
    return (when or datetime.now(UTC)).astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def check_request(name, body):
    """Stricter than GitHub in one way: it ignores a misspelt key, and this refuses it."""
    _validate(getattr(models, name), json.dumps(body), extra="forbid")


def reply(name, facts):
    """`facts` as GitHub would send them under the named schema."""
    return _conformed(getattr(models, name), facts)


def payload(event, facts):
    schema = import_module(f"githubkit_schemas.v2022_11_28.webhooks.{event}").action_types
    return _conformed(schema[facts["action"]] if isinstance(schema, dict) else schema, facts)


def _conformed(model, facts):
    shaped = _shaped(model, facts)
    _validate(model, json.dumps(shaped))
    return shaped


def _validate(model, text, extra=None):
    try:
        model.model_validate_json(text, strict=True, extra=extra)
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        raise SchemaViolation(f"{model.__name__}: {'; '.join(problems)}"[:2000]) from None


def _shaped(model, facts):
    """Drops what this schema does not have, and fills what it requires with blanks.

    One description of a pull request thus serves the list, the single view and each webhook, and
    no client can come to rely on a field that GitHub does not send in that place.
    """
    blanks, nested = _layout(model)
    shaped = dict(blanks)
    for key, value in facts.items():
        if key not in nested and model.model_config.get("extra") != "allow":
            continue
        if (inner := nested.get(key)) and isinstance(value, dict):
            value = _shaped(inner, value)
        elif inner and isinstance(value, list):
            value = [_shaped(inner, item) for item in value]
        shaped[key] = value
    return shaped


@cache
def _layout(model):
    fields = {field.alias or name: field for name, field in model.model_fields.items()}
    blanks = {key: _blank(field.annotation) for key, field in fields.items() if field.is_required()}
    return blanks, {key: _model_in(field.annotation) for key, field in fields.items()}


def _model_in(annotation):
    if get_origin(annotation) is None:
        is_model = isinstance(annotation, type) and issubclass(annotation, BaseModel)
        return annotation if is_model else None
    return next(filter(None, map(_model_in, get_args(annotation))), None)


def _blank(annotation):
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType, Annotated):
        return None if NoneType in arguments else _blank(arguments[0])
    if origin is Literal:
        return arguments[0]
    if origin is list:
        return []
    return BLANKS[annotation] if annotation in BLANKS else _shaped(annotation, {})
