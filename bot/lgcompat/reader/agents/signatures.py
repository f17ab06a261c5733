"""The arguments that a tool declares, and what it tells a model about them."""

from __future__ import annotations

import libcst as cst

from lgcompat.reader.bodies.runs import is_injected
from lgcompat.reader.bodies.wrapped import WrappedTool, signature
from lgcompat.reader.graphs.reader import GraphReader
from lgcompat.reader.graphs.records import checks_of, field_of
from lgcompat.reader.python import values as v
from lgcompat.reader.python.scopes import Site
from lgcompat.reader.python.values import MISSING, NONE
from lgcompat_rules.model.schema import Field
from lgcompat_rules.model.shape import Signature


def signature_of(reader: GraphReader, tool: WrappedTool) -> Signature | None:
    """None where the source does not show it."""
    py = reader.py
    schema, function = py.force(tool.schema), py.force(tool.function)
    schema = function if isinstance(function, v.ClassValue) else schema
    while isinstance(function, v.Function) and function.wrapped:
        function = py.force(function.wrapped)
    own = function.function if isinstance(function, v.Bound) else function
    node = own.node if isinstance(own, v.Function) else None
    written = node.get_docstring() if isinstance(node, cst.FunctionDef) else None
    description = " ".join((py.text(tool.description) or written or "").split())
    if isinstance(schema, v.ClassValue):
        reader.follow_validators(schema, schema.site)
        model = reader.types.describe(schema)
        mends = any(validator.before for validator in model.validators)
        takes_others = mends or not model.complete
        checks = frozenset(each.digest for each in model.validators if not each.before)
        ref = model.ref if mends else ""
        return Signature(model.fields, description, takes_others, model.place, ref, checks)
    if not isinstance(own, v.Function) or schema not in (MISSING, NONE):
        return None
    given = [parameter for parameter in signature(py, function) if not is_injected(parameter)]
    declared = [_field(reader, own, parameter) for parameter in given]
    fields = tuple(field for field, _ in declared)
    checks = frozenset(digest for _, digests in declared for digest in digests)
    place = Site(own.node, own.closure).place
    takes_others = own.node.params.star_kwarg is not None
    return Signature(fields, description, takes_others, place, checks=checks)


def _field(
    reader: GraphReader, function: v.Function, parameter: cst.Param
) -> tuple[Field, list[str]]:
    """With the digests of the validators in its annotation."""
    py, name = reader.py, parameter.name.value
    annotation = parameter.annotation.annotation if parameter.annotation else None
    with py.fresh_allowance():
        hint = py.evaluate(annotation, function.closure) if annotation else v.External("typing.Any")
        declared = v.Declared(hint, Site(annotation or parameter, function.closure))
        field = field_of(reader.types, name, declared, function.defaults.get(name, MISSING))
        return field, checks_of(py, declared)
