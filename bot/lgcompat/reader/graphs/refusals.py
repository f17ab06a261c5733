"""The digest of a validator, for which the words that it refuses a value with do not count."""

from __future__ import annotations

import libcst as cst

from lgcompat.reader.memory import remembered
from lgcompat.reader.python import classes
from lgcompat.reader.python.interpreter import Interpreter, per_value
from lgcompat.reader.python.scopes import Site
from lgcompat.reader.python.syntax import mentions, walk
from lgcompat.reader.python.values import MISSING, ClassValue, Declared, Function, Value

_NO_WORDS = cst.SimpleString('""')
_NO_NAME = cst.Name("__validator__")


def digest_of_method(py: Interpreter, method: Function, cls: ClassValue) -> str:
    """With the constants and helpers that it may take from its class, as in `cls.LIMIT`."""
    declared = classes.fields(py, cls).items()
    fields = {name for name, (_, one) in declared if not _is_shared(one)}
    names = sorted(mentions(method.node).attributes - fields)
    members = (classes.find(py, cls, name) for name in names)
    return py.digest(digest_of(py, method), *(m for m in members if m is not MISSING))


@per_value
def digest_of(py: Interpreter, validator: Value) -> str:
    if not isinstance(validator, Function):
        return py.digest(validator)
    code = Site(_without_messages(validator.node), validator.closure)
    return py.digest(code, *validator.defaults.values())


def _is_shared(declared: Declared) -> bool:
    used = mentions(declared.site.node)
    return "ClassVar" in used.names or "ClassVar" in used.attributes


@remembered
def _without_messages(function: cst.CSTNode) -> cst.CSTNode:
    kinds = set(map(type, walk(function, (cst.Raise, cst.Assert, cst.Call))))
    # A handler could read the message.
    if kinds.isdisjoint({cst.Raise, cst.Assert}) or kinds & {cst.Try, cst.TryStar, cst.With}:
        return function
    blanked = function.visit(_Blanker())
    assert isinstance(blanked, cst.CSTNode)
    return blanked.with_changes(name=_NO_NAME)  # its own name would lead back to the messages


class _Blanker(cst.CSTTransformer):
    def leave_Raise(self, original_node: cst.Raise, updated_node: cst.Raise) -> cst.Raise:
        if not isinstance(call := updated_node.exc, cst.Call):
            return updated_node
        args = [
            arg.with_changes(value=_NO_WORDS) if _is_text(arg.value) else arg for arg in call.args
        ]
        return updated_node.with_changes(exc=call.with_changes(args=args))

    def leave_Assert(self, original_node: cst.Assert, updated_node: cst.Assert) -> cst.Assert:
        has_text = updated_node.msg and _is_text(updated_node.msg)
        return cst.Assert(updated_node.test) if has_text else updated_node


def _is_text(node: cst.BaseExpression) -> bool:
    return isinstance(node, cst.SimpleString | cst.ConcatenatedString | cst.FormattedString)
